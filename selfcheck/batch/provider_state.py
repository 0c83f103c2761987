"""What was submitted to a provider's batch API and what came back, in a file beside the run."""

import json
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from selfcheck.core.database import Database
from selfcheck.core.errors import FATAL_CODES, ProviderError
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


class Submitted(NamedTuple):
    token: str
    model: str
    at: float
    requests: dict[str, dict[str, Any]]
    """The settings that were sent, by each request's key."""
    id: str | None
    """None until the provider has said that it took the batch."""


class ProviderState:
    def __init__(self, run: Path) -> None:
        self.path = run.with_name(f"{run.name}.batches")
        self._database = Database(self.path, "cache", _SCHEMA)
        self._run("PRAGMA synchronous = FULL")
        # A row that failed is tried again, and so are the requests that failed it.
        self._run("DELETE FROM draws WHERE used AND NOT usable")

    def _run(self, query: str, *values: object) -> list[Any]:
        with self._database.transaction() as db:
            return db.execute(query, values).fetchall()

    def submitting(self, token: str, model: str, requests: Mapping[str, Any]) -> None:
        """Written first, so that a run killed while it submits can look for its batch."""
        row = token, model, time.time(), json.dumps(requests)
        self._run("INSERT INTO batches VALUES (?, ?, ?, ?, NULL)", *row)

    def submitted(self, token: str, batch_id: str) -> None:
        self._run("UPDATE batches SET id = ? WHERE token = ?", batch_id, token)

    def outstanding(self) -> list[Submitted]:
        rows = self._run("SELECT * FROM batches")
        return [Submitted(t, model, at, json.loads(sent), id) for t, model, at, sent, id in rows]

    def ended(self, token: str, draws: Mapping[str, Drawn]) -> None:
        with self._database.transaction() as db:
            for key, (reply, error, _) in draws.items():
                whole = reply and not error and not reply.interrupted
                usable = bool(whole and reply and reply.text[reasoning_end(reply.text) :].strip())
                row = key, reply and dumped(reply), error and error.code, error and str(error)
                db.execute("REPLACE INTO draws VALUES (?, ?, ?, ?, ?, 0)", (*row, usable))
            db.execute("DELETE FROM batches WHERE token = ?", (token,))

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

    def close(self, *, finished: bool) -> None:
        """The file goes once no later run can need it."""
        needed = (
            not finished or self.outstanding() or self._run("SELECT 1 FROM draws WHERE NOT used")
        )
        self._database.close()
        for ending in () if needed else ("", ".lock"):
            Path(f"{self.path}{ending}").unlink(missing_ok=True)
