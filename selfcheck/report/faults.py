"""The words at fault in a claim."""

from itertools import groupby

from selfcheck.core.result import Claim


def pieces(claim: Claim) -> list[tuple[str, bool]]:
    """Its text in pieces, and whether each is at fault. None stands out if all of it is."""
    at_fault = {at for span in claim.spans for at in range(span.start, span.end)}
    runs = groupby(enumerate(claim.text, claim.start), lambda character: character[0] in at_fault)
    found = [("".join(character for _, character in run), is_fault) for is_fault, run in runs]
    return found if len(found) > 1 else [(claim.text, False)]
