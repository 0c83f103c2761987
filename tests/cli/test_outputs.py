import asyncio
import csv
import json
import resource
from contextlib import contextmanager
from pathlib import Path

import pytest

from selfcheck import Checker, Store
from tests.helpers import result_of, write_run

ESCAPES = "It is \x1b[2J\x1b]0;title\x07 \x9b31m red."


@contextmanager
def full_disk():
    """No file may grow past 16 bytes."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (16, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.fixture
def run(cli):
    rows = [result_of(id=f"r{n}", flagged=n < 10, is_hallucinated=n < 10) for n in range(20)]
    return write_run(Path("a.jsonl"), rows)


@pytest.mark.parametrize(
    "command",
    [
        "report a.jsonl -o old.html",
        "report a.jsonl -o old.csv",
        "report a.jsonl -o old.json",
        "compare a.jsonl a.jsonl -o old.html",
        "calibrate a.jsonl -o old.toml",
        "calibrate a.jsonl --plot old.html",
    ],
)
def test_a_full_disk_leaves_the_old_output_and_is_named(cli, run, command):
    old = Path(command.split()[-1])
    assert cli(*command.split()).code == 0  # it also imports all, so no bytecode is cut short
    old.write_text("# as it was\n")
    with full_disk():
        done = cli(*command.split())
    assert (done.code, old.read_text()) == (2, "# as it was\n")
    assert f"Cannot write {old}" in done.err
    assert set(Path().iterdir()) == {run, old}


def test_an_export_that_breaks_off_leaves_the_old_one(cli, monkeypatch):
    async def fill():
        async with Checker(scorers=["ngram"], store="s.sqlite") as checker:
            await checker.check(response=ESCAPES, context="Ships sail.")

    asyncio.run(fill())
    cli("export", "--store", "s.sqlite", "-o", "old.jsonl")
    old = Path("old.jsonl").read_text("utf-8")
    assert (json.loads(old)["response"], old.strip().isprintable()) == (ESCAPES, True)

    def broken(store):
        yield {"response": "new"}
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Store, "archive", broken)
    done = cli("export", "--store", "s.sqlite", "-o", "old.jsonl")
    assert (Path("old.jsonl").read_text("utf-8"), "old.jsonl" in done.err) == (old, True)


def test_an_output_keeps_its_link_and_its_permissions(cli, run):
    Path("real.json").touch(0o600)
    Path("link.json").symlink_to("real.json")
    cli("report", run, "-o", "link.json")
    assert json.loads(Path("real.json").read_text())["rows"] == 20
    assert (Path("link.json").is_symlink(), Path("real.json").stat().st_mode & 0o777) == (1, 0o600)


def test_escape_codes_reach_neither_the_csv_nor_the_terminal(cli):
    rows = [result_of(id=ESCAPES, response=f"{ESCAPES}\nSo.", flagged=True, tags={ESCAPES: "x"})]
    done = cli("report", write_run(Path("a.jsonl"), rows), "-o", "a.csv")
    assert not set("\x1b\x07\x9b") & set(done.out + Path("a.csv").read_text("utf-8-sig"))
    with Path("a.csv").open(encoding="utf-8-sig", newline="") as file:
        assert next(csv.DictReader(file))["response"].endswith(" red.\nSo.")
