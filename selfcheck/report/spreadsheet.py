"""A run as CSV, one line a result."""

import csv
from collections.abc import Callable, Iterable
from typing import TextIO

from selfcheck.core.case import question
from selfcheck.core.result import Result
from selfcheck.report.controls import safe
from selfcheck.report.rows import checks_of, why_stopped


def inert(value: object) -> object:
    """A spreadsheet runs a cell that starts like a formula."""
    if not isinstance(value, str):
        return value
    runs = value.lstrip().startswith(tuple("=+-@＝＋－＠")) or value.startswith(("\t", "\r"))
    return "'" * runs + safe(value)


def write_csv(results: Callable[[], Iterable[Result]], file: TextIO) -> None:
    methods: dict[str | None, None] = {}
    tags: dict[str, None] = {}
    for result in results():
        methods |= dict.fromkeys(check.method for check in checks_of(result))
        tags |= dict.fromkeys(result.tags)
    figures = ("hallucination_score", "support", "claims", "flagged")
    header = ["id", "status", "decision", *(f"{m}_{f}" for m in methods for f in figures)]
    header += ["prompt", "response", "flagged_claims", "error", "cost", "reason", "is_hallucinated"]
    writer = csv.writer(file)
    writer.writerow(map(inert, [*header, *(f"tag_{t}" if t in header else t for t in tags)]))
    for result in results():
        found: dict[str | None, list[object]] = {
            c.method: [
                c.hallucination_score,
                c.support,
                sum(x.verdict != "skipped" for x in c.claims),
                sum(x.flagged for x in c.claims),
            ]
            for c in checks_of(result)
        }
        row: list[object] = [result.id, result.status, result.decision]
        row += [cell for method in methods for cell in found.get(method, [None] * len(figures))]
        row += [
            question(result),
            result.response,
            "\n".join(claim.text for claim in result.flagged),
        ]
        row += [
            result.error and result.error.message,
            result.usage.cost,
            why_stopped(result),
            result.is_hallucinated,
            *map(result.tags.get, tags),
        ]
        writer.writerow(map(inert, row))
