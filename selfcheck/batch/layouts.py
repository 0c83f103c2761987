"""The published layouts of HaluEval and FEVER, as ordinary rows."""

from typing import Any

_HALUEVAL = {"knowledge": "context", "document": "context", "dialogue_history": "prompt"}
_FEVER = {"SUPPORTS": False, "REFUTES": True}


def expand(row: Any) -> list[Any]:
    """HaluEval holds a right and a wrong answer in one row, which makes two cases."""
    if not isinstance(row, dict):
        return [row]
    if {"claim", "id"} <= row.keys() and (
        "verifiable" in row or len(row) == 2 or "evidence" in row
    ):
        # FEVER's evidence is pointers into Wikipedia, not text.
        rest = {key: value for key, value in row.items() if key not in ("claim", "evidence")}
        return [
            rest | {"response": row["claim"], "is_hallucinated": _FEVER.get(str(row.get("label")))}
        ]
    kind = next((k for k in ("answer", "response", "summary") if f"hallucinated_{k}" in row), None)
    if kind is None and str(row.get("hallucination")).lower() not in ("yes", "no"):
        return [row]
    renamed = _HALUEVAL | {"hallucination": "is_hallucinated", "summary": "response"}
    shared = {
        renamed.get(k, k): v
        for k, v in row.items()
        if k not in (f"right_{kind}", f"hallucinated_{kind}")
    }
    if kind is None:
        return [shared]
    return [
        shared
        | {"response": row.get(f"{side}_{kind}"), "is_hallucinated": side != "right"}
        | ({"id": f"{row['id']}-{side}"} if "id" in row else {})
        for side in ("right", "hallucinated")
    ]
