"""`monitor` on a large store."""

import random
import tempfile
import time
from datetime import timedelta
from pathlib import Path

from benchmarks.scoring import table
from selfcheck import Store
from selfcheck.store.monitor import monitor
from selfcheck.store.store import database_of

_DAY = 86_400


def run(checks: int = 1_000_000) -> None:
    """The time of `monitor` on a store of CHECKS checks, against one plain pass over them."""
    rows = []
    for days in (30, 1):
        with tempfile.TemporaryDirectory() as folder:
            store = Store(Path(folder) / "store.sqlite")
            _fill(store, checks, days)
            start = time.perf_counter()
            monitor(store, timedelta(days=1), 0.9, 10)
            middle = time.perf_counter()
            with database_of(store).transaction() as db:
                sum(1 for _ in db.execute("SELECT * FROM checks"))
            seconds, reading = middle - start, time.perf_counter() - middle
            rows.append([days, f"{seconds:.2f}", f"{seconds / reading:.2f}"])
            store.close()
    header = ["spread over days", "seconds", "of the time to read every row"]
    table(f"`monitor` at {checks:,} checks", header, rows)


def _fill(store: Store, checks: int, days: int) -> None:
    chance, first = random.Random(0), time.time() - days * _DAY
    rows = (
        (
            f"{n:032x}",
            first + days * _DAY * n / checks,
            f"model-{chance.randrange(3)}",
            f"template-{chance.randrange(20)}",
            f"category-{chance.randrange(5)}",
            chance.uniform(0.9, 1),
        )
        for n in range(checks)
    )
    with database_of(store).transaction() as db:
        db.executemany(
            "INSERT INTO checks VALUES (NULL, ?, ?, 'faithfulness', ?, ?, ?, 'medium', 'checked',"
            " 'pass', ?, 0.1, 5, 0, 0)",
            rows,
        )
