"""From the claims of each method to a response's score, decision and reasons."""

from collections.abc import Mapping, Sequence

from selfcheck.core.case import Method, Risk
from selfcheck.core.result import Claim, Decision, Reason
from selfcheck.policy import Policy
from selfcheck.verdict.decision import counted, decide, kind, with_people, worst
from selfcheck.verdict.diagnosis import diagnose
from selfcheck.verdict.weights import Weights, odds, response_features, sigmoid

Checks = Mapping[Method, Sequence[Claim]]
"""The deciding method first."""

# These say that something went unchecked.
_NEVER_PASS = ("not_sampling", "partly_checked")


def summarise(
    checks: Checks, risk: Risk, policy: Policy, notes: Sequence[Reason]
) -> tuple[Decision, list[Reason]]:
    first = next(iter(checks.values()))
    decision: Decision = "pass" if counted(first) else "warn"
    reasons = [] if counted(first) else [_abstention(first)]
    for method, claims in checks.items():
        if counted(claims):
            own, why = decide(claims, method, risk, policy, cross_check=claims is not first)
            decision, reasons = worst(decision, own), reasons + why
    if "faithfulness" in checks and "factuality" in checks:
        reasons += diagnose(checks["faithfulness"], checks["factuality"])
    if any(note.code in _NEVER_PASS for note in notes):
        decision = worst(decision, "warn")
    decision, people = with_people(decision, risk)
    return decision, [*people, *reasons, *notes]


def _abstention(claims: Sequence[Claim]) -> Reason:
    kinds = set(map(kind, claims))
    if kinds & {"refusal", "absence", "inaction"} and "code" not in kinds:
        return Reason(
            code="refusal", message="The response is a refusal, so there is nothing to check."
        )
    return Reason(
        code="nothing_to_check", message="The response states nothing that can be checked."
    )


def support(claims: Sequence[Claim]) -> float | None:
    verdicts = [claim.verdict for claim in counted(claims)]
    return verdicts.count("supported") / len(verdicts) if verdicts else None


def score(claims: Sequence[Claim], method: Method, weights: Mapping[str, Weights]) -> float | None:
    """No less than the worst claim's. Against a reference, one claim that gives it will do."""
    scored = [claim for claim in counted(claims) if claim.hallucination_score is not None]
    scores, bases = (
        [c.hallucination_score or 0 for c in scored],
        [c.basis for c in scored if c.basis],
    )
    if not scored:
        return None
    if method == "reference":
        flagged = (claim.hallucination_score or 0 for claim in scored if claim.flagged)
        return max([min(basis.score or 0 for basis in bases), *flagged])
    response = next(
        filter(None, (weights[basis.weights].response for basis in bases if basis.weights)), None
    )
    return round(
        max(*scores, sigmoid(odds(response, response_features(scores))) if response else 0), 4
    )
