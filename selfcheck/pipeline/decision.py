"""From verdicts to a decision, with its reasons."""

from collections.abc import Collection, Sequence
from fractions import Fraction

from selfcheck.core.case import Method, Risk
from selfcheck.core.result import DECISIONS, Claim, Decision, Reason
from selfcheck.pipeline.methods import METHODS
from selfcheck.policy import Policy, at_least, threshold

_WARN_MARGIN = Fraction(1, 10)


def worst(*decisions: Decision) -> Decision:
    return max(decisions, key=DECISIONS.index)


def ids(claims: Sequence[Claim], *verdicts: str) -> list[int]:
    return [claim.id for claim in claims if claim.verdict in verdicts]


def decide(
    claims: Sequence[Claim],
    method: Method,
    risk: Risk,
    policy: Policy,
    *,
    cross_check: bool = False,
    may_differ: Collection[int] = (),
    key: Collection[int] = (),
) -> tuple[Decision, list[Reason]]:
    """The decision of one method, before people are brought in.

    Against samples, `may_differ` are the claims that samples need not repeat, and `key` those that
    the response stands or falls with: its final answer, and its code.
    """
    counted = [claim for claim in claims if claim.verdict != "skipped"]
    supported, uncertain = ids(counted, "supported"), ids(counted, "uncertain")
    left_out = []
    if METHODS[method].sampled and not at_least(risk, "high"):
        specifics = [number for number in uncertain if number not in may_differ]
        is_borne = max(2, len(specifics)) <= len(supported) or bool(set(key) & set(supported))
        left_out = [n for n in uncertain if n in may_differ or (is_borne and n not in key)]
    counted = [claim for claim in counted if claim.id not in left_out]
    # Fractions, because 0.8 - 0.1 is more than 0.7 in floating point.
    support, needed = (
        Fraction(len(supported), len(counted)) if counted else 1,
        Fraction(str(threshold(policy, risk))),
    )
    decision: Decision = "pass"
    prefix = f"{method.capitalize()}: " if cross_check else ""
    reasons = []

    def note(code: str, message: str, about: list[int]) -> None:
        # Ids are those of the first method's claims, which a cross-check need not share.
        reasons.append(
            Reason(code=code, message=prefix + message, claim_ids=[] if cross_check else about)
        )

    if support < needed:
        decision = "warn" if support >= needed - _WARN_MARGIN else "block"
        message = (
            f"{len(supported)} of {len(counted)} claims are supported; {risk} risk needs"
            f" {float(needed):.0%}."
        )
        note("low_support", message, [c.id for c in counted if c.verdict != "supported"])
    if left_out:
        message = f"Uncertain claims do not count at {risk} risk, as samples leave out true things."
        note("uncertain_left_out", message, left_out)
    if unconfirmed := [number for number in key if number not in supported]:
        note(
            "key_claim",
            "The samples do not confirm the final answer, or a name in the code.",
            unconfirmed,
        )
        decision = worst(decision, "warn")
    for verdict in ("contradicted", "unsupported", "failed"):
        if found := ids(claims, verdict):
            state = (
                "could not be checked"
                if verdict == "failed"
                else f"{'is' if len(found) == 1 else 'are'} {verdict}"
            )
            note(verdict, f"{len(found)} claim{'s' * (len(found) > 1)} {state}.", found)
            if verdict != "unsupported" or at_least(risk, "medium"):
                decision = worst(decision, "warn")
    blockers = ("contradicted",) if cross_check else ("contradicted", "unsupported", "failed")
    if decision == "block" and not ids(claims, *blockers):
        decision = "warn"
        note("doubt_only", "Nothing speaks clearly against the response, so it is not blocked.", [])
    return decision, reasons


def with_people(decision: Decision, risk: Risk) -> tuple[Decision, list[Reason]]:
    if (risk, decision) in {("high", "warn"), ("critical", "warn"), ("critical", "pass")}:
        return "review", [Reason(code="review", message=f"At {risk} risk, a person must see this.")]
    return decision, []
