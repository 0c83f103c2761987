"""Results as a pandas DataFrame."""

import os
from collections.abc import Iterable, Iterator
from typing import Any, Literal

from selfcheck.batch.runfile import read_run
from selfcheck.core.case import question
from selfcheck.core.database import StrPath
from selfcheck.core.errors import InputError
from selfcheck.core.result import CrossCheck, Result

_COLUMNS = {
    "response": """id prompt response status decision method hallucination_score support n_claims
        n_flagged flagged reasons error model calls cost is_hallucinated""".split(),
    "claim": """id method claim_id text start end verdict flagged hallucination_score error_type
        explanation evidence document_id""".split(),
}
_NUMBERS = ("hallucination_score", "support", "cost")


def to_frame(
    results: Iterable[Result] | Result | StrPath, by: Literal["response", "claim"] = "response"
) -> Any:
    """A row for each result, or for each claim of each method. A path is that of a run file."""
    if by not in _COLUMNS:
        raise InputError(f"by must be 'response' or 'claim', not {by!r}.")
    try:
        import pandas
    except ImportError:
        raise InputError("to_frame needs pandas. Install selfcheck[pandas].") from None
    if isinstance(results, str | os.PathLike):
        results = read_run(results)
    listed = [results] if isinstance(results, Result) else results
    if not isinstance(listed, Iterable):
        raise InputError("to_frame takes a list. Gather one with [r async for r in results].")
    own, rows, index = _COLUMNS[by], [], []
    for position, result in enumerate(listed):
        tags = {f"tag_{k}" if k in own else k: v for k, v in result.tags.items()}
        for row in [_response(result)] if by == "response" else _claims(result):
            rows.append(row | tags)
            index.append(position)
    columns = list(dict.fromkeys([*own, *(name for row in rows for name in row)]))
    frame = pandas.DataFrame(rows, index=index, columns=columns)
    return frame.astype({name: float for name in _NUMBERS if name in own})


def _response(result: Result) -> dict[str, Any]:
    return {name: getattr(result, name, None) for name in _COLUMNS["response"]} | {
        "prompt": question(result) or None,
        "n_claims": sum(claim.verdict != "skipped" for claim in result.claims),
        "n_flagged": len(result.flagged),
        "flagged": [claim.text for claim in result.flagged],
        "reasons": [reason.code for reason in result.reasons],
        "error": result.error and result.error.message,
        "model": result.provenance.model,
        "calls": result.usage.calls,
        "cost": result.usage.cost,
    }


def _claims(result: Result) -> Iterator[dict[str, Any]]:
    checks: list[Result | CrossCheck] = [result, *result.cross_checks]
    for check in checks:
        for claim in check.claims:
            best = claim.evidence[0] if claim.evidence else None
            yield {name: getattr(claim, name, None) for name in _COLUMNS["claim"]} | {
                "id": result.id,
                "method": check.method,
                "claim_id": claim.id,
                "evidence": best and best.text,
                "document_id": best and best.document_id,
                **{f"score_{scorer}": score for scorer, score in claim.scores.items()},
            }
