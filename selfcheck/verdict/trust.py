"""How much of a response's support comes from documents that the caller trusts."""

from collections.abc import Mapping, Sequence

from selfcheck.core.case import Document
from selfcheck.core.result import Claim, Reason
from selfcheck.verdict.decision import counted


def trust(
    checks: Sequence[tuple[Sequence[Claim], Mapping[int, Document]]],
) -> tuple[float | None, list[Reason]]:
    """Each method's claims come with its documents. None if no document says either way."""
    total = len(counted(checks[0][0]))
    if not total or all(d.trusted is None for _, documents in checks for d in documents.values()):
        return None, []
    trusted, doubted = set(), set()
    for claims, documents in checks:
        for claim in counted(claims):
            marks = {
                documents[e.index].trusted if e.kind in ("context", "knowledge") else None
                for e in claim.evidence
                if e.stance == "supports" and claim.verdict == "supported"
            }
            trusted |= {claim.id} if marks == {True} else set()
            doubted |= {claim.id} if False in marks else set()
    message = "The support for these claims comes from a document that is not trusted."
    reason = Reason(code="untrusted_source", message=message, claim_ids=sorted(doubted - trusted))
    return min(1, len(trusted) / total), [reason] * bool(reason.claim_ids)
