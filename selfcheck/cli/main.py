"""`selfcheck`: the commands, and the exit codes."""

import atexit
import gc
import io
import logging
import os
import sys
from importlib import import_module
from typing import Annotated

import structlog
import typer

from selfcheck.cli import terminal
from selfcheck.core import progress
from selfcheck.core.errors import InputError, SelfCheckError, one_line
from selfcheck.core.versions import versions
from selfcheck.report.controls import safe

# Each command, and the module that has it under that name.
_COMMANDS = {
    "check": "check",
    "batch": "batch",
    "report": "reports",
    "compare": "reports",
    "label": "tuning",
    "calibrate": "tuning",
    "monitor": "store",
    "export": "store",
    "prune": "store",
    "serve": "serve",
    "warm": "warm",
    "review": "store",
    "benchmark": "truthfulqa",
}


def _app(arguments: list[str]) -> typer.Typer:
    """Only the command that is asked for is imported."""
    app = typer.Typer(
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback()(_root)
    for name in _COMMANDS.keys() & arguments[:1] or _COMMANDS:
        command = getattr(import_module(f"selfcheck.cli.{_COMMANDS[name]}"), name)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command()(command)
    return app


def _version(asked: bool) -> None:
    if asked:
        print(versions()["selfcheck"])
        raise typer.Exit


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


def _show_loading(activity: str) -> None:
    if activity.startswith("Loading"):
        terminal.say(activity, stderr=True)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # The model libraries make very many lasting objects. Searching them for garbage, while they
    # load and again on the way out, would add seconds to every command.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    # For its telemetry the hub's client makes a request, even when every file is on disk.
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    listening = progress.listener.set(_show_loading)
    try:
        _app(sys.argv[1:])(prog_name="selfcheck")
    except (SelfCheckError, OSError) as error:
        print(f"Error: {safe(one_line(error, 1000))}", file=sys.stderr)
        is_usage = isinstance(error, InputError | OSError) or error.code in ("store", "cache")
        sys.exit(2 if is_usage else 3)
    finally:
        progress.listener.reset(listening)
