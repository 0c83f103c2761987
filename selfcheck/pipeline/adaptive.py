"""Drawing samples in rounds, until more are unlikely to change a verdict."""

import math
from collections.abc import Sequence

from selfcheck.pipeline.verdicts import Outcome

_FIRST = 3
_GROWTH = 1.6
_DOUBT_A_SAMPLE = 0.0031
# Samples may differ where their words do not show it, as across languages.
_LEAST_SPREAD = 0.05


def first_round(most: int) -> int:
    return min(_FIRST, most)


def next_round(drawn: int, most: int) -> int:
    return min(math.ceil(drawn * _GROWTH), most)


def is_settled(outcomes: Sequence[Outcome], samples: int) -> bool:
    """A score hardly moves once it is near 0 or 1, or the samples are alike, or they are many."""
    if all(outcome.verdict in ("supported", "skipped") for outcome in outcomes):
        return True
    doubts = [
        o.score * (1 - o.score) * max(o.signals.get("spread", 0), _LEAST_SPREAD)
        for o in outcomes
        if o.score is not None
    ]
    return not doubts or sum(doubts) / len(doubts) <= _DOUBT_A_SAMPLE * samples
