"""Hashes of a run's settings and rows, by which a resumed run notices a change."""

from collections.abc import Mapping
from typing import Any

from selfcheck.core.case import RECORD, Case
from selfcheck.core.digest import digest
from selfcheck.pipeline.setup import Setup
from selfcheck.scorers.registry import scorers_named

RECIPE = "recipe"
"""Absent from the rows of release 0.1, which hashed the default scorers too, in this order."""
_FIRST_DEFAULT = ("numbers", "ngram", "bertscore", "nli")
_FIRST_JUDGED = ("llm", "qa", "triples")


def of_settings(setup: Setup) -> dict[str, str]:
    """The settings that change a result. Defaults are left out, so that a release may move them."""
    ignored = {"rewrites", "fallback", "prompts"}
    settings = {
        "model": setup.model and setup.model.name,
        "judge": setup.judge and setup.judge.name,
        "scorers": not _has_default_scorers(setup) and sorted(s.name for s in setup.scorers),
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
    names = [scorer.name for scorer in setup.scorers]
    if _has_default_scorers(setup):
        names = [*_FIRST_DEFAULT, *["llm"] * (setup.judge is not None)]
    own = [name for name in names if name not in (*_FIRST_DEFAULT, *_FIRST_JUDGED)]
    ordered = [name for name in (*_FIRST_DEFAULT, *own, *_FIRST_JUDGED) if name in names]
    settings = of_settings(setup) | {"scorers": _hash(ordered)}
    del settings[RECIPE]
    return settings


def changed(before: Mapping[str, str], now: Mapping[str, str]) -> list[str]:
    return sorted(name for name in {*before, *now} - {"row"} if before.get(name) != now.get(name))


def fields_given(case: Case) -> dict[str, Any]:
    """What a row's hash covers."""
    return case.model_dump(
        mode="json",
        include=set(Case.model_fields) - {"is_cut_off"},
        exclude={"context": {"__all__": {RECORD}}},
        exclude_defaults=True,
    )


def of_row(fields: Mapping[str, Any]) -> str:
    return digest(fields, length=16)


def _has_default_scorers(setup: Setup) -> bool:
    default = scorers_named(None, judged=setup.judge is not None)
    return {scorer.name for scorer in setup.scorers} == {scorer.name for scorer in default}


def _hash(value: Any) -> str:
    return digest(value, length=8)
