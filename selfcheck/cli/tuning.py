"""`selfcheck label` and `calibrate`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from selfcheck import InputError, Policy, Store
from selfcheck.batch import read_run
from selfcheck.cli import outputs, terminal
from selfcheck.cli.options import AsJson, option
from selfcheck.core.output import replacing
from selfcheck.report import labelling, pages, tables

Sheets = Annotated[
    list[Path] | None,
    option("A sheet from `selfcheck label`, filled in. Repeat for several.", metavar="SHEET.csv"),
]
Encoding = Annotated[str, option("Of the sheets, such as gbk or cp1252.")]


def label(
    run: Annotated[Path, typer.Argument(metavar="RUN.jsonl")],
    output: Annotated[Path, option("The new sheet.", "--output", "-o", metavar="SHEET.csv")],
    count: Annotated[int, option("Rows to label.", min=1)] = 120,
    random: Annotated[
        float, option("The share picked at random. The rest are close calls.", min=0, max=1)
    ] = 0.65,
    labels: Sheets = None,
    encoding: Encoding = "utf-8-sig",
) -> None:
    """Write a sheet of the rows that are most worth labelling."""
    outputs.kind_of(output, (".csv",), [run])
    if output.exists():
        raise InputError(f"{output} exists, and may hold labels. Write to another file.")
    rows = labelling.by_key(read_run(run))
    picks = labelling.pick(rows, labelling.read_sheets(labels or [], rows, encoding), count, random)
    if not picks:
        raise InputError(f"No row of {run} is left to label.")
    with replacing(output, "utf-8-sig") as file:
        labelling.write_sheet(rows, picks, file)
    terminal.say(
        f"Wrote {len(picks):,} rows to {output}, {sum(p.is_random for p in picks.values()):,} of"
        " them picked at random. Put true or false under is_hallucinated, and give the sheet to"
        " calibrate with --labels.",
        stderr=True,
    )


def calibrate(
    run: Annotated[
        Path | None,
        typer.Argument(metavar="RUN.jsonl", help="A run whose rows have is_hallucinated."),
    ] = None,
    labels: Sheets = None,
    store: Annotated[
        Path | None, option("Use the labels given with `selfcheck review`.", exists=True)
    ] = None,
    max_false_alarm: Annotated[
        float | None, option("The most sound responses that may fail to pass.", metavar="RATE")
    ] = None,
    max_false_pass: Annotated[
        float | None, option("The most hallucinated responses that may pass.", metavar="RATE")
    ] = None,
    confidence: Annotated[float, option("That the rate is kept on new data.")] = 0.95,
    output: Annotated[
        Path | None, option("Write the policy here.", "--output", "-o", metavar="POLICY.toml")
    ] = None,
    plot: Annotated[
        Path | None, option("Write a page with the trade-off.", metavar="PAGE.html")
    ] = None,
    encoding: Encoding = "utf-8-sig",
    as_json: AsJson = False,
) -> None:
    """Tune a policy to labelled responses."""
    from selfcheck.report import calibration
    from selfcheck.report.promise import Promise

    inputs = [path for path in (run, store) if path]
    if not inputs:
        raise InputError("Give a run file, or --store PATH.")
    outputs.kind_of(output, (".toml",), inputs)
    outputs.kind_of(plot, (".html",), inputs)
    if max_false_alarm is not None and max_false_pass is not None:
        raise InputError("Give --max-false-alarm or --max-false-pass. One is the other's price.")
    promise = None
    if max_false_alarm is not None:
        promise = Promise("false_alarm", max_false_alarm, confidence)
    elif max_false_pass is not None:
        promise = Promise("false_pass", max_false_pass, confidence)
    base, existing = None, ""
    if output and output.exists():
        base, existing = Policy.load(output), output.read_text("utf-8-sig")
    rows = labelling.by_key(read_run(run) if run else ())
    picks = labelling.read_sheets(labels or [], rows, encoding)
    random, chosen = labelling.with_labels(rows, picks)
    chosen += Store(store).labelled() if store else ()
    found = calibration.calibrate(random, chosen, promise=promise, base=base)
    if blank := sum(pick.is_random and pick.label is None for pick in picks.values()):
        found["warnings"].append(
            f"{blank:,} random rows have no label. If they are the hard ones, the rates flatter."
        )
    for warning in found["warnings"]:
        terminal.say(f"Warning: {warning}", stderr=True)
    if as_json:
        print(terminal.json_text(found, indent=2))
    else:
        _show(found)
    if output:
        outputs.write(output, calibration.policy_file(found, existing))
    elif not as_json:
        terminal.say(f"\n{calibration.policy_file(found)}")
    if plot:
        outputs.write(plot, pages.calibration_page(found))


def _show(found: dict[str, Any]) -> None:
    for method, fit in found["methods"].items():
        terminal.say(tables.fit_line(method, fit))
        terminal.show_tables([tables.of_scores(fit)])
    terminal.show_tables([tables.before_and_after(found)])
    if found["promise"]:
        terminal.say(f"\n{tables.promise_line(found['promise'])}")
