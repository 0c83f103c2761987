"""RAGTruth, CiteCheck and HaluEval: accuracy against a context."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.metrics import f1_score

from benchmarks import data, edits
from benchmarks.observe import Folds, check_all, held_out
from benchmarks.scoring import (
    auroc,
    calibration_error,
    decisions,
    intervals,
    score_of,
    share,
    table,
)
from selfcheck import Case, Result
from selfcheck.report.calibration import best_threshold

_EDITED = 100


def _predicted(examples: Sequence[data.Example], results: Sequence[Result]) -> Any:
    """Each fold is cut at the threshold that is best on the others."""
    folds, labels = np.array([e.fold for e in examples]), np.array([e.label for e in examples])
    scores = np.array([score_of(result) for result in results])
    cuts = np.array(
        [best_threshold(labels[folds != k], scores[folds != k]) for k in range(data.FOLDS)]
    )
    return scores >= cuts[folds]


def _figures(rows: Sequence[tuple[Result, bool]]) -> list[float]:
    labels = [bool(result.is_hallucinated) for result, _ in rows]
    return [
        auroc(labels, [score_of(result) for result, _ in rows]),
        100 * float(f1_score(labels, [said for _, said in rows])),
        share((score_of(result) >= 0.5) == result.is_hallucinated for result, _ in rows),
        share((result.decision != "pass") == result.is_hallucinated for result, _ in rows),
    ]


def _report(title: str, examples: Sequence[data.Example], results: Sequence[Result]) -> None:
    rows = list(zip(results, _predicted(examples, results), strict=True))
    sources, tasks = defaultdict(list), defaultdict(list)
    for number, row in enumerate(rows):
        sources[row[0].tags.get("source", number)].append(row)
        tasks[row[0].tags.get("category")].append(row)
    spread = intervals(
        list(sources.values()), lambda groups: _figures([row for group in groups for row in group])
    )
    lines: list[list[Any]] = [["all", len(rows), *_figures(rows)], ["95% interval", "", *spread]]
    lines += [[task, len(some), *_figures(some)] for task, some in tasks.items() if task]
    table(title, ["", "n", "AUROC", "F1", "accuracy", "decision right"], lines)
    decisions("Decisions at medium risk", results)


def ragtruth(examples: Sequence[data.Example], folds: Folds) -> None:
    results = held_out(examples, folds)
    _report("RAGTruth", examples, results)
    _report("RAGTruth, preset `fast`", examples, held_out(examples, folds, preset="fast"))
    characters: Counter[str] = Counter()
    for example, result in zip(examples, results, strict=True):
        marked = {i for claim in result.flagged for i in range(claim.start, claim.end)}
        false = {i for start, end in example.spans or () for i in range(start, end)}
        characters.update(both=len(marked & false), either=len(marked) + len(false))
    claims = [
        (e.is_false(c.start, c.end), c.hallucination_score)
        for e, r in zip(examples, results, strict=True)
        for c in r.claims
        if c.hallucination_score is not None
    ]
    print(f"\nSpan-level F1, by character: {200 * characters['both'] / characters['either']:.1f}")
    print(
        f"Claims: AUROC {auroc(*zip(*claims, strict=True)):.1f}, calibration error"
        f" {calibration_error(*zip(*claims, strict=True)):.3f}"
    )
    _minimal_edits(
        [r for r in results if not r.is_hallucinated and r.tags["category"] != "Data2txt"]
    )


def _minimal_edits(sound: Sequence[Result]) -> None:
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


def citecheck(examples: Sequence[data.Example], folds: Folds) -> None:
    _report("CiteCheck", examples, held_out(examples, folds))


def halueval(examples: Sequence[data.Example]) -> None:
    _report("HaluEval QA; no weight is fitted on it", examples, check_all(e.case for e in examples))
    length = auroc([e.label for e in examples], [len(e.case.response or "") for e in examples])
    table("For comparison", ["", "AUROC"], [["the answer's length alone", length]])
