"""A run file: one result a line."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock, Timeout

from selfcheck.core.database import StrPath
from selfcheck.core.errors import InputError, one_line
from selfcheck.core.result import Result, is_run_line

_LINE_START = b'{"id":'


def scan(file: BinaryIO) -> Iterator[tuple[int, bytes, Result]]:
    """Each result with its offset. A last line that a killed run left unfinished is passed over."""
    offset = 0
    for number, line in enumerate(file, 1):
        if line.strip():
            try:
                fields = json.loads(line)
            except (ValueError, RecursionError) as error:
                if not line.endswith(b"\n") and _LINE_START.startswith(line[: len(_LINE_START)]):
                    return
                raise _not_a_run(file, number, one_line(error)) from error
            if not isinstance(fields, dict) or not is_run_line(fields):
                raise _not_a_run(file, number, "it is not a result")
            if isinstance(fields["format"], int) and fields["format"] > 1:
                raise InputError(
                    f"{file.name} has format {fields['format']}, which needs a newer selfcheck."
                )
            try:
                result = Result(**fields)
            except InputError as error:
                raise _not_a_run(file, number, str(error)) from error
            yield offset, line, result
        offset += len(line)


def _not_a_run(file: BinaryIO, number: int, cause: str) -> InputError:
    return InputError(
        f"{file.name}, line {number}: {cause}. Is this a run file, as `selfcheck batch` writes?"
    )


def read_run(path: StrPath) -> Iterator[Result]:
    """The results of a run file, one at a time."""
    try:
        with Path(path).open("rb") as file:
            yield from (result for _, _, result in scan(file))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """The operating system frees the lock when its holder dies."""
    try:
        with FileLock(path.with_name(f".{path.name}.lock"), timeout=0):
            yield
    except Timeout:
        raise InputError(
            f"Another run is writing {path}. Wait for it, or choose another output."
        ) from None
    except OSError as error:
        raise InputError(f"Cannot write {path}: {one_line(error)}.") from error


def keep_only(path: Path, spans: Iterable[tuple[int, int]]) -> None:
    """Replace the file, in one step, by these (offset, length) lines of it."""
    fresh = path.with_name(f".{path.name}.new")
    try:
        with path.open("rb") as old, fresh.open("wb") as new:
            fresh.chmod(path.stat().st_mode)
            for offset, length in spans:
                old.seek(offset)
                new.write(old.read(length).removeprefix(b"\xef\xbb\xbf").rstrip(b"\r\n") + b"\n")
            new.flush()
            os.fsync(new.fileno())
        fresh.replace(path)
    finally:
        fresh.unlink(missing_ok=True)
