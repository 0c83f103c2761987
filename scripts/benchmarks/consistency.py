"""Accuracy against samples, and against a reference."""

from collections.abc import Mapping, Sequence
from typing import Any

from benchmarks import data
from benchmarks.observe import Folds, held_out
from benchmarks.scoring import auroc, intervals, score_of, share, table
from selfcheck import Result

HEADER = ["AUROC", "95% interval", "sound pass", "sound block", "false pass"]


def figures(examples: Sequence[data.Example], results: Sequence[Result]) -> list[Any]:
    """By claim where claims are labelled, and otherwise by response, with the decisions."""
    pairs = list(zip(examples, results, strict=True))

    def ranked(some: Sequence[tuple[data.Example, Result]]) -> list[float]:
        if examples[0].spans is None:
            return [auroc([e.label for e, _ in some], [score_of(r) for _, r in some])]
        claims = [
            (e.is_false(c.start, c.end), c.hallucination_score or 0)
            for e, r in some
            for c in r.claims
        ]
        return [auroc(*zip(*claims, strict=True))]

    sound = [r for e, r in pairs if not e.label]
    false = [r for e, r in pairs if e.label and e.notes.get("false_share", 1) >= 0.25]
    decided = [
        share(r.decision == d for r in some)
        for some, d in ((sound, "pass"), (sound, "block"), (false, "pass"))
    ]
    return [
        *ranked(pairs),
        *intervals(pairs, ranked),
        *(decided if examples[0].spans is None else [""] * 3),
    ]


def today(
    sets: Mapping[str, Sequence[data.Example]], folds: Mapping[str, Folds], title: str
) -> None:
    rows = [
        [name, len(some), *figures(some, held_out(some, folds[name]))]
        for name, some in sets.items()
    ]
    table(title, ["", "responses", *HEADER], rows)


def by_reference(sets: Mapping[str, Sequence[data.Example]], folds: Folds) -> None:
    rows = []
    for name, some in sets.items():
        results = held_out(some, folds)
        right = share((r.decision != "pass") == r.is_hallucinated for r in results)
        rows.append([name, len(some), right, *figures(some, results)])
    table("By a reference", ["", "responses", "right decisions", *HEADER], rows)
