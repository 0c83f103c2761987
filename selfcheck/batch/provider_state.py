"""What was submitted to a provider's batch API and what came back, in a file beside the run."""

import json
import time
from collections.abc import Iterable, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from selfcheck.core.database import Database
from selfcheck.core.errors import FATAL_CODES, InputError, ProviderError
from selfcheck.core.reasoning import reasoning_end
from selfcheck.samplers.base import Request, Sampler
from selfcheck.samplers.cache import dumped, key_of, loaded
from selfcheck.samplers.calls import Drawn

_SCHEMA = """
CREATE TABLE batches (token TEXT PRIMARY KEY, model TEXT, at REAL, requests TEXT, id TEXT);
CREATE TABLE draws (
    key TEXT PRIMARY KEY, reply TEXT, code TEXT, message TEXT, usable INTEGER, used INTEGER
)
"""
# The files of release 0.1 lack it.
_NOTES = "CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, value TEXT)"


class Submitted(NamedTuple):
    token: str
    model: str
    at: float
    requests: dict[str, dict[str, Any]]
    """The settings that were sent, by each request's key. Empty once the results are saved."""
    id: str | None
    """None until the provider has said that it took the batch."""


def refuse_to_pay_again(run: Path) -> None:
    """For the other engines, which know nothing of what a provider's batch holds."""
    if not _beside(run).exists():
        return
    with closing(state := ProviderState(run)):
        if waiting := state.waiting():
            raise InputError(
                f"{state.path} holds {waiting:,} requests to a batch API that are paid for and not"
                " yet used. Go on with --engine provider, or delete that file to pay again."
            )


def _beside(run: Path) -> Path:
    return run.with_name(f"{run.name}.batches")


class ProviderState:
    def __init__(self, run: Path) -> None:
        self.path = _beside(run)
        self._database = Database(self.path, "cache", _SCHEMA)
        self._run("PRAGMA synchronous = FULL")
        self._run(_NOTES)
        # A row that failed is tried again, and so are the requests that failed it.
        self._run("DELETE FROM draws WHERE used AND NOT usable")

    def _run(self, query: str, *values: object) -> list[Any]:
        with self._database.transaction() as db:
            return db.execute(query, values).fetchall()

    def note(self, name: str, value: object) -> None:
        self._run("REPLACE INTO notes VALUES (?, ?)", name, json.dumps(value))

    def noted(self, name: str) -> Any:
        rows = self._run("SELECT value FROM notes WHERE name = ?", name)
        return json.loads(rows[0][0]) if rows else None

    def waiting(self) -> int:
        """The requests that are paid for, and that no check has taken."""
        saved: int = self._run("SELECT count(*) FROM draws WHERE usable AND NOT used")[0][0]
        return saved + sum(len(batch.requests) for batch in self.outstanding())

    def bind(self, settings: Mapping[str, Any]) -> None:
        """Replies that were drawn with other settings would be passed over, and paid for again."""
        if (before := self.noted("settings")) not in (None, settings) and self.waiting():
            shown = ", ".join(f"{name}={value}" for name, value in before.items())
            raise InputError(
                f"{self.path} holds requests that are paid for, with other settings ({shown})."
                " Use those, or delete that file to pay again."
            )
        self.note("settings", settings)

    def submitting(self, token: str, model: str, requests: Mapping[str, Any]) -> None:
        """Written first, so that a run killed while it submits can look for its batch."""
        row = token, model, time.time(), json.dumps(requests)
        self._run("INSERT INTO batches VALUES (?, ?, ?, ?, NULL)", *row)

    def submitted(self, token: str, batch_id: str) -> None:
        self._run("UPDATE batches SET id = ? WHERE token = ?", batch_id, token)

    def outstanding(self) -> list[Submitted]:
        rows = self._run("SELECT * FROM batches")
        return [Submitted(t, model, at, json.loads(sent), id) for t, model, at, sent, id in rows]

    def save(self, token: str, batch_id: str | None, draws: Mapping[str, Drawn]) -> None:
        """The batch stays outstanding until the provider's copy of it is deleted."""
        with self._database.transaction() as db:
            for key, (reply, error, _) in draws.items():
                whole = reply and not error and not reply.interrupted
                usable = bool(whole and reply and reply.text[reasoning_end(reply.text) :].strip())
                row = key, reply and dumped(reply), error and error.code, error and str(error)
                db.execute("REPLACE INTO draws VALUES (?, ?, ?, ?, ?, 0)", (*row, usable))
            query = "UPDATE batches SET requests = '{}', id = ? WHERE token = ?"
            db.execute(query, (batch_id, token))

    def forget(self, token: str) -> None:
        self._run("DELETE FROM batches WHERE token = ?", token)

    def has(self, key: str) -> bool:
        return bool(self._run("SELECT 1 FROM draws WHERE key = ?", key))

    def take(self, sampler: Sampler, request: Request) -> Drawn | None:
        key = key_of(sampler, request)
        for reply, code, message, used in self._run(
            "SELECT reply, code, message, used FROM draws WHERE key = ?", key
        ):
            self.used([key])
            if code in FATAL_CODES:  # it ends the run, and the next must not meet its like
                self._run("UPDATE draws SET used = 1 WHERE code = ?", code)
            error = code and ProviderError(message, code=code)
            return Drawn(reply and loaded(reply), error, billed=bool(used))
        return None

    def used(self, keys: Iterable[str]) -> None:
        with self._database.transaction() as db:
            db.executemany("UPDATE draws SET used = 1 WHERE key = ?", ((key,) for key in keys))

    def close(self, *, finished: bool = False) -> None:
        """The file goes once no later run can need it."""
        query = "SELECT 1 FROM draws WHERE usable AND NOT (used AND ?) LIMIT 1"
        needed = self.outstanding() or self._run(query, finished)
        self._database.close()
        for ending in () if needed else ("", ".lock"):
            Path(f"{self.path}{ending}").unlink(missing_ok=True)
