"""The verdict model: small logistic models over signals. `scripts/train weights` fits them."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from statistics import fmean

from selfcheck.core.result import Verdict

Signals = Mapping[str, float]
Band = tuple[float, float]

# However sure the local scorers are, a judge can still be heard.
_LEAST, _MOST = -7, 5


def sigmoid(odds: float) -> float:
    return 1 / (1 + math.exp(-max(-30, odds)))


def logit(chance: float) -> float:
    chance = min(max(chance, 1e-4), 1 - 1e-4)
    return math.log(chance / (1 - chance))


def odds(weights: Mapping[str, float], signals: Signals) -> float:
    """A signal that is absent counts as 0."""
    return weights.get("bias", 0) + sum(w * signals.get(name, 0) for name, w in weights.items())


@dataclass(frozen=True)
class Weights:
    """For one kind of evidence."""

    doubt: Mapping[str, float]
    """That a claim is not supported."""
    contradiction: Mapping[str, float]
    """That one which is not supported is contradicted."""
    judge: Mapping[str, float]
    band: Band
    response: Mapping[str, float] = field(default_factory=dict)
    """That a response holds a false claim, from `response_signals`."""

    def score(self, signals: Signals) -> float:
        local = min(max(odds(self.doubt, signals), _LEAST), _MOST)
        return sigmoid(local + odds(self.judge, signals))


def of_response(
    scores: Sequence[float], models: Sequence[str], weights: Mapping[str, Weights]
) -> float:
    """No less than the worst claim's score. `models` name the weights that judged the claims."""
    response = next(filter(None, (weights[name].response for name in models)), None)
    return max(*scores, sigmoid(odds(response, response_signals(scores))) if response else 0)


def verdict_of(score: float, band: Band, *, contradicts: bool = False) -> Verdict:
    if score >= band[1]:
        return "contradicted" if contradicts else "unsupported"
    return "supported" if score < band[0] else "uncertain"


def tuned(weights: Mapping[str, float], score: float, scores: Mapping[str, float]) -> float:
    """A policy's own weights: on the log-odds of the built-in model, and on each scorer's score."""
    return sigmoid(odds(weights, {**scores, "model": logit(score)}))


def response_signals(scores: Sequence[float]) -> dict[str, float]:
    return {
        "any_false": logit(1 - math.prod(1 - score for score in scores)),
        "worst": logit(max(scores)),
        "mean": logit(fmean(scores)),
        "claims": math.log(len(scores)),
    }


@cache
def fitted() -> dict[str, Weights]:
    stored = json.loads((files("selfcheck.pipeline") / "weights.json").read_text(encoding="utf-8"))
    return {
        name: Weights(**fields | {"band": tuple(fields["band"])}) for name, fields in stored.items()
    }


def default_band(method: str) -> Band:
    return fitted()["samples" if method == "consistency" else "documents"].band
