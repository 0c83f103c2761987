"""Drawing samples in rounds, until more are unlikely to change a verdict."""

import math
from collections.abc import Sequence

from selfcheck.core.result import Claim

_FIRST = 3
_GROWTH = 1.6
_DOUBT_A_SAMPLE = 0.0031
# Samples may differ where their words do not show it, as across languages.
_LEAST_SPREAD = 0.05


def first_round(most: int) -> int:
    return min(_FIRST, most)


def next_round(drawn: int, most: int) -> int:
    return min(math.ceil(drawn * _GROWTH), most)


def is_settled(claims: Sequence[Claim], samples: int) -> bool:
    """A score hardly moves once it is near 0 or 1, or the samples are alike, or they are many."""
    if all(claim.verdict in ("supported", "skipped") for claim in claims):
        return True
    doubts = [
        score * (1 - score) * max(claim.basis.features.get("spread", 0), _LEAST_SPREAD)
        for claim in claims
        if (score := claim.hallucination_score) is not None and claim.basis
    ]
    return not doubts or sum(doubts) / len(doubts) <= _DOUBT_A_SAMPLE * samples
