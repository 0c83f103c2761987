"""With faithfulness and factuality side by side: did retrieval go wrong, or generation?"""

from collections.abc import Sequence

from selfcheck.core.result import Claim, Reason

DIAGNOSES = {
    "unfaithful": (
        "Not in the context, and not borne out by the knowledge base: the fault is in generation."
    ),
    "faithful_but_false": (
        "Faithful but false: the context says so and the knowledge base says otherwise, so the"
        " fault is in retrieval or the source."
    ),
    "true_but_not_from_context": "True by the knowledge base, but not from the context.",
}


def diagnose(faithfulness: Sequence[Claim], factuality: Sequence[Claim]) -> list[Reason]:
    found: dict[str, list[int]] = {}
    for copied, true in zip(faithfulness, factuality, strict=True):
        if copied.flagged:
            code = "true_but_not_from_context" if true.verdict == "supported" else "unfaithful"
        elif copied.verdict == "supported" and true.verdict == "contradicted":
            code = "faithful_but_false"
        else:
            continue
        found.setdefault(code, []).append(copied.id)
    return [
        Reason(code=code, message=DIAGNOSES[code], claim_ids=ids) for code, ids in found.items()
    ]
