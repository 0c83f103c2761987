"""`selfcheck`: the commands, and the exit codes."""

import atexit
import gc
import io
import logging
import os
import sys
from typing import Annotated

import structlog
import typer

from selfcheck.cli import batch, check, reports, serve, store, terminal, truthfulqa
from selfcheck.core.errors import InputError, SelfCheckError, one_line
from selfcheck.core.versions import versions

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    check.check,
    batch.batch,
    reports.report,
    reports.compare,
    reports.calibrate,
    store.monitor,
    store.export,
    store.prune,
    serve.serve,
):
    app.command()(command)
app.add_typer(store.review, name="review")
app.add_typer(truthfulqa.benchmark, name="benchmark")


def _version(asked: bool) -> None:
    if asked:
        print(versions()["selfcheck"])
        raise typer.Exit


@app.callback()
def _root(
    context: typer.Context,
    verbose: Annotated[bool, typer.Option("--verbose", help="Log every check to stderr.")] = False,
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Marks which claims in an LLM's answer are made up, and why."""
    level = logging.INFO if verbose or context.invoked_subcommand == "serve" else logging.WARNING
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper("iso"),
            structlog.processors.JSONRenderer(),
        ],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=lambda *_: structlog.PrintLogger(sys.stderr),
    )


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # The model libraries make very many lasting objects. Searching them for garbage, while they
    # load and again on the way out, would add seconds to every command.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    try:
        app(prog_name="selfcheck")
    except (SelfCheckError, OSError) as error:
        print(f"Error: {terminal.safe(one_line(error, 1000))}", file=sys.stderr)
        is_usage = isinstance(error, InputError | OSError) or error.code in ("store", "cache")
        sys.exit(2 if is_usage else 3)
