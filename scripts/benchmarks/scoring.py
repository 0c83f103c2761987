"""Accuracy figures, and printing them."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from sklearn.metrics import f1_score, roc_auc_score

from benchmarks.data import Example
from selfcheck import Result

_RESAMPLES = 300


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    print(f"\n{title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(
            "| " + " | ".join(f"{c:.1f}" if isinstance(c, float) else str(c) for c in row) + " |",
            flush=True,
        )


def auroc(labels: Any, scores: Any) -> float:
    return 100 * float(roc_auc_score(labels, scores))


def f1(labels: Any, scores: Any) -> float:
    """At a score of 0.5."""
    return 100 * float(f1_score(labels, np.asarray(scores) >= 0.5))


def span_f1(examples: Sequence[Example], results: Sequence[Result]) -> float:
    """By character."""
    both = either = 0
    for example, result in zip(examples, results, strict=True):
        marked = {i for c in result.claims for span in c.spans for i in range(span.start, span.end)}
        false = {i for start, end in example.spans or () for i in range(start, end)}
        both, either = both + len(marked & false), either + len(marked) + len(false)
    return 200 * both / either


def share(values: Iterable[Any]) -> float:
    return 100 * float(np.mean(list(values)))


def calibration_error(labels: Any, scores: Any) -> float:
    """Expected calibration error over ten bins of equal width."""
    bins = np.minimum((np.asarray(scores) * 10).astype(int), 9)
    return float(
        np.abs(np.bincount(bins, np.asarray(labels) - np.asarray(scores))).sum() / len(bins)
    )


def intervals(groups: Sequence[Any], measure: Callable[[list[Any]], Sequence[float]]) -> list[str]:
    """95% intervals of several figures, by bootstrap over `groups`."""
    picks = np.random.default_rng(0).integers(len(groups), size=(_RESAMPLES, len(groups)))
    low, high = np.quantile(
        [measure([groups[i] for i in pick]) for pick in picks], [0.025, 0.975], axis=0
    )
    return [f"{a:.1f}–{b:.1f}" for a, b in zip(low, high, strict=True)]


def score_of(result: Result) -> float:
    """A response with nothing to check made nothing up."""
    return result.hallucination_score or 0
