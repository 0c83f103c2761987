"""A SQLite file with a format version, safe for several processes."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from weakref import WeakSet

from filelock import FileLock

from selfcheck.core.errors import SelfCheckError

StrPath = str | os.PathLike[str]

_KINDS = {"cache": 0x53434341, "store": 0x53435354, "index": 0x53434958}
FORMAT = 1
# A larger file would take too long to read through, so damage inside it shows when it is met.
_READ_THROUGH = 32 * 2**20


class Database:
    """A file that is damaged, of another kind or of a newer format is refused, and untouched."""

    def __init__(self, path: StrPath, kind: str, schema: str) -> None:
        self.path, self._kind, self._schema = Path(path).expanduser(), kind, schema
        self._lock = threading.RLock()
        self._connection: sqlite3.Connection | None = None
        with _forking:
            _databases.add(self)

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            try:
                self._connection = self._connection or self._open()
                with self._connection:
                    yield self._connection
            except (sqlite3.Error, OSError) as error:
                raise self._unusable(str(error)) from error

    def close(self) -> None:
        with self._lock:
            if self._connection is not None:
                self._connection.close()
                self._connection = None

    def erase_log(self) -> None:
        """What was deleted stays readable in the write-ahead log until that is emptied."""
        with self.transaction() as db:
            if db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                raise SelfCheckError(
                    f"Another program is reading {self.path}, so deleted text is still in its -wal"
                    " file. Try again when it has finished.",
                    code=self._kind,
                )

    def try_out(self) -> None:
        """So that a bad file is one error, before any work."""
        with closing(self), self.transaction() as db:
            small = self.path.stat().st_size <= _READ_THROUGH
            if small and db.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
                raise self._unusable("it is damaged")

    def _unusable(self, cause: str) -> SelfCheckError:
        message = f"Cannot use {self.path} as a {self._kind}: {cause}. Name another file."
        return SelfCheckError(message, code=self._kind)

    def _open(self) -> sqlite3.Connection:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        connection = sqlite3.connect(self.path, timeout=60, check_same_thread=False)
        try:
            if not self._is_ours(connection):
                # Changing the journal mode does not wait for other processes, so they take turns.
                with FileLock(f"{self.path}.lock"):
                    if not self._is_ours(connection):
                        connection.executescript(
                            f"PRAGMA journal_mode = WAL; BEGIN IMMEDIATE; {self._schema};"
                            f"PRAGMA application_id = {_KINDS[self._kind]};"
                            f"PRAGMA user_version = {FORMAT}; COMMIT"
                        )
            connection.execute("PRAGMA synchronous = NORMAL")
            connection.execute("PRAGMA secure_delete = ON")
        except BaseException:
            connection.close()
            raise
        return connection

    def _is_ours(self, connection: sqlite3.Connection) -> bool:
        """False for an empty file; an error for any other that is not ours."""
        kind, version, tables = connection.execute(
            "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)"
            " FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if tables and kind != _KINDS[self._kind]:
            raise self._unusable("it is a database of another kind")
        if version > FORMAT:
            raise self._unusable(f"it has format {version}, which needs a newer selfcheck")
        return bool(tables)


_databases: WeakSet[Database] = WeakSet()
_forking = threading.Lock()
_held = ExitStack()


def _before_fork() -> None:
    """A child inherits SQLite's belief that it holds a file's locks, and not the locks.

    So every connection is closed, and none opens until the fork is over.
    """
    _forking.acquire()
    for database in _databases:
        _held.enter_context(database._lock)
        database.close()


def _after_fork() -> None:
    _held.close()
    _forking.release()


if hasattr(os, "register_at_fork"):  # Windows has no fork
    os.register_at_fork(
        before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork
    )
