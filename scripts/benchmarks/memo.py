"""Model outputs on disk, so that accuracy can be measured again without the models' time."""

import hashlib
import json
import pickle
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from selfcheck.models.adapters import tuning
from selfcheck.models.embedding import Embedding
from selfcheck.models.entailment import Entailment


def _as(kind: type, output: Any) -> Any:
    """Hidden states take gigabytes, so they are stored in half precision."""
    if not hasattr(output, "states"):
        return output
    return output._replace(states=output.states.astype(kind))


@contextmanager
def remembered(path: Path | None) -> Iterator[None]:
    """With no path the outputs last for this run, which still reads each case several times."""
    with closing(sqlite3.connect(path or "", timeout=600, check_same_thread=False)) as db:
        db.execute("PRAGMA journal_mode = WAL")
        db.execute("PRAGMA synchronous = OFF")
        db.execute("CREATE TABLE IF NOT EXISTS outputs (key TEXT PRIMARY KEY, value)")

        lock = threading.Lock()

        def wrap(run: Any) -> Callable[[Any, list[Any]], list[Any]]:
            def cached(model: Any, items: list[Any]) -> list[Any]:
                state = [model.name, *filter(None, [tuning(model.name)])]
                keys = [
                    hashlib.sha1(json.dumps([*state, item]).encode()).hexdigest() for item in items
                ]
                query = "SELECT key, value FROM outputs WHERE key = ?"
                with lock:
                    found = dict(row for key in keys for row in db.execute(query, (key,)))
                if new := {k: item for k, item in zip(keys, items, strict=True) if k not in found}:
                    outputs = (_as(np.float16, out) for out in run(model, list(new.values())))
                    rows = list(zip(new, map(pickle.dumps, outputs), strict=True))
                    with lock, db:
                        db.executemany("INSERT OR REPLACE INTO outputs VALUES (?, ?)", rows)
                    found.update(rows)
                return [_as(np.float32, pickle.loads(found[key])) for key in keys]

            return cached

        with (
            patch.object(Entailment, "activations", wrap(Entailment.activations)),
            patch.object(Embedding, "run", wrap(Embedding.run)),
        ):
            yield
