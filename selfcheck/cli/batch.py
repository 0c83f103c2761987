"""`selfcheck batch`."""

from collections import Counter
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import anyio
import typer
from rich import progress as bars

from selfcheck import Checker, InputError
from selfcheck.batch import Progress, read_run, run_batch
from selfcheck.batch.estimate import ANSWER_TOKENS, estimate
from selfcheck.batch.provider_engine import on_provider
from selfcheck.batch.runner import prepare
from selfcheck.batch.source import Input
from selfcheck.checker import setup_of
from selfcheck.cli import terminal
from selfcheck.cli.options import (
    AsJson,
    CheckerOptions,
    FailOn,
    Limit,
    Methods,
    Risk,
    System,
    Texts,
    gates,
    option,
    pairs,
    with_checker_options,
)
from selfcheck.core.extras import needs
from selfcheck.report.rows import row_of
from selfcheck.report.tables import ago, money


@with_checker_options
def batch(
    options: CheckerOptions,
    source: Annotated[
        Path,
        typer.Argument(
            metavar="INPUT",
            help=".jsonl, .json, .csv, .tsv, .xlsx, .parquet, .txt or an earlier run.",
        ),
    ],
    output: Annotated[
        Path | None, option("The run file.", "--output", "-o", metavar="RUN.jsonl")
    ] = None,
    column: Annotated[
        list[str] | None, option("Such as prompt=Query.", metavar="FIELD=COLUMN")
    ] = None,
    encoding: Annotated[str, option("Of the input, such as gbk, cp1252 or utf-16.")] = "utf-8-sig",
    join: Annotated[
        Path | None,
        option("Another input, whose rows fill in those with the same id.", metavar="FILE"),
    ] = None,
    system: System = None,
    risk: Risk = None,
    method: Methods = None,
    limit: Limit = None,
    dry_run: Annotated[
        bool, option("Estimate calls and cost, and make none.", "--dry-run")
    ] = False,
    redo_changed: Annotated[
        bool, option("Replace the results of rows that changed or are gone.", "--redo-changed")
    ] = False,
    engine: Annotated[str, option("local, ray, or provider for its batch API.")] = "local",
    workers: Annotated[
        int | None, option("Ray actors. By default, one for every two cores.", min=1)
    ] = None,
    fail_on: FailOn = None,
    as_json: AsJson = False,
) -> None:
    """Check every row of a file. The same command resumes."""
    if engine not in ("local", "ray", "provider"):
        raise InputError(f"{engine!r} is not an engine. Choose local, ray or provider.")
    wanted, checker = gates(fail_on), options.checker()
    given = {"system": Texts().optional(system), "risk": risk, "methods": method}
    reading: dict[str, Any] = {
        "columns": pairs(column, "--column"),
        "defaults": {k: v for k, v in given.items() if v},
        "encoding": encoding,
        "join": join,
    }
    if dry_run:
        with closing(prepare(checker, source, **reading)) as manifest:
            if output and output.is_file():
                manifest.resume(output, redo_changed=redo_changed)
            cases = (case for _, case in manifest.pending(limit))
            found = estimate(cases, setup_of(checker), batched=engine == "provider")
        return print(terminal.json_text(found)) if as_json else _show_estimate(found)
    if output is None:
        raise InputError("Name the run file with -o RUN.jsonl.")
    if engine == "ray":
        needs("ray")
        from selfcheck.batch.ray_engine import on_ray

        reading["_engine"] = partial(
            on_ray, output.resolve(), options.checker, setup_of(checker).gate.limits, workers
        )
    elif engine == "provider":
        say = partial(terminal.say, stderr=True)
        reading["_engine"] = partial(on_provider, checker, output.resolve(), say)
    progress = run_with_bar(
        checker, source, output, limit=limit, redo_changed=redo_changed, **reading
    )
    _show_tally(output, progress, as_json=as_json)
    _show_reuse(output, progress)
    rows = [row_of(result, n) for n, result in enumerate(read_run(output))] if wanted else []
    return terminal.leave(
        ((g.text, g.trips(rows)) for g in wanted),
        incomplete=bool(progress.failed or progress.stopped),
    )


def run_with_bar(checker: Checker, source: Input, output: Path, **arguments: Any) -> Progress:
    columns = (
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(),
        bars.TextColumn("{task.description}"),
    )
    errors = terminal.console(stderr=True)
    with bars.Progress(
        *columns, console=errors, transient=True, disable=not errors.is_terminal
    ) as bar:
        task = bar.add_task("reading", total=None)

        def show(now: Progress) -> None:
            if not now.done:  # resumed rows must not count towards the speed
                bar.reset(task, total=now.total, completed=now.resumed)
            bar.update(
                task,
                completed=now.resumed + now.done,
                description=f"left, {money(now.cost)}, {now.failed} failed",
            )

        async def run() -> Progress:
            async with checker:
                return await run_batch(checker, source, output, on_progress=show, **arguments)

        progress = anyio.run(run)
    if progress.stopped:
        terminal.say(f"Stopped: {progress.stopped} The same command resumes.", stderr=True)
    return progress


def _show_estimate(found: dict[str, Any]) -> None:
    terminal.say(
        f"{found['rows']:,} rows to do, {found['faulty_rows']:,} of them faulty. Up to"
        f" {found['calls']:,} LLM calls, about {found['input_tokens']:,} tokens in and"
        f" {found['output_tokens']:,} out: {money(found['cost'])}.\nThis assumes answers of up to"
        f" {ANSWER_TOKENS} tokens, no thinking tokens and no cached reply."
    )


def _show_tally(output: Path, progress: Progress, *, as_json: bool) -> None:
    tally: Counter[str] = Counter()
    first_error = None
    for result in read_run(output):
        tally[result.decision if result.status == "checked" else result.status] += 1
        first_error = first_error or result.error
    if first_error:
        terminal.say(f"First failure: {first_error.message}", stderr=True)
    if as_json:
        return print(terminal.json_text(vars(progress) | {"rows": dict(tally)}))
    counts = ", ".join(f"{count:,} {name}" for name, count in tally.most_common()) or "nothing yet"
    resumed = f" ({progress.resumed:,} from before)" if progress.resumed else ""
    return terminal.say(
        f"{output} holds {tally.total():,} rows{resumed}: {counts}. {progress.calls:,} LLM calls,"
        f" {money(progress.cost)}."
    )


def _show_reuse(output: Path, progress: Progress) -> None:
    """A nightly run may otherwise pass on what the model said yesterday."""
    said = []
    if not progress.calls and (progress.cached_calls or progress.resumed):
        said.append("This run drew nothing: no LLM was called.")
    if progress.resumed:
        said.append(
            f"{progress.resumed:,} of {progress.total:,} rows were already in {output}, and were"
            " not checked again. To check them afresh, write to another file."
        )
    if progress.cached_calls:
        age = progress.cache_age
        when = "by release 0.1, which kept no dates" if age is None else ago(age)
        said.append(
            f"{progress.cached_calls:,} of the replies came from the cache, and the oldest was"
            f" drawn {when}. To draw them afresh, leave out --cache."
        )
    for line in said:
        terminal.say(line, stderr=True)
