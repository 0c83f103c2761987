"""How well decisions and scores agree with labels."""

from collections.abc import Sequence
from typing import Any, TypedDict

import numpy as np
from numpy.typing import ArrayLike, NDArray

_Z = 1.96


class Estimate(TypedDict):
    value: float
    low: float
    high: float
    n: int


def wilson(share: float, n: float) -> tuple[float, float]:
    """Unlike a bootstrap interval, it does not shrink to nothing at 0 and 1."""
    middle, width = (
        share + _Z**2 / (2 * n),
        _Z * (share * (1 - share) / n + (_Z / n / 2) ** 2) ** 0.5,
    )
    return max(0, (middle - width) / (1 + _Z**2 / n)), min(1, (middle + width) / (1 + _Z**2 / n))


def proportion(hits: Sequence[bool]) -> Estimate | None:
    if not hits:
        return None
    low, high = wilson(share := sum(hits) / len(hits), len(hits))
    return {"value": share, "low": low, "high": high, "n": len(hits)}


def of_decisions(labels: Sequence[bool], stopped: Sequence[bool]) -> dict[str, Any]:
    """`stopped` says of each response whether it did not pass."""
    pairs = list(zip(labels, stopped, strict=True))
    return {
        "precision": proportion([label for label, stop in pairs if stop]),
        "recall": proportion([stop for label, stop in pairs if label]),
        "false_alarm": proportion([stop for label, stop in pairs if not label]),
        "false_pass": proportion([not stop for label, stop in pairs if label]),
    }


def placements(labels: ArrayLike, scores: ArrayLike) -> list[NDArray[np.float64]]:
    """For the hallucinated rows and the sound, the share of the other kind that each is rightly
    ranked against. Either has the AUROC as its mean (DeLong's method)."""
    is_bad, values = np.asarray(labels, bool), np.asarray(scores, float)

    def above(these: NDArray[np.float64], those: NDArray[np.float64]) -> NDArray[np.float64]:
        ordered = np.sort(those)
        ranks = np.searchsorted(ordered, these, "left") + np.searchsorted(ordered, these, "right")
        return np.asarray(ranks / (2 * len(those)))

    return [above(values[is_bad], values[~is_bad]), 1 - above(values[~is_bad], values[is_bad])]


def standard_error(placed: Sequence[NDArray[np.float64]]) -> float:
    return float(sum(side.var() / max(1, len(side) - 1) for side in placed) ** 0.5)


def auroc(labels: Sequence[bool], scores: Sequence[float]) -> Estimate | None:
    if len(set(labels)) < 2:
        return None
    placed = placements(labels, scores)
    value, error = float(placed[0].mean()), standard_error(placed)
    # As a proportion of as many rows as would give that error. A perfect ranking shows none.
    rows = value * (1 - value) / error**2 if error > 1e-9 else min(map(len, placed))
    low, high = wilson(value, rows)
    return {"value": value, "low": low, "high": high, "n": len(labels)}
