"""`selfcheck report` and `compare`."""

from pathlib import Path
from typing import Annotated

import typer

from selfcheck import InputError
from selfcheck.batch import read_run
from selfcheck.cli import outputs, terminal
from selfcheck.cli.options import AsJson, FailOn, gates, option
from selfcheck.core.case import question
from selfcheck.core.output import replacing
from selfcheck.report import pages, tables
from selfcheck.report.figures import summary
from selfcheck.report.rows import rows_of
from selfcheck.report.spreadsheet import write_csv

_TERMINAL_EXAMPLES = 2


def report(
    run: Annotated[Path, typer.Argument(metavar="RUN.jsonl")],
    output: Annotated[
        Path | None,
        option("A page (.html), every row (.csv) or the figures (.json).", "--output", "-o"),
    ] = None,
    fail_on: FailOn = None,
    as_json: AsJson = False,
) -> None:
    """Sum up a run."""
    wanted, kind = gates(fail_on), outputs.kind_of(output, (".html", ".csv", ".json"), [run])
    rows = rows_of(read_run(run))
    figures = summary(rows)
    if as_json:
        print(terminal.json_text(figures, indent=2))
    else:
        warnings = (f"Warning: {warning}" for warning in figures["warnings"])
        terminal.say("\n".join([tables.headline(figures), *warnings]))
        terminal.show_tables([*tables.of_summary(figures), *tables.of_worst(figures)])
    if output and kind == ".csv":
        with replacing(output, "utf-8-sig") as file:  # Excel needs the BOM
            write_csv(lambda: read_run(run), file)
    elif output:
        outputs.write(
            output,
            pages.report_page(run.stem, figures, read_run(run))
            if kind == ".html"
            else terminal.json_text(figures, indent=2),
        )
    terminal.leave((gate.text, gate.trips(rows)) for gate in wanted)


def compare(
    runs: Annotated[
        list[Path],
        typer.Argument(metavar="A.jsonl B.jsonl...", help="Each is compared with the first."),
    ],
    output: Annotated[
        Path | None, option("A page (.html) or the figures (.json).", "--output", "-o")
    ] = None,
    fail_on: Annotated[
        list[str] | None,
        option(
            "regression, or any gate of batch. They apply to the runs after the first.",
            metavar="GATE",
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Which model, prompt or checkpoint makes up less?"""
    from selfcheck.report.compare import compare as paired

    wanted, kind = gates(fail_on, comparing=True), outputs.kind_of(output, (".html", ".json"), runs)
    if len(runs) < 2:
        raise InputError("Give two or more run files.")
    distinct = len({path.stem for path in runs}) == len(runs)
    named = {path.stem if distinct else f"{n}: {path}": path for n, path in enumerate(runs, 1)}
    rows = {name: rows_of(read_run(path)) for name, path in named.items()}
    comparison = paired(rows)
    examples = pages.examples(comparison, {name: read_run(path) for name, path in named.items()})
    if as_json:
        print(terminal.json_text(comparison, indent=2))
    else:
        for pair in comparison["pairs"]:
            terminal.say(
                "\n".join([*tables.verdicts(pair), *(f"Warning: {w}" for w in pair["warnings"])])
            )
            terminal.show_tables([tables.of_pair(pair, comparison["runs"])])
        for example in examples[:_TERMINAL_EXAMPLES]:
            for name, result in example.items():
                terminal.say(f"\n{name}, row {result.id}: {question(result)[:200]}")
                terminal.show_claims(result.flagged or result.claims[:2])
        terminal.say("\n".join(["", *comparison["notes"]]))
    if output:
        outputs.write(
            output,
            pages.comparison_page(comparison, examples)
            if kind == ".html"
            else terminal.json_text(comparison, indent=2),
        )
    terminal.leave(
        (g.text, g.trips(rows[pair["run"]], pair)) for pair in comparison["pairs"] for g in wanted
    )
