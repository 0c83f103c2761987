"""Fitting one monotone logistic model, and one band."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from benchmarks.observe import Observed
from selfcheck import Claim, Policy
from selfcheck.core.case import Method
from selfcheck.report.replay import Replay
from selfcheck.verdict.weights import Band, Weights, logit

Array = NDArray[Any]
_RIDGE = 0.5
_CUTS = [n / 100 for n in (*range(6, 30, 2), *range(30, 70, 4))]


class Bag(NamedTuple):
    """Claims with one label, which says whether any of them is false."""

    claims: Sequence[Mapping[str, float]]
    is_false: bool
    worth: float = 1


def logistic(bags: Sequence[Bag], signs: Mapping[str, int]) -> dict[str, float]:
    """`signs` names the features: 1 may only raise the odds, -1 lower them, and 0 do either."""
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


def rescored(item: Observed, weights: Mapping[str, Weights]) -> Replay:
    """The result as these weights would have had it."""

    def again(claim: Claim) -> Claim:
        if not (basis := claim.basis) or not basis.features:
            return claim
        own = weights[basis.weights]
        score, facts = own.score(basis.features), set(basis.facts) - {"contradicts"}
        facts |= {"contradicts"} if own.contradicts(basis.features) else set()
        return claim.model_copy(
            update={"basis": basis.model_copy(update={"score": score, "facts": [*facts]})}
        )

    return Replay(item.result.model_copy(update={"claims": [*map(again, item.result.claims)]}))


def shortfall(aims: Sequence[Aim], weights: Mapping[str, Weights]) -> Callable[[Band], float]:
    """How far a band misses the aims, by a soft maximum, which no few responses can sway."""
    replays = {id(item): rescored(item, weights) for aim in aims for item in aim.responses}

    def of(cuts: Band) -> float:
        policy = Policy(uncertain_band=dict.fromkeys(get_args(Method), cuts))
        decided = {key: replay.decision(policy) for key, replay in replays.items()}
        shares = [np.mean([decided[id(item)] == "pass" for item in aim.responses]) for aim in aims]
        margins = [
            (s - aim.share) * (1 if aim.at_least else -1)
            for s, aim in zip(shares, aims, strict=True)
        ]
        return float(np.exp(-20 * np.array(margins)).sum())

    return of


def band(aims: Sequence[Aim], weights: Mapping[str, Weights], widths: Sequence[float]) -> Band:
    """`widths` are the distances to try between its ends, in log-odds."""
    bands = [(low, round(float(expit(logit(low) + width)), 2)) for low in _CUTS for width in widths]
    return min(bands, key=shortfall(aims, weights))
