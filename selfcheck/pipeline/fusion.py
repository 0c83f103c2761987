"""From the scorers' findings to one score. `scripts/benchmark fit` refits `weights.json`."""

import json
import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.resources import files
from statistics import fmean
from typing import NamedTuple

from selfcheck.scorers.base import Finding, Task
from selfcheck.scorers.registry import DEFAULT, JUDGED
from selfcheck.text.language import Language

Findings = Mapping[str, Finding | None]


class Fused(NamedTuple):
    score: float
    own: float
    """Without the rest of the response as a prior."""


@dataclass(frozen=True)
class Weights:
    """A logistic model over signals. With no signals, the mean of the scorers' scores."""

    signals: dict[str, float] = field(default_factory=dict)
    bias: float = 0
    prior: tuple[float, float, float] = (1, 0, 0)
    """The weight of a claim's own log-odds, that of the response's mean, and a bias."""
    response: tuple[float, float] = (1, 0)
    """A slope and a bias on the log-odds that any claim is false, were claims independent."""
    crowding: float = 0
    """The weight of the log of the number of claims: many small doubts seldom hide a fault."""
    band: tuple[float, float] = (0.5, 0.6)
    calibrated: bool = False
    ignored: tuple[str, ...] = ()

    def fuse(self, findings: Sequence[Findings]) -> list[Fused]:
        if not self.signals:
            return [Fused(mean, mean) for mean in map(self._mean, findings)]
        odds = [self.log_odds(signals_of(found)) for found in findings]
        own, shared, bias = self.prior
        bias += shared * fmean(odds)
        return [Fused(sigmoid(own * z + bias), sigmoid(z)) for z in odds]

    def log_odds(self, signals: Mapping[str, float]) -> float:
        return self.bias + sum(
            weight * signals.get(name, 0) for name, weight in self.signals.items()
        )

    def of_response(self, scores: Sequence[float]) -> float:
        """No less than the worst claim's score, and no more than were the claims independent."""
        (slope, bias), odds = self.response, any_false(scores)
        fit = slope * odds + bias + self.crowding * math.log(len(scores))
        return max(*scores, sigmoid(min(fit, odds)))

    def _mean(self, findings: Findings) -> float:
        # `numbers` gives 0 to every claim without a number, which is no sign of truth.
        local = {n: f.score for n, f in findings.items() if f and n not in JUDGED}
        counted = [s for n, s in local.items() if n not in ("numbers", *self.ignored)]
        return fmean(counted or local.values() or [0])


def signals_of(findings: Findings) -> dict[str, float]:
    return {
        name: value for found in findings.values() if found for name, value in found.signals.items()
    }


def sigmoid(odds: float) -> float:
    return 1 / (1 + math.exp(-max(-30, odds)))


def any_false(scores: Sequence[float]) -> float:
    """The log-odds that at least one of independent claims is false."""
    all_true = sum(math.log1p(-min(max(score, 1e-6), 1 - 1e-6)) for score in scores)
    return math.log(-math.expm1(all_true)) - all_true


@cache
def fitted() -> dict[str, Weights]:
    stored = json.loads((files("selfcheck.pipeline") / "weights.json").read_text(encoding="utf-8"))
    return {name: Weights(**fields, calibrated=True) for name, fields in stored.items()}


def default_band(method: str) -> tuple[float, float]:
    return fitted()["samples" if method == "consistency" else "documents"].band


def weights_for(
    task: Task, scorers: Collection[str], languages: Collection[Language], *, own_models: bool
) -> Weights:
    if len(languages) > 1:  # words do not match across languages
        return Weights(ignored=("ngram",))
    if set(scorers) != set(DEFAULT) or own_models:
        return Weights()
    if task.method == "consistency":
        weights, measured = fitted()["samples"], "en" in languages
    else:
        weights, measured = (
            fitted()["documents" if "en" in languages else "documents_zh"],
            "other" not in languages,
        )
    return replace(
        weights, calibrated=measured and task.preset == "default" and task.method != "factuality"
    )
