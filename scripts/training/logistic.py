"""Fitting one monotone logistic model, and one band."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import product
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from benchmarks.observe import Observed
from selfcheck import Policy
from selfcheck.pipeline.decision import decide
from selfcheck.pipeline.weights import Band, Weights

Array = NDArray[Any]
_RIDGE = 0.5
_CUTS = np.round(np.r_[0.04:0.3:0.01, 0.3:0.8:0.04], 2).tolist()
_POLICY = Policy()


class Bag(NamedTuple):
    """Claims with one label, which says whether any of them is false."""

    claims: Sequence[Mapping[str, float]]
    is_false: bool
    worth: float = 1


def logistic(bags: Sequence[Bag], signs: Mapping[str, int]) -> dict[str, float]:
    """`signs` names the signals: 1 for one that may only raise the odds, -1 to lower, 0 for any."""
    x = np.array(
        [[*(claim.get(name, 0) for name in signs), 1] for bag in bags for claim in bag.claims]
    )
    owner = np.repeat(np.arange(len(bags)), [len(bag.claims) for bag in bags])
    y, worth = np.array([bag.is_false for bag in bags]), np.array([bag.worth for bag in bags])

    def loss(theta: Array) -> tuple[float, Array]:
        z = x @ theta
        hazard = np.bincount(owner, np.logaddexp(0, z)) + 1e-12  # -log P(every claim is true)
        value = worth @ np.where(y, -np.log(-np.expm1(-hazard)), hazard)
        slope = worth * np.where(y, -1 / np.expm1(np.minimum(hazard, 50)), 1)
        ridge = _RIDGE * np.r_[theta[:-1], 0]
        return value + ridge @ theta / 2, x.T @ (slope[owner] * expit(z)) + ridge

    bounds = [{1: (0, None), -1: (None, 0), 0: (None, None)}[sign] for sign in (*signs.values(), 0)]
    theta = minimize(loss, np.zeros(x.shape[1]), jac=True, method="L-BFGS-B", bounds=bounds).x
    return {name: w for name, w in zip((*signs, "bias"), theta.round(3).tolist(), strict=True) if w}


class Aim(NamedTuple):
    """The share of some responses that should pass: at least so many, or at most."""

    responses: Sequence[Observed]
    share: float
    at_least: bool


@cache
def _passes(method: Any, counts: tuple[int, ...]) -> bool:
    """`counts` is by role (plain, may differ, key) and then by verdict."""
    kinds = product(range(3), ("supported", "uncertain", "unsupported"))
    listed = [kind for kind, count in zip(kinds, counts, strict=True) for _ in range(count)]
    claims: Any = [SimpleNamespace(id=n, verdict=verdict) for n, (_, verdict) in enumerate(listed)]
    loose, key = ([n for n, kind in enumerate(listed) if kind[0] == role] for role in (1, 2))
    return (
        bool(claims)
        and decide(claims, method, "medium", _POLICY, may_differ=loose, key=key)[0] == "pass"
    )


def passing(
    responses: Sequence[Observed], weights: Mapping[str, Weights]
) -> Callable[[Band], float]:
    """From a band to the share of the responses that would pass under it."""
    method = responses[0].result.method
    rows = [
        (
            n,
            weights[o.model].score(o.signals),
            not o.signals.get("confirmed"),
            1 if o.may_differ else 2 * (unit.kind == "answer" and o.model == "answer"),
        )
        for n, item in enumerate(responses)
        for unit, o in item.claims
    ]
    owner, score, unconfirmed, role = map(np.array, zip(*rows, strict=True))

    def share(band: Band) -> float:
        zone = np.maximum(np.digitize(score, band), unconfirmed).clip(max=np.where(role == 1, 1, 2))
        counts = np.bincount(owner * 9 + role * 3 + zone, minlength=9 * len(responses)).reshape(
            -1, 9
        )
        return float(np.mean([_passes(method, tuple(row)) for row in counts.tolist()]))

    return share


def shortfall(aims: Sequence[Aim], weights: Mapping[str, Weights]) -> Callable[[Band], float]:
    """How far a band misses the aims, by a soft maximum, which no few responses can sway."""
    shares = [(passing(aim.responses, weights), aim) for aim in aims]

    def of(cuts: Band) -> float:
        margins = [(share(cuts) - aim.share) * (1 if aim.at_least else -1) for share, aim in shares]
        return float(np.exp(-20 * np.array(margins)).sum())

    return of


def band(aims: Sequence[Aim], weights: Mapping[str, Weights], high: float | None) -> Band:
    """`high` is the band's top, if that is not to be fitted."""
    bands = ((low, top) for low in _CUTS for top in ([high] if high else _CUTS) if low * 1.2 <= top)
    return min(bands, key=shortfall(aims, weights))
