"""How often `calibrate` keeps the rate that it promises, and what that costs."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from benchmarks.scoring import table
from selfcheck import InputError, Policy, Result
from selfcheck.core.result import Decision
from selfcheck.report.promise import CONFIDENCE, Promise, keeping
from selfcheck.report.replay import Replay

_SIZES = (50, 100, 300)
_PROMISES = (Promise("false_alarm", 0.1), Promise("false_pass", 0.2))
_POPULATION = 400
"""The most rows of a set that are used, picked at random."""


class _Row(Replay):
    """Splits that refit no weights try the same bands over and over."""

    def __init__(self, result: Result) -> None:
        super().__init__(result)
        self._by_band: dict[object, Decision] = {}

    def decision(self, policy: Policy) -> Decision:
        if policy.weights:
            return super().decision(policy)
        if (bands := tuple(policy.uncertain_band.values())) not in self._by_band:
            self._by_band[bands] = super().decision(policy)
        return self._by_band[bands]


@dataclass(frozen=True)
class _Trial:
    rate: float
    unseen_rate: float
    other_rate: float
    is_refitted: bool


def run(runs: dict[str, list[Result]], splits: int = 200) -> None:
    """`runs` are labelled results by the name of their data set."""
    rows = []
    for name, results in runs.items():
        labelled = [result for result in results if result.is_hallucinated is not None]
        population = random.Random(0).sample(labelled, min(len(labelled), _POPULATION))
        replays = list(map(_Row, population))
        for size in _SIZES:
            for promise, trials in _trials(replays, size, splits).items():
                asked = f"{promise.error.replace('_', ' ')} {promise.rate:.0%}"
                rows.append([f"{name} ({len(replays)})", size, asked, *_figures(promise, trials)])
    header = ["set (rows)", "labels", "promise", "splits with a promise", "kept %"]
    header += ["mean rate %", "on undrawn rows %", "other rate %", "refitted %"]
    table(f"The promise over {splits} random splits, at {CONFIDENCE:.0%} confidence", header, rows)
    print(
        "\nEach set is the population: labels are drawn from it with replacement, so any size can"
        " be drawn and\na policy's true rate is its rate on the whole set. A split without a"
        " promise had too few\nlabels, or no band that keeps the rate."
    )


def _trials(rows: Sequence[Replay], size: int, splits: int) -> dict[Promise, list[_Trial]]:
    methods = list(dict.fromkeys(row.result.method for row in rows if row.result.method))
    labels = np.array([row.result.is_hallucinated for row in rows], bool)
    found: dict[Promise, list[_Trial]] = {promise: [] for promise in _PROMISES}
    for drawn in np.random.default_rng(size).integers(len(rows), size=(splits, size)):
        for promise in _PROMISES:
            try:
                policy = keeping(promise, [rows[n] for n in drawn], [], Policy(), methods).policy
            except InputError:
                continue
            wrong = labels == [row.decision(policy) == "pass" for row in rows]
            about = labels == promise.label
            unseen = about & ~np.isin(np.arange(len(rows)), drawn)
            rates = (wrong[part].sum() / max(1, part.sum()) for part in (about, unseen, ~about))
            found[promise].append(_Trial(*rates, is_refitted=bool(policy.weights)))
    return found


def _figures(promise: Promise, trials: Sequence[_Trial]) -> list[object]:
    columns = [
        [trial.rate <= promise.rate for trial in trials],
        [trial.rate for trial in trials],
        [trial.unseen_rate for trial in trials],
        [trial.other_rate for trial in trials],
        [trial.is_refitted for trial in trials],
    ]
    return [len(trials), *(100 * fmean(column) if trials else "–" for column in columns)]
