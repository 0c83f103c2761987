"""Replies on disk, so that nothing is paid for twice."""

import json
import time
from dataclasses import asdict, replace

from selfcheck.core.database import Database, StrPath
from selfcheck.core.digest import digest
from selfcheck.samplers.base import Reply, Request, Sampler

_SCHEMA = "CREATE TABLE replies (key TEXT PRIMARY KEY, reply TEXT NOT NULL)"


class Cache:
    def __init__(self, path: StrPath) -> None:
        self._database = Database(path, "cache", _SCHEMA)
        self._database.try_out()

    def close(self) -> None:
        self._database.close()

    def get(self, sampler: Sampler, request: Request) -> Reply | None:
        with self._database.transaction() as db:
            query = "SELECT reply FROM replies WHERE key = ?"
            row = db.execute(query, (key_of(sampler, request),)).fetchone()
        return loaded(row[0]) if row else None

    def put(self, sampler: Sampler, request: Request, reply: Reply) -> None:
        with self._database.transaction() as db:
            row = key_of(sampler, request), dumped(replace(reply, cached_at=time.time()))
            db.execute("INSERT OR REPLACE INTO replies VALUES (?, ?)", row)


def dumped(reply: Reply) -> str:
    return json.dumps(asdict(reply))


def loaded(text: str) -> Reply:
    fields = json.loads(text)
    logprobs = [tuple(token) for token in fields.get("logprobs") or ()]
    return Reply(**fields | {"logprobs": logprobs or None})


def key_of(sampler: Sampler, request: Request) -> str:
    # Two servers may give one name to different checkpoints, and two closures share theirs.
    server = getattr(sampler, "identity", None) or getattr(sampler, "base_url", None)
    settings = request.settings | ({"logprobs": True} if request.logprobs else {})
    return digest(sampler.name, server, request.messages, settings, request.schema, request.number)
