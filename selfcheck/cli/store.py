"""`selfcheck review`, `export`, `monitor` and `prune`."""

import re
from datetime import timedelta
from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from selfcheck import InputError, Store
from selfcheck.cli import terminal
from selfcheck.cli.options import AsJson, option
from selfcheck.core.case import question
from selfcheck.core.errors import one_line
from selfcheck.core.output import replacing
from selfcheck.core.result import DECISIONS
from selfcheck.report.controls import safe_json
from selfcheck.report.tables import Table
from selfcheck.store.monitor import monitor as figures_of

StorePath = Annotated[
    Path,
    option("The store's file.", "--store", envvar="SELFCHECK_STORE", exists=True, dir_okay=False),
]
CallId = Annotated[str, typer.Argument(metavar="ID", help="As `review list` shows it.")]
Note = Annotated[str, option("Why.")]

review = typer.Typer(no_args_is_help=True, help="Work through what waits for a person.")


def _duration(text: str) -> timedelta:
    if (found := re.fullmatch(r"(\d{1,5}(?:\.\d+)?)([smhd])", text)) is None:
        raise InputError(f"{text!r} is not a duration. Write it like 90m, 24h or 7d.")
    return timedelta(seconds=float(found[1]) * {"s": 1, "m": 60, "h": 3600, "d": 86400}[found[2]])


@review.command("list")
def waiting(
    store: StorePath,
    limit: Annotated[int, option("The most to show.", min=1)] = 50,
    as_json: AsJson = False,
) -> None:
    """List what waits, oldest first."""
    results = list(islice(Store(store).waiting(), limit))
    if as_json:
        print(terminal.json_text([result.model_dump(mode="json") for result in results]))
    elif results:
        rows = [
            [
                r.provenance.call_id[:10],
                r.risk,
                len(r.flagged),
                one_line(r.response or "(empty)", 60),
            ]
            for r in results
        ]
        terminal.show_tables(
            [Table("Waiting for a person", ["id", "risk", "flagged", "response"], rows)]
        )
    else:
        terminal.say("Nothing is waiting.")


@review.command()
def show(call_id: CallId, store: StorePath, as_json: AsJson = False) -> None:
    """Show one response with its evidence."""
    result = Store(store).get(call_id)
    if as_json:
        print(terminal.json_text(result.model_dump(mode="json")))
    else:
        terminal.say(f"{question(result)}\n")
        terminal.show_result(result, all_evidence=True)


@review.command()
def approve(call_id: CallId, store: StorePath, note: Note = "") -> None:
    """Label a response as sound."""
    Store(store).approve(call_id, note)
    terminal.say(f"Approved {call_id}.")


@review.command()
def reject(call_id: CallId, store: StorePath, note: Note = "") -> None:
    """Label a response as hallucinated."""
    Store(store).reject(call_id, note)
    terminal.say(f"Rejected {call_id}.")


def export(
    store: StorePath,
    kind: Annotated[
        str, typer.Argument(help="archive (a batch input) or pairs (for DPO).")
    ] = "archive",
    output: Annotated[
        Path | None, option("A JSON Lines file. By default, stdout.", "--output", "-o")
    ] = None,
) -> None:
    """Write the stopped responses, or preference pairs from the guard's rewrites."""
    if kind not in ("archive", "pairs"):
        raise InputError(f"{kind!r} cannot be exported. Choose archive or pairs.")
    if output and output.resolve() == store.resolve():
        raise InputError("The output is the store. Write to another file.")
    rows = Store(store).archive() if kind == "archive" else Store(store).preference_pairs()
    if output is None:
        for row in rows:
            print(terminal.json_text(row))
        return
    with replacing(output) as file:
        count = sum(file.write(safe_json(row) + "\n") > 0 for row in rows)
    terminal.say(f"Wrote {count:,} row{'s' * (count != 1)} to {output}", stderr=True)


def monitor(
    store: StorePath,
    window: Annotated[str, option("How far back to look.")] = "24h",
    threshold: Annotated[float, option("Alert below this mean faithfulness.", min=0, max=1)] = 0.90,
    min_count: Annotated[
        int, option("The fewest checks of a template that can raise an alert.", min=1)
    ] = 10,
    as_json: AsJson = False,
) -> None:
    """Show recent figures, and exit with 1 on an alert."""
    found = figures_of(Store(store), _duration(window), threshold, min_count)
    if as_json:
        print(terminal.json_text(found, indent=2))
    else:
        by_method: dict[str, list[list[object]]] = {}
        for g in found["groups"]:
            name = "all" if g["by"] == "method" else f"{g['by']}={g['value']}"
            rates = [
                "–" if g[key] is None else f"{g[key]:.0%}"
                for key in ("mean_support", "flagged_rate")
            ]
            if g["value"] is not None or g["by"] == "method":
                decisions = "/".join(str(n) for n in g["decisions"].values())
                by_method.setdefault(g["method"], []).append(
                    [name, g["checked"], g["abstained"], g["failed"], *rates, decisions]
                )
        header = ["", "checked", "abstained", "failed", "support", "flagged", "/ ".join(DECISIONS)]
        terminal.show_tables(
            Table(f"{method}, last {window}", header, rows) for method, rows in by_method.items()
        )
        lines = [
            f"ALERT {a['prompt_template'] or '(no template)'}, {a['method']}: {a['message']}"
            for a in found["alerts"]
        ]
        terminal.say(
            "\n".join(lines) or ("No alert." if by_method else f"No checks in the last {window}.")
        )
    raise typer.Exit(1 if found["alerts"] else 0)


def prune(store: StorePath, older_than: Annotated[str, option("Such as 30d.")]) -> None:
    """Delete old checks. Text that waits for a person or has a label stays."""
    terminal.say(f"Deleted {Store(store).prune(_duration(older_than)):,} checks.")
