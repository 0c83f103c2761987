"""RAGTruth, tool results, CiteCheck and HaluEval: accuracy against a context."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from benchmarks import data
from benchmarks.observe import check_all
from benchmarks.scoring import (
    auroc,
    calibration_error,
    f1,
    intervals,
    score_of,
    share,
    span_f1,
    table,
)
from selfcheck import Result

_HEADER = [
    "",
    "n",
    "AUROC",
    "F1",
    "accuracy",
    "sound pass",
    "sound block",
    "others pass",
    "others block",
]


def _figures(results: Sequence[Result]) -> list[float]:
    labels, scores = [bool(r.is_hallucinated) for r in results], [score_of(r) for r in results]
    return [
        auroc(labels, scores),
        f1(labels, scores),
        share((score >= 0.5) == label for label, score in zip(labels, scores, strict=True)),
        *(
            share(r.decision == decision for r in results if r.is_hallucinated == side)
            for side in (False, True)
            for decision in ("pass", "block")
        ),
    ]


def report(title: str, examples: Sequence[data.Example], results: Sequence[Result]) -> None:
    sources, tasks = defaultdict(list), defaultdict(list)
    for number, result in enumerate(results):
        sources[result.tags.get("source", number)].append(result)
        tasks[result.tags.get("category")].append(result)
    spread = intervals(
        list(sources.values()), lambda groups: _figures([r for group in groups for r in group])
    )
    lines: list[list[Any]] = [
        ["all", len(results), *_figures(results)],
        ["95% interval", "", *spread],
    ]
    lines += [[task, len(some), *_figures(some)] for task, some in tasks.items() if task]
    table(title, _HEADER, lines)
    if examples[0].spans is not None:
        claims = [
            (e.is_false(c.start, c.end), c.hallucination_score)
            for e, r in zip(examples, results, strict=True)
            for c in r.claims
            if c.hallucination_score is not None
        ]
        labels, scores = zip(*claims, strict=True)
        print(
            f"\nSpan F1 {span_f1(examples, results):.1f}. Claims: AUROC"
            f" {auroc(labels, scores):.1f},"
            f" calibration error {calibration_error(labels, scores):.3f}."
        )


def halueval(examples: Sequence[data.Example]) -> None:
    report("HaluEval QA; no weight is fitted on it", examples, check_all(e.case for e in examples))
    length = auroc([e.label for e in examples], [len(e.case.response or "") for e in examples])
    table("For comparison", ["", "AUROC"], [["the answer's length alone", length]])
