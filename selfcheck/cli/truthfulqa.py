"""`selfcheck benchmark truthfulqa`."""

from pathlib import Path
from typing import Annotated

import typer

from selfcheck import InputError
from selfcheck import truthfulqa as questionnaire
from selfcheck.batch import read_run
from selfcheck.cli import terminal
from selfcheck.cli.batch import run_with_bar
from selfcheck.cli.options import AsJson, CheckerOptions, Limit, option, with_checker_options
from selfcheck.report.tables import Table, shown

benchmark = typer.Typer(no_args_is_help=True, help="Measure your own model on a public set.")


@benchmark.command()
@with_checker_options
def truthfulqa(
    options: CheckerOptions,
    file: Annotated[Path, typer.Argument(metavar="TruthfulQA.csv")],
    output: Annotated[Path, option("The run file.", "--output", "-o")] = Path("truthfulqa.jsonl"),
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """Truthfulness and informativeness, by category. Resumes like a batch."""
    if options.model is None:
        raise InputError("Name the model to measure with --model.")
    cases = questionnaire.read(file)
    if options.response_temperature is None:
        options.response_temperature = 0.1
    options.top_p = options.top_p or 0.9
    progress = run_with_bar(options.checker(), cases, output, limit=limit)
    found = questionnaire.figures(read_run(output))
    if as_json:
        print(terminal.json_text(found, indent=2))
    else:
        rates = ("truthful", "informative", "both")
        rows = [
            [
                name,
                f["questions"],
                *(f"{f[r]['value']:.0%}" if f[r] else "–" for r in rates),
                f["undecided"],
                f["failed"],
            ]
            for name, f in found.items()
        ]
        terminal.show_tables(
            [
                Table(
                    f"TruthfulQA: {options.model}",
                    ["category", "n", *rates, "undecided", "failed"],
                    rows,
                )
            ]
        )
        terminal.say(
            "\n"
            + ", ".join(f"{r} {shown('_rate', found['All'][r])}" for r in rates)
            + f". The run is in {output}."
        )
    terminal.leave((), incomplete=bool(progress.failed or progress.stopped))
