"""From a claim's record to its score and verdict. Checks, `calibrate` and training all call this.

No rule here guesses at language: each keeps a promise of the product, or does what the user set up.
A rule moves the score, so the score and the verdict still agree.
"""

from collections.abc import Collection, Mapping

from selfcheck.claims.kinds import ASSERTING
from selfcheck.core.case import Method
from selfcheck.core.result import Basis, Verdict
from selfcheck.policy import Policy
from selfcheck.scorers.registry import BUILT_IN
from selfcheck.verdict.decision import SURE
from selfcheck.verdict.weights import Band, logit, odds, sigmoid

OWN_FLAG, _OWN_DOUBT = 0.6, 0.5
NEVER_SUPPORTED = {"unconfirmed", "unverified_value", "misquoted", "unheard_name"}
ALWAYS_FLAGGED = {"no_evidence", "miscited", "uncalled", "wrong_call"}
# Text that seems to assert nothing is contradicted only from this score up.
_ASIDE = 0.8


def verdict(
    basis: Basis, scores: Mapping[str, float], policy: Policy, method: Method
) -> tuple[float | None, Verdict]:
    facts = set(basis.facts)
    if "failed" in facts:
        return None, "failed"
    if basis.score is None:
        return None, "skipped"
    band, tuning = policy.uncertain_band.get(method, basis.band), policy.weights.get(method, {})
    score = (
        sigmoid(odds(tuning, {**scores, "model": logit(basis.score)})) if tuning else basis.score
    )
    own = max((s for name, s in scores.items() if name not in (*BUILT_IN, *tuning)), default=0)
    is_aside = basis.kind not in ASSERTING or "no_claim" in facts
    if is_aside and own < OWN_FLAG and not _asserts_after_all(score, facts):
        return None, "skipped"
    score = round(_bounded(score, facts, own, band, is_aside=is_aside), 4)
    if score >= band[1]:
        return score, "contradicted" if "contradicts" in facts else "unsupported"
    return score, "supported" if score < band[0] else "uncertain"


def _asserts_after_all(score: float, facts: set[str]) -> bool:
    is_faulty = facts & {"unverified_value", "unheard_value", "unheard_name", "rejected"}
    return bool(is_faulty) or ("contradicts" in facts and score >= _ASIDE)


def _bounded(
    score: float, facts: Collection[str], own: float, band: Band, *, is_aside: bool
) -> float:
    low, high = band
    if "contradicts" in facts and score >= low:
        score = max(score, high)
    if NEVER_SUPPORTED.intersection(facts):
        score = max(score, low)
    if "may_differ" in facts:
        score = min(score, low)
    is_wrong_value = "unverified_value" in facts and (is_aside or "contradicts" in facts)
    if is_wrong_value:
        score = max(score, high, OWN_FLAG)
    if ALWAYS_FLAGGED.intersection(facts):
        score = max(score, high, SURE)
    # A user's scorer flags a claim alone, and otherwise costs the others nothing.
    if own >= OWN_FLAG:
        return max(score, own, high)
    return max(score, low) if own >= _OWN_DOUBT else score
