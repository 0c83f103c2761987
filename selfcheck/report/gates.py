"""`--fail-on`: conditions under which a command exits with 1."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from selfcheck.core.errors import InputError
from selfcheck.core.result import DECISIONS
from selfcheck.report.figures import OF_A_LOOK, OF_A_ROW
from selfcheck.report.rows import Row

_COMPARISON = re.compile(r"\s*(\w+)\s*([<>])(=?)\s*(\d*\.?\d+)(%?)\s*")


@dataclass(frozen=True)
class Gate:
    text: str

    @classmethod
    def parse(cls, text: str, *, comparing: bool = False) -> "Gate":
        found = _COMPARISON.fullmatch(text)
        if found and found[1].endswith("_rate") and float(found[4]) > 1 and not found[5]:
            raise InputError(f"{text!r}: a rate is from 0 to 1. Write 0.1 or 10%.")
        if (
            text in DECISIONS[1:]
            or (found and found[1] in OF_A_LOOK | OF_A_ROW)
            or (comparing and text == "regression")
        ):
            return cls(text)
        raise InputError(
            f"{text!r} is not a gate. Give warn, review or block; regression (for compare); or a "
            f"bound such as 'flagged_rate>0.1' on one of {', '.join(OF_A_LOOK | OF_A_ROW)}."
        )

    def trips(self, rows: Sequence[Row], pair: dict[str, Any] | None = None) -> str | None:
        """Why the gate is shut. A figure that cannot be computed shuts it too."""
        if self.text == "regression":
            return _regression(pair or {})
        if (found := _COMPARISON.fullmatch(self.text)) is None:
            bad = DECISIONS[[str(d) for d in DECISIONS].index(self.text) :]
            count = sum(row.decision in bad for row in rows)
            return f"{count} of {len(rows)} are {self.text} or worse" if count else None
        name, sign, or_equal, number, percent = found.groups()
        if name in OF_A_ROW:
            values = [OF_A_ROW[name](row) for row in rows]
        else:
            values = [OF_A_LOOK[name](row.first) for row in rows if row.first]
        if not values:
            return f"{name} is unknown, as no row was checked"
        value = sum(values) / len(values)
        gap = round(value - float(number) / (100 if percent else 1), 9) * (1 if sign == ">" else -1)
        return f"{name} is {value:.3f}" if gap > 0 or (or_equal and gap == 0) else None


def _regression(pair: dict[str, Any]) -> str | None:
    if not pair["methods"]:
        return "no row was checked in both runs"
    if pair["differences"]["failed_rate"]["low"] > 0:
        return f"more rows of {pair['run']} failed"
    worse = [method for method, found in pair["methods"].items() if found["outcome"] == "worse"]
    return f"{pair['run']} is flagged more often by {worse[0]}" if worse else None
