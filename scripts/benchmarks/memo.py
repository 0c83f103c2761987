"""Model outputs on disk, so that accuracy can be measured again without the models' time."""

import hashlib
import json
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from selfcheck.scorers.runtime.embedding import Embedded, Embedding
from selfcheck.scorers.runtime.entailment import Entailment, Relation


def _pack(embedded: Embedded) -> bytes:
    return len(embedded.text).to_bytes(4) + np.vstack(embedded).astype("<f4").tobytes()


def _unpack(blob: bytes) -> Embedded:
    rows = np.frombuffer(blob[4:], "<f4").reshape(-1, int.from_bytes(blob[:4]))
    return Embedded(rows[0], rows[1:])


@contextmanager
def remembered(path: Path | None) -> Iterator[None]:
    """With no path the outputs last for this run, which still reads each case several times."""
    with closing(sqlite3.connect(path or "", timeout=60, check_same_thread=False)) as db:
        db.execute("PRAGMA synchronous = OFF")

        def wrap(
            run: Any, table: str, dump: Callable[[Any], Any], load: Callable[[Any], Any]
        ) -> Any:
            db.execute(f"CREATE TABLE IF NOT EXISTS {table} (key TEXT PRIMARY KEY, value)")

            def cached(model: Any, items: list[Any]) -> list[Any]:
                parts = ([item] if isinstance(item, str) else item for item in items)
                keys = [
                    hashlib.sha1(json.dumps([model.name, *each]).encode()).hexdigest()
                    for each in parts
                ]
                query = f"SELECT key, value FROM {table} WHERE key = ?"
                found = dict(row for key in keys for row in db.execute(query, (key,)))
                if new := {
                    key: item for key, item in zip(keys, items, strict=True) if key not in found
                }:
                    rows = list(zip(new, map(dump, run(model, list(new.values()))), strict=True))
                    with db:
                        db.executemany(f"INSERT OR REPLACE INTO {table} VALUES (?, ?)", rows)
                    found.update(rows)
                return [load(found[key]) for key in keys]

            return cached

        with (
            patch.object(
                Entailment,
                "run",
                wrap(Entailment.run, "relations", json.dumps, lambda v: Relation(*json.loads(v))),
            ),
            patch.object(Embedding, "run", wrap(Embedding.run, "vectors", _pack, _unpack)),
        ):
            yield
