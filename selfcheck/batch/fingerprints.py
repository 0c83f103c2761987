"""Hashes of a run's settings and rows, by which a resumed run notices a change."""

from collections.abc import Mapping
from typing import Any

from selfcheck.core.case import RECORD, Case
from selfcheck.core.digest import digest
from selfcheck.core.rows import FIELDS, key_of
from selfcheck.pipeline.setup import Setup
from selfcheck.scorers.registry import default_names

RECIPE = "recipe"
"""Absent from the rows of release 0.1, which hashed the default scorers too, in this order."""
_FIRST_DEFAULT = ("numbers", "ngram", "bertscore", "nli")
_FIRST_JUDGED = ("llm", "qa", "triples")


def of_settings(setup: Setup) -> dict[str, str]:
    """The settings that change a result. Defaults are left out, so that a release may move them."""
    ignored = {"rewrites", "fallback", "prompts"}
    settings = {
        "model": setup.model and setup.model.name,
        "judge": setup.is_judge_named and setup.judge and setup.judge.name,
        "peers": [peer.name for peer in setup.peers],
        "scorers": not _has_default_scorers(setup) and sorted([*setup.scorer_names, *setup.judged]),
        "n_samples": setup.n_samples,
        "sampling": setup.sampling.model_dump(exclude_defaults=True),
        "policy": setup.policy.model_dump(exclude_defaults=True, exclude=ignored),
        "knowledge": setup.knowledge and setup.knowledge.name,
        "preset": setup.preset != "default" and setup.preset,
        "nli_model": setup.nli_model,
        "embedding_model": setup.embedding_model,
    }
    return {name: _hash(value) for name, value in settings.items() if value} | {RECIPE: "2"}


def of_first_release(setup: Setup) -> dict[str, str]:
    """What release 0.1 recorded when it was given these settings."""
    names = [*(scorer.name for scorer in setup.scorers), *setup.judged]
    if _has_default_scorers(setup):
        names = [*_FIRST_DEFAULT, *["llm"] * (setup.with_named_judge().judge is not None)]
    own = [name for name in names if name not in (*_FIRST_DEFAULT, *_FIRST_JUDGED)]
    ordered = [name for name in (*_FIRST_DEFAULT, *own, *_FIRST_JUDGED) if name in names]
    settings = of_settings(setup) | {"scorers": _hash(ordered)}
    del settings[RECIPE]
    return settings


def changed(before: Mapping[str, str], now: Mapping[str, str]) -> list[str]:
    return sorted(name for name in {*before, *now} - {"row"} if before.get(name) != now.get(name))


def fields_given(case: Case) -> dict[str, Any]:
    """What a row's hash covers. A reference that came from a column is among the tags."""
    is_tagged = any(FIELDS.get(key_of(name)) == "reference" for name in case.tags)
    return case.model_dump(
        mode="json",
        include=set(Case.model_fields) - {"is_cut_off", *["reference"] * is_tagged},
        exclude={"context": {"__all__": {RECORD}}},
        exclude_defaults=True,
    )


def of_row(fields: Mapping[str, Any]) -> str:
    return digest(fields, length=16)


def _has_default_scorers(setup: Setup) -> bool:
    return {*setup.scorer_names, *setup.judged} == set(
        default_names(judged=setup.judge is not None)
    )


def _hash(value: Any) -> str:
    return digest(value, length=8)
