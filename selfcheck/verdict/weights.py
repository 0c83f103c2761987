"""The verdict model: small logistic models over features. `scripts/train` fits them."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from statistics import fmean

Features = Mapping[str, float]
Band = tuple[float, float]

# However sure the local scorers are, a judge can still be heard.
_LEAST, _MOST = -7, 5
# These depend on the judge, so they are set and not fitted: the log-odds that each adds, and the
# share of their own that the local scorers keep beside it.
JUDGE = {
    "judge_quotes": (-4.5, 0.25),
    "judge_rejects": (3, 0.25),
    "judge_contradicts": (1.5, 1),
    "judge_agrees": (-1.5, 1),
    "judge_misquotes": (2.5, 1),
    "judge_confirms": (-0.6, 1),
    "judge_disputes": (0.5, 1),
    "judge_silent": (0.3, 1),
    "opinion": (1.1, 0.5),
    "own_opinion": (0.4, 1),
    "closer_rejects": (3, 1),
}


def sigmoid(odds: float) -> float:
    return 1 / (1 + math.exp(-max(-30, odds)))


def logit(chance: float) -> float:
    chance = min(max(chance, 1e-4), 1 - 1e-4)
    return math.log(chance / (1 - chance))


def odds(weights: Mapping[str, float], features: Features) -> float:
    """A feature that is absent counts as 0."""
    return weights.get("bias", 0) + sum(w * features.get(name, 0) for name, w in weights.items())


def crossed(features: Features) -> dict[str, float]:
    """Each feature once more for brief evidence and for ample, where it may weigh differently.

    Brief documents are read whole, so a doubt says more. Brief samples leave much out.
    """
    brevity = features.get("brevity", 0)
    brief = {f"brief_{name}": brevity * x for name, x in features.items()}
    return {
        **features,
        **brief,
        **{f"ample_{name}": (1 - brevity) * x for name, x in features.items()},
    }


@dataclass(frozen=True)
class Weights:
    """For one kind of evidence."""

    doubt: Mapping[str, float]
    """That a claim is not supported."""
    contradiction: Mapping[str, float]
    """That the evidence says otherwise. It is above 0 where that is right nine times in ten."""
    band: Band
    response: Mapping[str, float] = field(default_factory=dict)
    """That a response holds a false claim, from `response_features`."""

    def score(self, features: Features) -> float:
        local = min(max(odds(self.doubt, crossed(features)), _LEAST), _MOST)
        heard = [(features[name], *each) for name, each in JUDGE.items() if features.get(name)]
        share = min((share for *_, share in heard), default=1)
        return sigmoid(local * share + sum(value * weight for value, weight, _ in heard))

    def contradicts(self, features: Features) -> bool:
        """By the local scorers."""
        is_doubted = self.score(features) >= self.band[0] or features.get("outvoted_value")
        return bool(is_doubted) and odds(self.contradiction, crossed(features)) > 0


def response_features(scores: Sequence[float]) -> dict[str, float]:
    return {
        "any_false": logit(1 - math.prod(1 - score for score in scores)),
        "worst": logit(max(scores)),
        "mean": logit(fmean(scores)),
        "claims": math.log(len(scores)),
    }


@cache
def fitted() -> dict[str, Weights]:
    stored = json.loads((files("selfcheck.verdict") / "weights.json").read_text(encoding="utf-8"))
    return {
        name: Weights(**fields | {"band": tuple(fields["band"])}) for name, fields in stored.items()
    }


def default_band(method: str) -> Band:
    return fitted()[
        {"consistency": "samples", "reference": "reference"}.get(method, "documents")
    ].band
