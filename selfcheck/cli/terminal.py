"""Printing. Users' text never acts as markup or as a control sequence."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import typer
from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.table import Table as Grid
from rich.text import Text

from selfcheck.core import progress
from selfcheck.core.result import Claim, Result
from selfcheck.report.controls import safe, safe_json
from selfcheck.report.faults import pieces
from selfcheck.report.tables import Table, money

_STYLES = {
    "supported": "green",
    "contradicted": "bold red",
    "unsupported": "red",
    "uncertain": "yellow",
    "skipped": "dim",
    "failed": "magenta",
    "pass": "bold green",
    "warn": "bold yellow",
    "review": "bold yellow",
    "block": "bold red",
}
_EVIDENCE = 3


def console(*, stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


def say(text: str, *, stderr: bool = False) -> None:
    console(stderr=stderr).print(safe(text), soft_wrap=True)


def json_text(value: Any, *, indent: int | None = None) -> str:
    """Escapes are used wherever the console could not show, or would obey, a character."""
    return safe_json(value, indent=indent, ascii_only=sys.stdout.encoding.lower() != "utf-8")


def show_tables(tables: Iterable[Table]) -> None:
    out = console()
    for table in tables:
        grid = Grid(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
        for number, heading in enumerate(table.header):
            is_figure = number and not table.is_text
            grid.add_column(
                Text(safe(heading)), justify="right" if is_figure else "left", overflow="fold"
            )
        for row in table.rows:
            grid.add_row(*(Text(safe(cell)) for cell in row))
        out.print(Text(f"\n{safe(table.title)}", "bold"))
        out.print(grid)


def show_result(result: Result, *, all_evidence: bool = False) -> None:
    show_claims(result.claims, all_evidence=all_evidence)
    if not result.claims and result.response:
        say(result.response)
    for check in result.cross_checks:
        console().print(Text(f"\nCross-check: {check.method}", "bold"))
        show_claims(check.claims, all_evidence=all_evidence)
    facts: list[str] = [result.method or "", result.status]
    if result.support is not None:
        facts[1:] = [
            f"support {result.support:.0%}",
            f"hallucination score {result.hallucination_score:.2f}",
        ]
    usage, out = result.usage, console()
    out.print(
        Text.assemble(
            "\n",
            (result.decision.upper(), _STYLES[result.decision]),
            "  " + ", ".join(filter(None, facts)),
        )
    )
    for reason in result.reasons:
        out.print(Padding(Text(safe(reason.message)), (0, 0, 0, 2), expand=False))
    out.print(Text(f"{usage.seconds:.1f} s, {usage.calls} LLM calls, {money(usage.cost)}", "dim"))


def show_claims(claims: Iterable[Claim], *, all_evidence: bool = False) -> None:
    grid = Grid.grid(padding=(0, 2))
    grid.add_column(no_wrap=True)
    grid.add_column(overflow="fold")
    for claim in claims:
        style = _STYLES[claim.verdict]
        words = pieces(claim)
        marked = ((safe(text), "underline" if is_fault else "") for text, is_fault in words)
        grid.add_row(Text(claim.verdict, style), Text.assemble(*marked, style=style))
        if faults := [f'"{text}"' for text, is_fault in words if is_fault]:  # without colour too
            grid.add_row("", Text(safe(f"at fault: {', '.join(faults)}"), style))
        if claim.verdict not in ("supported", "skipped"):
            kind = f"{claim.error_type}: " if claim.error_type else ""
            grid.add_row("", Text(f"-> {kind}{safe(claim.explanation)}", "italic"))
        for item in claim.evidence[: _EVIDENCE * (all_evidence or claim.flagged)]:
            where = item.document_id or f"{item.kind} {item.index + 1}"
            grid.add_row("", Text(safe(f"   {where}: {' '.join(item.text.split())}"), "dim"))
    if grid.row_count:
        console().print(grid)


@contextmanager
def activity() -> Iterator[None]:
    """A spinner on a terminal. Elsewhere, a line for each slow step."""
    errors = console(stderr=True)
    with errors.status("Starting") as status:

        def show(text: str) -> None:
            if errors.is_terminal:
                status.update(Text(safe(text)))
            elif text.startswith(("Loading", "Drawing")):
                say(text, stderr=True)

        token = progress.listener.set(show)
        try:
            yield
        finally:
            progress.listener.reset(token)


def leave(shut: Iterable[tuple[str, str | None]], *, incomplete: bool = False) -> None:
    """Exit with 1 if a gate is shut, else with 3 if something could not be checked."""
    tripped = [(gate, why) for gate, why in shut if why]
    for gate, why in tripped:
        say(f"Gate {gate!r} tripped: {why}.", stderr=True)
    raise typer.Exit(1 if tripped else 3 if incomplete else 0)
