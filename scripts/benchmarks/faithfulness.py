"""RAGTruth, tool results, CiteCheck and HaluEval: accuracy against a context."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from benchmarks import data, edits
from benchmarks.observe import Folds, check_all, held_out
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
from selfcheck import Case, Result

_EDITED = 100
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


def ragtruth(examples: Sequence[data.Example], folds: Folds, preset: str) -> None:
    results = held_out(examples, folds, preset=preset)
    report(f"RAGTruth, preset `{preset}`", examples, results)
    if preset == "default":
        minimal_edits(
            [r for r in results if not r.is_hallucinated and r.tags["category"] != "Data2txt"]
        )


def minimal_edits(sound: Sequence[Result]) -> None:
    supported = [(r, c.statement) for r in sound for c in r.claims if c.verdict == "supported"]
    rows = []
    for kind, edit in edits.KINDS.items():
        changed = [(r, text) for r, statement in supported if (text := edit(statement))]
        changed = changed[:: max(1, len(changed) // _EDITED)][:_EDITED]
        results = check_all(Case(response=text, context=r.context) for r, text in changed)
        rows.append(
            [
                kind,
                len(results),
                share(bool(r.flagged) for r in results),
                share(r.decision != "pass" for r in results),
            ]
        )
    table("Minimal edits of supported claims", ["edit", "n", "flagged %", "not passed %"], rows)


def halueval(examples: Sequence[data.Example]) -> None:
    report("HaluEval QA; no weight is fitted on it", examples, check_all(e.case for e in examples))
    length = auroc([e.label for e in examples], [len(e.case.response or "") for e in examples])
    table("For comparison", ["", "AUROC"], [["the answer's length alone", length]])
