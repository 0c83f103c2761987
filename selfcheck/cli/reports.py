"""`selfcheck report`, `compare` and `calibrate`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from selfcheck import InputError, Store
from selfcheck.batch import read_run
from selfcheck.cli import terminal
from selfcheck.cli.options import AsJson, FailOn, gates, option
from selfcheck.core.case import question
from selfcheck.report import pages, tables
from selfcheck.report.figures import BINS, summary
from selfcheck.report.rows import rows_of
from selfcheck.report.spreadsheet import write_csv

_TERMINAL_EXAMPLES = 2


def _kind(output: Path | None, suffixes: Sequence[str], inputs: Sequence[Path]) -> str:
    if output and output.suffix.lower() not in suffixes:
        raise InputError(f"Cannot tell what to write to {output}. Name it {' or '.join(suffixes)}.")
    if output and output.resolve() in (path.resolve() for path in inputs):
        raise InputError(f"{output} is an input. Write to another file.")
    return output.suffix.lower() if output else ""


def _write(output: Path, text: str) -> None:
    output.write_text(text, encoding="utf-8")
    terminal.say(f"Wrote {output}", stderr=True)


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
    wanted, kind = gates(fail_on), _kind(output, (".html", ".csv", ".json"), [run])
    rows = rows_of(read_run(run))
    figures = summary(rows)
    if as_json:
        print(terminal.json_text(figures, indent=2))
    else:
        terminal.say(tables.headline(figures))
        terminal.show_tables(tables.of_summary(figures))
    if output and kind == ".csv":
        with output.open("w", encoding="utf-8-sig", newline="") as file:  # Excel needs the BOM
            write_csv(lambda: read_run(run), file)
    elif output:
        _write(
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

    wanted, kind = gates(fail_on, comparing=True), _kind(output, (".html", ".json"), runs)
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
        _write(
            output,
            pages.comparison_page(comparison, examples)
            if kind == ".html"
            else terminal.json_text(comparison, indent=2),
        )
    terminal.leave(
        (g.text, g.trips(rows[pair["run"]], pair)) for pair in comparison["pairs"] for g in wanted
    )


def calibrate(
    run: Annotated[
        Path | None,
        typer.Argument(metavar="RUN.jsonl", help="A run whose rows have is_hallucinated."),
    ] = None,
    store: Annotated[
        Path | None, option("Use the labels given with `selfcheck review`.", exists=True)
    ] = None,
    output: Annotated[
        Path | None, option("Write the policy here.", "--output", "-o", metavar="POLICY.toml")
    ] = None,
    plot: Annotated[
        Path | None, option("Write a page with both distributions.", metavar="PAGE.html")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Choose the threshold for flagging claims, from labelled responses."""
    from selfcheck.report import calibration

    inputs = [path for path in (run, store) if path]
    if not inputs:
        raise InputError("Give a run file, or --store PATH.")
    _kind(output, (".toml",), inputs)
    _kind(plot, (".html",), inputs)
    sources = ([read_run(run)] if run else []) + ([Store(store).labelled()] if store else [])
    found = calibration.calibrate(result for source in sources for result in source)
    for warning in found["warnings"]:
        terminal.say(f"Warning: {warning}", stderr=True)
    if as_json:
        print(terminal.json_text(found, indent=2))
    for method, fit in found["methods"].items() if not as_json else ():
        terminal.say(tables.fit_line(method, fit))
        top = max(*fit["sound"], *fit["hallucinated"])
        bars = [
            [f"{n} {'#' * round(24 * n / top):<24}" for n in fit[side]]
            for side in ("sound", "hallucinated")
        ]
        rows = [[f"{i / BINS:.1f}", *each] for i, each in enumerate(zip(*bars, strict=True))]
        terminal.show_tables(
            [
                tables.Table(
                    "The score of each response's worst claim",
                    ["from", "sound", "hallucinated"],
                    rows,
                )
            ]
        )
    if output:
        _write(
            output,
            calibration.policy_file(
                found, output.read_text("utf-8-sig") if output.exists() else ""
            ),
        )
    elif not as_json:
        terminal.say(f"\n{calibration.policy_file(found)}")
    if plot:
        _write(plot, pages.calibration_page(found))
