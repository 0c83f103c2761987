"""A policy that keeps an error rate on new data, by an exact binomial bound."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Literal

import numpy as np
from scipy.special import bdtr

from selfcheck.core.case import Method
from selfcheck.core.errors import InputError
from selfcheck.policy import Policy
from selfcheck.report import refit
from selfcheck.report.replay import Replay
from selfcheck.scorers.registry import BUILT_IN
from selfcheck.verdict.weights import default_band, logit, sigmoid

CONFIDENCE = 0.95
SHIFTS = [step / 50 for step in range(-400, 401)]
"""How far the default bands may move, in log-odds, from strict to lenient. No label chose them."""
_SPARED = 3
"""One random label in this many may go to the weights."""
_PLENTY = 5
"""A bound with this many times its fewest labels loses little by sparing some."""


@dataclass(frozen=True)
class Promise:
    error: Literal["false_alarm", "false_pass"]
    rate: float
    confidence: float = CONFIDENCE

    def __post_init__(self) -> None:
        for name, share in (("rate", self.rate), ("confidence", self.confidence)):
            if not 0 < share < 1:
                raise InputError(f"The {name} must lie between 0 and 1, as 0.1 does, not {share}.")

    def __str__(self) -> str:
        return (
            f"at most {100 * self.rate:g}% of {self.kind} responses {self.fault},"
            f" with {100 * self.confidence:g}% confidence"
        )

    @property
    def label(self) -> bool:
        """Of the responses that the promise is about."""
        return self.error == "false_pass"

    @property
    def kind(self) -> str:
        return "hallucinated" if self.label else "sound"

    @property
    def fault(self) -> str:
        return "pass" if self.label else "do not pass"

    def about(self, rows: Sequence[Replay]) -> list[Replay]:
        return [row for row in rows if row.result.is_hallucinated == self.label]

    def is_error(self, row: Replay, policy: Policy) -> bool:
        return (row.decision(policy) == "pass") == self.label

    def errors(self, rows: Sequence[Replay], policy: Policy) -> list[Replay]:
        return [row for row in self.about(rows) if self.is_error(row, policy)]

    def allowed(self, rows: int) -> int:
        """The most errors among so many rows that bear the promise out, or -1 for too few rows."""
        return int((bdtr(np.arange(rows), rows, self.rate) <= 1 - self.confidence).sum()) - 1

    @property
    def fewest(self) -> int:
        return math.ceil(math.log(1 - self.confidence) / math.log1p(-self.rate))


@dataclass(frozen=True)
class Tuned:
    policy: Policy
    bound: list[Replay]
    """The rows that the promise rests on. The weights have not seen them."""


def shifted(policy: Policy, methods: Sequence[Method], shift: float) -> Policy:
    bands = {
        method: tuple(round(sigmoid(logit(edge) + shift), 4) for edge in default_band(method))
        for method in methods
    }
    return policy.model_copy(update={"uncertain_band": policy.uncertain_band | bands})


def keeping(
    promise: Promise,
    random: Sequence[Replay],
    chosen: Sequence[Replay],
    base: Policy,
    methods: Sequence[Method],
) -> Tuned:
    """The policy that costs least in the other rate. Raises if the labels bear none out."""
    if (have := len(promise.about(random))) < promise.fewest:
        lacking = promise.fewest - have
        rows = f", which is about {math.ceil(lacking * len(random) / have):,} rows" if have else ""
        raise InputError(
            f"Too few labels to promise that {promise}. That takes {promise.fewest:,}"
            f" {promise.kind} responses picked at random, and there are {have:,}. Label {lacking:,}"
            f" more{rows}, or allow a higher rate."
        )
    tuned = nearest(promise, random, chosen, base, methods)
    errors = promise.errors(tuned.bound, tuned.policy)
    if len(errors) > (allowed := promise.allowed(len(tuned.bound))):
        raise InputError(_out_of_reach(promise, errors, len(tuned.bound), allowed))
    return tuned


def nearest(
    promise: Promise,
    random: Sequence[Replay],
    chosen: Sequence[Replay],
    base: Policy,
    methods: Sequence[Method],
) -> Tuned:
    """What `keeping` gives, or else the closest that these labels come to it."""
    for_weights, bound = list(chosen), promise.about(random)
    if len(chosen) < refit.ENOUGH <= len(chosen) + len(random) // _SPARED:
        order = [random[n] for n in np.random.default_rng(0).permutation(len(random))]
        spared, rest = order[: len(order) // _SPARED], order[len(order) // _SPARED :]
        # Fewer labels make the bound more cautious, which new weights seldom make up for unless
        # there is a scorer that the built-in ones do not know.
        scorers = set(refit.scorers_of(spared))
        needed = promise.fewest * (1 if scorers - set(BUILT_IN) else _PLENTY)
        if scorers and len(promise.about(rest)) >= needed:
            for_weights, bound = for_weights + spared, promise.about(rest)
    policy, allowed = refit.refitted(for_weights, base), max(0, promise.allowed(len(bound)))

    def is_kept(shift: float) -> bool:
        tried = shifted(policy, methods, shift)
        errors = (row for row in bound if promise.is_error(row, tried))
        return next(islice(errors, allowed, None), None) is None

    # Errors only fall along this order. So a band that breaks the promise is taken only if the
    # last such band passes the test, and trying many costs no confidence.
    shifts = SHIFTS[::-1] if promise.label else SHIFTS
    first = min(bisect_left(shifts, True, key=is_kept), len(shifts) - 1)
    found, usual = shifted(policy, methods, shifts[first]), shifted(policy, methods, 0)
    # Where the default bands are the safer ones, only a gain is a reason to leave them.
    others = [row for row in random if row.result.is_hallucinated != promise.label]
    is_idle = others and all(
        (row.decision(found) == "pass") == (row.decision(usual) == "pass") for row in others
    )
    return Tuned(usual if is_idle and first < shifts.index(0) else found, bound)


def _out_of_reach(promise: Promise, errors: Sequence[Replay], rows: int, allowed: int) -> str:
    statuses = Counter(row.result.status for row in errors)
    kinds = ", ".join(f"{count:,} {status}" for status, count in statuses.most_common())
    text = (
        f"Cannot promise that {promise}. Under any band, {len(errors):,} of {rows:,}"
        f" {promise.fault} ({kinds}), and the bound"
        f" allows {allowed:,}. Among them: {', '.join(str(r.result.id) for r in errors[:5])}."
    )
    for more in range(1, 20 * rows, max(1, rows // 20)):
        if len(errors) / rows * (rows + more) <= promise.allowed(rows + more):
            return f"{text} Label about {more:,} more {promise.kind} ones, or allow a higher rate."
    return f"{text} Allow a higher rate."
