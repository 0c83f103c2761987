"""A policy's own weights, from labelled responses."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from selfcheck.core.case import Method
from selfcheck.policy import Policy
from selfcheck.report.accuracy import placements, standard_error
from selfcheck.report.replay import Replay
from selfcheck.verdict.weights import logit

FOLDS = 5
ENOUGH, _ENOUGH_OF_EACH = 40, 10
# New weights must raise the cross-validated AUROC by this much, and by this many standard errors.
_GAIN, _ERRORS = 0.01, 1.5
_PULL = 0.1
"""Towards the built-in score as it is."""
_SHARPNESS = 3
"""Of the smooth maximum that picks a response's worst claim."""


def folds(rows: Sequence[Replay]) -> Iterator[tuple[list[Replay], list[Replay]]]:
    """Rows to fit on and rows to test on, alike in their methods and labels."""
    shuffled = [rows[n] for n in np.random.default_rng(0).permutation(len(rows))]
    shuffled.sort(key=lambda r: (r.result.status, str(r.result.method), r.result.is_hallucinated))
    for fold in range(min(FOLDS, len(rows))):
        yield [row for n, row in enumerate(shuffled) if n % FOLDS != fold], shuffled[fold::FOLDS]


def scorers_of(rows: Sequence[Replay]) -> list[str]:
    names = {name for row in rows for _, scores in row.features for name in scores}
    return sorted(names - {"bias", "model"})


def refitted(rows: Sequence[Replay], policy: Policy) -> Policy:
    """The policy with new weights for each method where they rank held-out rows clearly better."""
    weights = dict(policy.weights)
    for method in dict.fromkeys(row.result.method for row in rows):
        own = tuple(dict.fromkeys(r for r in rows if r.result.method == method and r.features))
        if method and (found := _if_better(method, own)):
            weights[method] = found
    return policy.model_copy(update={"weights": weights})


@lru_cache(maxsize=1)
def _if_better(method: Method, rows: tuple[Replay, ...]) -> dict[str, float] | None:
    bad, names = sum(bool(row.result.is_hallucinated) for row in rows), scorers_of(rows)
    if len(rows) < ENOUGH or min(bad, len(rows) - bad) < _ENOUGH_OF_EACH or not names:
        return None
    features = {
        row: np.array([[1, logit(s), *(each.get(n, 0) for n in names)] for s, each in row.features])
        for row in rows
    }

    def fit(some: Sequence[Replay]) -> dict[str, float]:
        found = _fit([features[r] for r in some], [bool(r.result.is_hallucinated) for r in some])
        return {
            n: round(float(w), 3) for n, w in zip(["bias", "model", *names], found, strict=True)
        }

    labels, before, after, plain = [], [], [], Policy()
    for train, test in folds(rows):
        policy = Policy(weights={method: fit(train)})
        labels += [bool(row.result.is_hallucinated) for row in test]
        before += [row.worst(plain) or 0 for row in test]
        after += [row.worst(policy) or 0 for row in test]
    old, new = placements(labels, before), placements(labels, after)
    gains = [new[0] - old[0], new[1] - old[1]]
    return fit(rows) if gains[0].mean() > max(_GAIN, _ERRORS * standard_error(gains)) else None


def _fit(responses: Sequence[NDArray[np.float64]], labels: Sequence[bool]) -> NDArray[np.float64]:
    """Logistic regression on each response's worst claim, as only responses have labels."""
    claims, truth = np.concatenate(responses), np.array(labels, float)
    sizes = [len(response) for response in responses]
    starts, owner = np.cumsum([0, *sizes[:-1]]), np.repeat(np.arange(len(sizes)), sizes)
    prior = np.eye(claims.shape[1])[1]

    def loss(weights: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        sharp = _SHARPNESS * (claims @ weights)
        worst = np.logaddexp.reduceat(sharp, starts)
        odds, shares, off = worst / _SHARPNESS, np.exp(sharp - worst[owner]), weights - prior
        value = (np.logaddexp(0, odds) - truth * odds).sum() + _PULL * off @ off / 2
        return value, (shares * (expit(odds) - truth)[owner]) @ claims + _PULL * off

    # No score may count in a claim's favour, and the built-in one always has a say.
    bounds = [(None, None), (0.1, None), *[(0, None)] * (len(prior) - 2)]
    return np.asarray(minimize(loss, prior, jac=True, bounds=bounds, tol=1e-5).x)
