"""What each feature and rule is worth, on data that was left out of the fit."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from benchmarks.observe import Observed
from benchmarks.scoring import auroc, table
from selfcheck import Policy
from selfcheck.report.replay import Replay
from selfcheck.verdict.weights import odds
from training import features, weights
from training.logistic import Bag

Split = tuple[list[Bag], dict[str, list[Bag]]]
"""What a fold is fitted on, and by set what it holds out."""


def _splits(recipe: weights.Recipe, name: str) -> Iterator[Split]:
    titles = [title for title in weights.WORTH[name] if title in recipe.sets]
    for half in (0, 1):
        rest, held = (
            {t: [i for i in recipe.sets[t] if (i.example.fold % 2 == half) == side] for t in titles}
            for side in (False, True)
        )
        yield weights.bags(rest, name), {t: weights.bags({t: held[t]}, name) for t in titles}


def _ranking(splits: Sequence[Split], signs: Mapping[str, int]) -> dict[str, float]:
    """Each set's AUROC, cross-validated."""
    found = defaultdict(list)
    for rest, held in splits:
        fitted = weights.without_offsets(rest, signs)
        for title, some in held.items():
            found[title] += [
                (bag.is_false, sum(np.logaddexp(0, odds(fitted, claim)) for claim in bag.claims))
                for bag in some
            ]
    return {
        t: auroc(*zip(*some, strict=True))
        for t, some in found.items()
        if len({y for y, _ in some}) > 1
    }


def _plain(feature: str) -> str:
    return feature.removeprefix("brief_").removeprefix("ample_")


def of_features(recipe: weights.Recipe, name: str) -> None:
    signs, splits = features.DOUBT[name], list(_splits(recipe, name))
    whole = _ranking(splits, signs)
    rows = [["with all", *(f"{x:.2f}" for x in whole.values())]]
    for feature in dict.fromkeys(map(_plain, signs)):
        rest = _ranking(
            splits, {each: sign for each, sign in signs.items() if _plain(each) != feature}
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
