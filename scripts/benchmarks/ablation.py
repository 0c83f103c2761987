"""What each feature and rule is worth, on data that was left out of the fit."""

from collections.abc import Mapping

import numpy as np

from benchmarks import data
from benchmarks.observe import Observed
from benchmarks.scoring import auroc, table
from selfcheck import Policy
from selfcheck.report.replay import Replay
from selfcheck.verdict.weights import odds
from training import features, weights


def _ranking(recipe: weights.Recipe, name: str, signs: Mapping[str, int]) -> dict[str, float]:
    """Each set's AUROC, cross-validated."""
    titles = [title for title in weights.WORTH[name] if title in recipe.sets]
    found: dict[str, list[tuple[bool, float]]] = {title: [] for title in titles}
    for fold in range(data.FOLDS):
        rest, held = (
            {t: [i for i in recipe.sets[t] if (i.example.fold == fold) == side] for t in titles}
            for side in (False, True)
        )
        fitted = weights.without_offsets(weights.bags(rest, name), signs)
        for title in titles:
            found[title] += [
                (bag.is_false, sum(np.logaddexp(0, odds(fitted, claim)) for claim in bag.claims))
                for bag in weights.bags({title: held[title]}, name)
            ]
    return {
        t: auroc(*zip(*some, strict=True))
        for t, some in found.items()
        if len({y for y, _ in some}) > 1
    }


def of_features(recipe: weights.Recipe, name: str) -> None:
    signs = features.DOUBT[name]
    whole = _ranking(recipe, name, signs)
    rows = [["with all", *(f"{x:.2f}" for x in whole.values())]]
    for feature in signs:
        rest = _ranking(
            recipe, name, {each: sign for each, sign in signs.items() if each != feature}
        )
        rows.append([feature, *(f"{rest[title] - x:+.2f}" for title, x in whole.items())])
    table(f"Weights `{name}`: AUROC without each feature", ["", *whole], rows)


def _is_right(item: Observed, without: str) -> bool:
    claims = [
        claim.model_copy(
            update={
                "basis": claim.basis.model_copy(
                    update={"facts": [f for f in claim.basis.facts if f != without]}
                )
            }
        )
        if claim.basis
        else claim
        for claim in item.result.claims
    ]
    decision = Replay(item.result.model_copy(update={"claims": claims})).decision(Policy())
    return (decision != "pass") == item.example.label


def of_rules(recipe: weights.Recipe) -> None:
    """Each rule acts on one fact of a claim's record. These use the shipped weights."""
    every = [item for items in recipe.sets.values() for item in items]
    rows = []
    for fact in sorted(
        {fact for item in every for _, basis in item.claims for fact in basis.facts}
    ):
        changed = [
            _is_right(item, "") - _is_right(item, fact)
            for item in every
            if any(fact in basis.facts for _, basis in item.claims)
        ]
        rows.append([fact, len(changed), changed.count(1), changed.count(-1)])
    table("Rules", ["fact", "responses", "decisions made right", "made wrong"], rows)
