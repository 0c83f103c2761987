import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from tests.helpers import ROOT

FORKER = """
import asyncio, os, sys
from selfcheck import Checker, FakeSampler

checker = Checker(
    FakeSampler("It opened in 2004."), scorers=["ngram"], n_samples=1,
    store=sys.argv[1], cache=sys.argv[2],
)

async def check(numbers):
    for n in numbers:
        await checker.check(f"When did bridge {n} open?")

asyncio.run(check([0]))
(to_parent, from_child), (to_child, from_parent) = os.pipe(), os.pipe()
if not os.fork():
    asyncio.run(check(range(1, 6)))
    os.write(from_child, b".")
    os.read(to_child, 1)
    asyncio.run(check(range(6, 26)))
    os._exit(0)
os.close(from_child)
os.read(to_parent, 1)
asyncio.run(checker.aclose())
os.write(from_parent, b".")
sys.exit(os.wait()[1])
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_loses_no_row_when_its_parent_closes(tmp_path):
    store, cache = tmp_path / "store.db", tmp_path / "cache.db"
    subprocess.run([sys.executable, "-c", FORKER, store, cache], cwd=ROOT, check=True, timeout=120)
    for path, table, rows in ((store, "checks", 26), (cache, "replies", 52)):
        with closing(sqlite3.connect(path)) as db:
            assert db.execute(f"SELECT count(*) FROM {table}").fetchone()[0] == rows
