"""Answers like real traffic, each sound and with one error at a time. Nothing is fitted to them."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

from benchmarks import data
from benchmarks.observe import Observed, observe
from benchmarks.scoring import auroc, score_of, share, table

HEADER = [
    "sound, twins",
    "AUROC",
    "sound pass",
    "sound block",
    "twin pass",
    "twin block",
    "flagged in place",
    "`contradicted` is false",
]


def paired(examples: Sequence[data.Example]) -> list[data.Example]:
    """Each sound answer and one of its twins, so that half of the answers are false."""
    situations = groupby(examples, key=lambda example: example.case.tags["source"])
    found = []
    for number, (_, (sound, *twins)) in enumerate(situations):
        found += [sound, twins[number % len(twins)]]
    return found


def figures(items: Sequence[Observed]) -> list[Any]:
    sound, false = ([i for i in items if i.example.label == side] for side in (False, True))
    # Each twin counts for its share of one false answer.
    denied = [
        (
            item.example.is_false(claim.start, claim.end),
            len(sound) / len(false) if item.example.label else 1,
        )
        for item in items
        for claim in item.result.claims
        if claim.verdict == "contradicted"
    ]
    return [
        f"{len(sound)}, {len(false)}",
        auroc([item.example.label for item in items], [score_of(item.result) for item in items]),
        *(
            share(item.result.decision == decision for item in some)
            for some in (sound, false)
            for decision in ("pass", "block")
        ),
        share(any(i.example.is_false(c.start, c.end) for c in i.result.flagged) for i in false),
        100 * sum(worth for is_false, worth in denied if is_false) / sum(w for _, w in denied)
        if denied
        else "",
    ]


def run(preset: str) -> None:
    rows = []
    for kind in ("documents", "summaries", "tools", "markup", "samples"):
        items = observe(data.held_out_traffic(kind), preset=preset)
        for language in ("en", "zh"):
            some = [item for item in items if item.result.tags["language"] == language]
            rows += [[f"{kind}, {language}", *figures(some)]] if some else []
    table(f"Like traffic, preset `{preset}`, no judge", ["", *HEADER], rows)
