"""Writing a file whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from selfcheck.core.errors import InputError, one_line


@contextmanager
def replacing(path: Path, encoding: str = "utf-8") -> Iterator[TextIO]:
    """A file that takes the place of `path` once the block ends without an error."""
    try:
        if path.exists() and not path.is_file():  # a device or a pipe cannot be replaced
            with path.open("w", encoding=encoding, newline="") as file:
                yield file
            return
        target = path.resolve()
        fresh = target.with_name(f".{uuid.uuid4().hex}.new")
        try:
            with fresh.open("x", encoding=encoding, newline="") as file:
                if target.exists():
                    shutil.copymode(target, fresh)
                yield file
                file.flush()
                os.fsync(file.fileno())
            fresh.replace(target)
        finally:
            fresh.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or one_line(error)}.") from error
