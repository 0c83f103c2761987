"""From one method's verdicts to a decision, with its reasons."""

from collections.abc import Iterator, Sequence
from fractions import Fraction

from selfcheck.core.case import Method, Risk
from selfcheck.core.result import DECISIONS, Basis, Claim, Decision, Reason
from selfcheck.policy import Policy, at_least, threshold

SURE = 0.75
"""Below this score, a claim that is merely unsupported blocks nothing."""
_WARN_MARGIN = Fraction(1, 10)

_Rule = tuple[Decision, str, str, list[int]]


def worst(*decisions: Decision) -> Decision:
    return max(decisions, key=DECISIONS.index)


def holds(claim: Claim, fact: str) -> bool:
    return claim.basis is not None and fact in claim.basis.facts


def kind(claim: Claim) -> str:
    return claim.basis.kind if claim.basis else "claim"


def counted(claims: Sequence[Claim]) -> list[Claim]:
    """Saying only, and rightly, that the documents are silent is a refusal."""
    found = [claim for claim in claims if claim.verdict != "skipped"]
    declines = all(kind(c) == "absence" and c.verdict in ("supported", "uncertain") for c in found)
    return [] if declines else found


def is_wrong_number(claim: Claim) -> bool:
    return holds(claim, "unverified_value") or (claim.flagged and holds(claim, "number"))


def decide(
    claims: Sequence[Claim],
    method: Method,
    risk: Risk,
    policy: Policy,
    *,
    cross_check: bool = False,
) -> tuple[Decision, list[Reason]]:
    """The decision of one method, before people are brought in."""
    claims = [claim for claim in claims if claim.verdict != "skipped"]
    whole = (
        _reference(claims)
        if method == "reference"
        else _support(claims, method, risk, policy, cross_check)
    )
    rules = [*whole, *_single_claims(claims, method, risk, policy, cross_check)]
    prefix = f"{method.capitalize()}: " * cross_check
    # Ids are those of the first method's claims, which a cross-check need not share.
    reasons = [
        Reason(code=code, message=prefix + message, claim_ids=[] if cross_check else about)
        for _, code, message, about in rules
    ]
    return worst("pass", *(decision for decision, *_ in rules)), reasons


def _ids(claims: Sequence[Claim], verdict: str) -> list[int]:
    return [claim.id for claim in claims if claim.verdict == verdict]


def _reference(claims: Sequence[Claim]) -> Iterator[_Rule]:
    if not _ids(claims, "supported"):
        decision: Decision = "block" if any(claim.flagged for claim in claims) else "warn"
        yield decision, "not_given", "The response does not give the reference answer.", []


def _support(
    claims: Sequence[Claim], method: Method, risk: Risk, policy: Policy, cross_check: bool
) -> Iterator[_Rule]:
    supported, left_out, is_sampled = _ids(claims, "supported"), [], method == "consistency"
    loose = [claim.id for claim in claims if holds(claim, "may_differ")]
    # The response stands or falls with its final answer, and the names in its code.
    key = [
        c.id for c in claims if is_sampled and kind(c) in ("answer", "code") and c.id not in loose
    ]
    if is_sampled and not at_least(risk, "high"):
        uncertain = _ids(claims, "uncertain")
        unheard = (c for c in claims if is_only_unheard(c.basis, c.hallucination_score, policy))
        loose += [c.id for c in unheard if (supported or kind(c) == "general") and c.id not in key]
        specifics = [number for number in uncertain if number not in loose]
        is_borne = max(2, len(specifics)) <= len(supported) or bool(set(key) & set(supported))
        left_out = [n for n in uncertain if n in loose or (is_borne and n not in key)]
    rest = [claim for claim in claims if claim.id not in left_out]
    # Fractions, because 0.8 - 0.1 is more than 0.7 in floating point.
    support = Fraction(len(supported), len(rest)) if rest else 1
    if support < (needed := Fraction(str(threshold(policy, risk)))):
        is_low = support < needed - _WARN_MARGIN
        is_clear = any(
            _speaks_against(claim, is_silence_usual=is_sampled or cross_check) for claim in rest
        )
        message = f"{len(supported)} of {len(rest)} claims are supported"
        message += f"; {risk} risk needs {float(needed):.0%}."
        doubted = [claim.id for claim in rest if claim.verdict != "supported"]
        yield "block" if is_low and is_clear else "warn", "low_support", message, doubted
        if is_low and not is_clear:
            yield (
                "warn",
                "doubt_only",
                "Nothing speaks clearly against the response, so it is not blocked.",
                [],
            )
    if left_out:
        message = f"Uncertain claims do not count at {risk} risk, as samples leave out true things."
        yield "pass", "uncertain_left_out", message, left_out
    if unconfirmed := [number for number in key if number not in supported]:
        message = "The samples do not confirm the final answer, or a name in the code."
        yield "warn", "key_claim", message, unconfirmed


def is_only_unheard(basis: Basis | None, score: float | None, policy: Policy) -> bool:
    """No sample confirms it, and it stands at the foot of the band for that reason alone."""
    if basis is None or "unconfirmed" not in basis.facts:
        return False
    return score == round(policy.uncertain_band.get("consistency", basis.band)[0], 4)


def _speaks_against(claim: Claim, *, is_silence_usual: bool) -> bool:
    if claim.verdict != "unsupported":
        return claim.verdict in ("contradicted", "failed")
    is_disputed = any(holds(claim, fact) for fact in ("rejected", "disputed", "uncalled"))
    return (claim.hallucination_score or 1) >= SURE and (is_disputed or not is_silence_usual)


def _single_claims(
    claims: Sequence[Claim], method: Method, risk: Risk, policy: Policy, cross_check: bool
) -> Iterator[_Rule]:
    """What one claim does, however long the response."""
    is_strict = at_least(risk, "medium")
    effects: dict[str, Decision] = {
        "contradicted": "block" if is_strict else "warn",
        "unsupported": "warn" if is_strict else "pass",
        "failed": "warn",
    }
    for verdict, decision in effects.items():
        if found := _ids(claims, verdict):
            state = (
                "could not be checked"
                if verdict == "failed"
                else f"{'are' if found[1:] else 'is'} {verdict}"
            )
            yield decision, verdict, f"{len(found)} claim{'s' * (len(found) > 1)} {state}.", found
    is_binding = method == "faithfulness" and at_least(risk, "high") and policy.numbers != "flag"
    if is_binding and (faults := [claim.id for claim in claims if is_wrong_number(claim)]):
        yield (
            "block",
            "number",
            f"At {risk} risk, a number that the context does not bear blocks.",
            faults,
        )
    unverified = [
        c.id
        for c in claims
        if not c.flagged and (holds(c, "unverified_value") or holds(c, "misquoted"))
    ]
    if unverified and not cross_check:
        yield (
            "warn",
            "unverified",
            "A value or a quote could not be found in the evidence.",
            unverified,
        )


def with_people(decision: Decision, risk: Risk) -> tuple[Decision, list[Reason]]:
    if (risk, decision) in {("high", "warn"), ("critical", "warn"), ("critical", "pass")}:
        return "review", [Reason(code="review", message=f"At {risk} risk, a person must see this.")]
    return decision, []
