"""Running a batch: each result is saved as it is ready, and the same call resumes."""

import os
from collections.abc import AsyncGenerator, Callable, Iterator, Mapping
from contextlib import aclosing, closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from selfcheck.batch import runfile
from selfcheck.batch.columns import Columns
from selfcheck.batch.manifest import Manifest
from selfcheck.batch.provider_state import refuse_to_pay_again
from selfcheck.batch.source import Input, read_rows
from selfcheck.checker import Checker, setup_of
from selfcheck.core.case import Case, refuse_past_limits
from selfcheck.core.database import StrPath
from selfcheck.core.errors import FATAL_CODES, InputError, ProviderError, SelfCheckError
from selfcheck.core.result import Failure, Result, case_fields, failed
from selfcheck.core.tasks import in_thread
from selfcheck.store.store import store_failure

Engine = Callable[[Iterator[Case]], AsyncGenerator[Result, None]]

# After this many rows on end that reach no server, the connection is gone.
_UNREACHABLE_ROWS = 20
_FATAL_CODES = {*FATAL_CODES, "cache", "store"}


@dataclass
class Progress:
    total: int
    resumed: int
    """Rows that an earlier run had finished."""
    done: int = 0
    """Rows written by this run, failed ones included."""
    failed: int = 0
    calls: int = 0
    cost: float | None = 0
    stopped: str | None = None
    """Why the run ended early, if the budget ran out."""
    cached_calls: int = 0
    cache_age: int | None = 0
    """Of the oldest cached reply, in seconds. None if the cache did not record it."""


def prepare(
    checker: Checker,
    source: Input,
    columns: Mapping[str, str] | None,
    defaults: Mapping[str, Any] | None,
    encoding: str,
    join: Input | None = None,
) -> Manifest:
    rows = read_rows(source, Columns(columns or {}, defaults or {}), encoding, join)
    return Manifest(rows, setup_of(checker))


async def run_batch(
    checker: Checker,
    source: Input,
    output: StrPath,
    *,
    columns: Mapping[str, str] | None = None,
    defaults: Mapping[str, Any] | None = None,
    encoding: str = "utf-8-sig",
    join: Input | None = None,
    limit: int | None = None,
    redo_changed: bool = False,
    on_progress: Callable[[Progress], None] | None = None,
    _engine: Engine | None = None,
) -> Progress:
    """Check every row of a file, a data frame or any iterable of cases into the run file `output`.

    Raises, with the finished rows saved, on a fault that every row would meet, such as a wrong key.
    """
    path = await in_thread(_output_path, source, output)
    if limit is not None and limit < 1:
        raise InputError("limit must be 1 or more.")
    engine = _engine or partial(checker.check_many, ordered=False)
    manifest = await in_thread(
        prepare, checker, source, columns, defaults, encoding, join, lane="disk"
    )
    with closing(manifest), runfile.locked(path):
        path.touch()
        await in_thread(partial(manifest.resume, path, redo_changed=redo_changed), lane="disk")
        await in_thread(manifest.tidy, path, lane="disk")
        progress = Progress(min(limit or manifest.total, manifest.total), manifest.done(limit))
        if _engine is None and progress.resumed < progress.total:
            await in_thread(refuse_to_pay_again, path, lane="disk")
        try:
            with path.open("ab") as file:
                writer = _Writer(manifest, file, progress, on_progress or (lambda _: None))
                async with aclosing(engine(writer.cases(limit))) as results:
                    async for result in results:
                        writer.take(result)
        finally:
            await in_thread(manifest.tidy, path, lane="disk")
    return progress


def _output_path(source: Input, output: StrPath) -> Path:
    path = Path(output).resolve()
    if isinstance(source, str | os.PathLike) and Path(source).resolve() == path:
        raise InputError("The output is the input. Write to another file.")
    if path.exists() and not path.is_file():
        raise InputError(f"The output {output} is not a plain file. Name a .jsonl file.")
    return path


class _Writer:
    def __init__(
        self,
        manifest: Manifest,
        file: BinaryIO,
        progress: Progress,
        show: Callable[[Progress], None],
    ) -> None:
        self._manifest, self._file, self._progress, self._show = manifest, file, progress, show
        self._unreachable = 0
        show(progress)

    def cases(self, limit: int | None) -> Iterator[Case]:
        for name, case in self._manifest.pending(limit):
            if self._progress.stopped:
                return
            if isinstance(case, Case):
                yield case
            else:
                self.take(failed({"id": name}, InputError(case)))

    def take(self, result: Result) -> None:
        progress, usage = self._progress, result.usage
        progress.calls += usage.calls
        progress.cached_calls += usage.cached_calls
        if progress.cache_age is not None:
            age = usage.cache_age
            progress.cache_age = None if age is None else max(age, progress.cache_age)
        progress.cost = (
            None if progress.cost is None or usage.cost is None else progress.cost + usage.cost
        )
        error = result.error or Failure(code="", message="")
        self._unreachable = self._unreachable + 1 if error.code == "unreachable" else 0
        if error.code == "budget":  # rows under way may still finish with what they have drawn
            progress.stopped = error.message
            return
        if lost := store_failure(result):  # the row stays undone, so that a rerun records it
            error = Failure(code="store", message=lost.message)
        if error.code in _FATAL_CODES or self._unreachable >= _UNREACHABLE_ROWS:
            kind = InputError if error.code == "knowledge_base" else SelfCheckError
            raise kind(
                f"{error.message} Finished rows are saved; run again to resume.", code=error.code
            )
        result = self._within_limits(result)
        line = self._manifest.stamp(result).model_dump_json().encode() + b"\n"
        offset = self._file.tell()
        self._file.write(line)
        self._file.flush()
        self._manifest.record(result, offset, len(line))
        progress.done += 1
        progress.failed += result.status == "failed"
        self._show(progress)

    def _within_limits(self, result: Result) -> Result:
        """A run file is a valid input, so a row fails if what was drawn for it is past a limit."""
        try:
            refuse_past_limits(result)
        except InputError as error:
            cause = ProviderError(f"The model wrote too much, so set max_tokens: {error}.")
            kept = case_fields(self._manifest.case(result.id) or Case())
            kept |= {"id": result.id, "usage": result.usage, "provenance": result.provenance}
            return failed({}, cause).model_copy(update=kept)
        return result
