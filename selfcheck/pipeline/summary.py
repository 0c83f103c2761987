"""From the methods' assessments to a Result's status, decision and reasons."""

from collections.abc import Sequence
from typing import Any

from selfcheck.core.case import Case
from selfcheck.core.errors import SelfCheckError
from selfcheck.core.result import CrossCheck, Decision, Reason
from selfcheck.pipeline.assess import Assessment
from selfcheck.pipeline.claims import leaves_out
from selfcheck.pipeline.decision import decide, with_people, worst
from selfcheck.pipeline.diagnosis import diagnose
from selfcheck.pipeline.methods import METHODS
from selfcheck.policy import Policy, at_least

# These say that something went unchecked.
_NEVER_PASS = ("not_sampling", "partly_checked")
_ROLES = {
    "advice": "Samples need not repeat advice or general remarks, only not dispute them.",
    "final_answer": "The response stands or falls with its final answer and the names in its code.",
}


def summarise(
    case: Case, assessments: Sequence[Assessment], policy: Policy, notes: list[Reason]
) -> dict[str, Any]:
    first = assessments[0]
    if first.outcomes and all(outcome.verdict == "failed" for outcome in first.outcomes.values()):
        cause = next(iter(first.outcomes.values())).explanation
        raise SelfCheckError(f"No claim could be checked: {cause}.", code="unchecked")
    claims = {assessment.method: assessment.claims() for assessment in assessments}
    decision: Decision = "pass" if first.outcomes else "warn"
    reasons = [] if first.outcomes else [_abstention(first)]
    for assessment in assessments:
        if assessment.outcomes:
            method = assessment.method
            outcomes, is_sampled = assessment.outcomes, METHODS[method].sampled
            loose = [n for n, outcome in outcomes.items() if outcome.may_differ]
            key = [
                n
                for n in outcomes
                if is_sampled and n not in loose and assessment.units[n].kind in ("answer", "code")
            ]
            own, why = decide(
                claims[method],
                method,
                case.risk,
                policy,
                cross_check=assessment is not first,
                may_differ=loose,
                key=key,
            )
            if assessment is first:  # these let a stored result be decided again under another band
                why += [
                    Reason(code=code, message=_ROLES[code], claim_ids=ids)
                    for code, ids in (("advice", loose), ("final_answer", key))
                    if ids
                ]
            decision, reasons = worst(decision, own), reasons + why
        faults = [number for number, outcome in assessment.outcomes.items() if outcome.number_fault]
        if (
            faults
            and METHODS[assessment.method].binding
            and at_least(case.risk, "high")
            and policy.numbers != "flag"
        ):
            message = f"At {case.risk} risk, a number that the context does not bear blocks."
            reasons.append(
                Reason(
                    code="number", message=message, claim_ids=faults if assessment is first else []
                )
            )
            decision = "block"
    if "faithfulness" in claims and "factuality" in claims:
        reasons += diagnose(claims["faithfulness"], claims["factuality"])
    trusted_support, untrusted = _trust(assessments)
    reasons += untrusted + notes
    if case.sentences and leaves_out(first.response, first.units):
        reasons.append(
            Reason(code="partly_checked", message="`sentences` leaves out part of the response.")
        )
    if any(reason.code in _NEVER_PASS for reason in reasons):
        decision = worst(decision, "warn")
    decision, people = with_people(decision, case.risk)
    return {
        "status": "checked" if first.outcomes else "abstained",
        "hallucination_score": first.score,
        "support": first.support,
        "trusted_support": trusted_support,
        "claims": claims[first.method],
        "cross_checks": [
            CrossCheck(
                method=a.method,
                hallucination_score=a.score,
                support=a.support,
                claims=claims[a.method],
            )
            for a in assessments[1:]
        ],
        "decision": decision,
        "reasons": people + reasons,
    }


def _abstention(assessment: Assessment) -> Reason:
    kinds = {unit.kind for unit in assessment.units}
    if kinds & {"refusal", "absence"} and not kinds & {"code", "heading"}:
        return Reason(
            code="refusal", message="The response is a refusal, so there is nothing to check."
        )
    return Reason(
        code="nothing_to_check", message="The response states nothing that can be checked."
    )


def _trust(assessments: Sequence[Assessment]) -> tuple[float | None, list[Reason]]:
    first = assessments[0]
    alike = [a for a in assessments if a.units == first.units and a.corpus]
    marked = any(
        d.trusted is not None for a in alike if a.corpus for d in a.corpus.documents.values()
    )
    if not marked or not first.outcomes:
        return None, []
    marks = [assessment.trust() for assessment in alike]
    trusted = {number for mark in marks for number, said in mark.items() if said}
    doubted = {number for mark in marks for number, said in mark.items() if said is False} - trusted
    message = "The support for these claims comes from a document that is not trusted."
    reasons = [Reason(code="untrusted_source", message=message, claim_ids=sorted(doubted))]
    return len(trusted) / len(first.outcomes), reasons if doubted else []
