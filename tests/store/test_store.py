import json
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from datetime import timedelta
from unittest.mock import patch

import pytest
import structlog

from selfcheck import Checker, FakeSampler, InputError, Store
from tests.helpers import ROOT, codes, result_of, write_lines

RIGHT, WRONG = "The bridge opened in 2004.", "The bridge opened in 1990."
WRITER = """
import sys
from selfcheck import Store
from tests.helpers import result_of
store = Store(sys.argv[1])
for n in range(int(sys.argv[2])):
    store.add(result_of(flagged=True))
    print(n, flush=True)
"""


def query(path, sql):
    with closing(sqlite3.connect(path)) as db:
        return db.execute(sql).fetchone()[0]


@pytest.mark.parametrize("keep_text", [True, False])
async def test_every_check_is_counted_and_only_flagged_text_is_kept(tmp_path, keep_text):
    async with Checker(store=Store(path := tmp_path / "s.db", keep_text=keep_text)) as checker:
        await checker.check(response="The otter is brown.", context="The otter is brown.")
        await checker.check(response=WRONG, context=RIGHT)
    assert query(path, "SELECT count(*) FROM checks") == 2
    assert (b"otter" in path.read_bytes(), b"bridge" in path.read_bytes()) == (False, keep_text)


async def test_a_store_that_fails_costs_no_result_and_harms_no_file(tmp_path):
    (path := tmp_path / "notes.txt").write_text("my notes, which are no database")
    checker = Checker(scorers=["ngram"], store=path)
    with structlog.testing.capture_logs() as events:
        result = await checker.check(response=RIGHT, context=RIGHT)
    assert (result.decision, events[-1]["event"]) == ("pass", "store_failed")
    assert path.read_text() == "my notes, which are no database"


def full_store(path):
    """One that opens and reads well, and takes no row."""
    with closing(Store(path)) as store:
        list(store.waiting())
    with closing(sqlite3.connect(path)) as db:
        db.execute(
            "CREATE TRIGGER full BEFORE INSERT ON checks BEGIN SELECT raise(FAIL, 'disk full'); END"
        )
    return path


async def test_every_way_of_checking_says_that_a_review_item_was_not_queued(tmp_path):
    async def chunks():
        yield RIGHT

    given = {"context": RIGHT, "risk": "critical"}
    async with Checker(scorers=["ngram"], store=full_store(tmp_path / "s.db")) as checker:
        guarded = await checker.guard(response=RIGHT, **given)
        results = [
            await checker.check(response=RIGHT, **given),
            *[result async for result in checker.check_many([{"response": RIGHT, **given}])],
            [part async for part in checker.check_stream(chunks(), **given)][-1].result,
            guarded.result,
            guarded.attempts[-1],
        ]
    assert [(r.decision, codes(r)[-1]) for r in results] == [("review", "store_failed")] * 5
    assert "not in the review queue" in results[0].reasons[-1].message


def test_commands_fail_when_the_store_does_and_a_rerun_fills_the_queue(cli, tmp_path):
    flags = "--scorer", "ngram", "--risk", "critical", "--store", full_store(tmp_path / "s.db")
    done = cli("check", "--response", RIGHT, "--context", RIGHT, *flags)
    assert (done.code, "disk full" in done.out) == (3, True)
    write_lines(tmp_path / "in.jsonl", [{"response": RIGHT, "context": RIGHT}])
    done = cli("batch", "in.jsonl", "-o", "run.jsonl", *flags)
    assert (done.code, "not in the review queue" in done.err) == (2, True)
    with closing(sqlite3.connect(tmp_path / "s.db")) as db:
        db.execute("DROP TRIGGER full")
    assert cli("batch", "in.jsonl", "-o", "run.jsonl", *flags).code == 0
    assert [result.response for result in Store("s.db").waiting()] == [RIGHT]


def test_pruned_text_is_in_no_file_while_another_program_has_the_store_open(tmp_path):
    with closing(Store(tmp_path / "s.db")) as server, closing(Store(tmp_path / "s.db")) as other:
        server.add(result_of(flagged=True, response="A private matter."))
        assert other.prune(timedelta(0)) == 1
        assert not [file for file in tmp_path.glob("s.db*") if b"private" in file.read_bytes()]


def test_a_person_reviews_and_the_label_is_kept(cli):
    for response in (RIGHT, "It opened in 2004."):
        cli(
            "check",
            "--response",
            response,
            "--context",
            RIGHT,
            "--risk",
            "critical",
            "--store",
            "s.db",
        )
    first, second = (
        row["provenance"]["call_id"]
        for row in json.loads(cli("review", "list", "--store", "s.db", "--json").out)
    )
    assert f"context 1: {RIGHT}" in cli("review", "show", first[:10], "--store", "s.db").out
    assert cli("review", "approve", first[:10], "--store", "s.db").code == 0
    store = Store("s.db")
    store.reject(second, "wrong bridge")
    assert not list(store.waiting())
    assert [(r.is_hallucinated, r.tags) for r in store.labelled()] == [
        (False, {}),
        (True, {"review_note": "wrong bridge"}),
    ]
    assert "1 hallucinated and 1 sound" in cli("calibrate", "--store", "s.db").err
    with pytest.raises(InputError):
        store.approve("zzz")


def test_exports_are_a_batch_input_and_preference_pairs(cli, tmp_path):
    import anyio

    anyio.run(
        lambda: Checker(FakeSampler([WRONG, RIGHT]), store="s.db").guard("When?", context=RIGHT)
    )
    pair = json.loads(cli("export", "pairs", "--store", "s.db").out)
    assert (pair["chosen"], pair["rejected"]) == tuple(
        [{"role": "assistant", "content": text}] for text in (RIGHT, WRONG)
    )
    assert RIGHT in pair["prompt"][0]["content"]
    cli("export", "--store", "s.db", "-o", "archive.jsonl")
    assert "1 block" in cli("batch", "archive.jsonl", "-o", "run.jsonl").out


def test_pruning_keeps_what_waits(tmp_path):
    store = Store(tmp_path / "s.db")
    store.add(result_of(flagged=True))
    store.add(result_of(decision="review"))
    assert (store.prune(timedelta(days=1)), store.prune(timedelta(0))) == (0, 2)
    assert (len(list(store.archive())), len(list(store.waiting()))) == (0, 1)


def test_four_processes_lose_nothing_and_a_kill_damages_nothing(tmp_path):
    def writer(count):
        return subprocess.Popen(
            [sys.executable, "-c", WRITER, path, str(count)], cwd=ROOT, stdout=subprocess.PIPE
        )

    path = tmp_path / "s.db"
    assert [(w.communicate(), w.returncode)[1] for w in [writer(100) for _ in range(4)]] == [0] * 4
    assert query(path, "SELECT count(*) FROM checks") == 400
    with writer(10**6) as doomed:
        for _ in range(20):
            doomed.stdout.readline()
        doomed.kill()
    assert query(path, "PRAGMA integrity_check") == "ok"
    assert (
        query(path, "SELECT count(*) FROM checks")
        == query(path, "SELECT count(*) FROM texts")
        >= 420
    )


def fill(count, *, hours_ago=0, **fields):
    with patch("time.time", return_value=time.time() - 3600 * hours_ago):
        Store("s.db").add(*(result_of(**fields) for _ in range(count)))


def test_the_monitor_alerts_on_low_faithfulness_and_shows_failures(cli):
    fill(12, tags={"prompt_template": "good"})
    fill(12, flagged=True, hours_ago=30, tags={"prompt_template": "good"})
    fill(3, status="failed", tags={"prompt_template": "good"})
    fill(9, flagged=True, tags={"prompt_template": "bad"})
    quiet = cli("monitor", "--store", "s.db", "--json")
    good = next(group for group in json.loads(quiet.out)["groups"] if group["value"] == "good")
    assert (quiet.code, good["mean_support"], good["failed"]) == (0, 1, 3)
    loud = cli("monitor", "--store", "s.db", "--min-count", 9)
    assert (loud.code, "ALERT bad" in loud.out, "hallucination_alert" in loud.err) == (
        1,
        True,
        True,
    )
    assert "ALERT good" in cli("monitor", "--store", "s.db", "--window", "2d").out


@pytest.mark.parametrize(("flagged_now", "code"), [(6, 0), (25, 1)])
def test_the_monitor_alerts_on_a_clear_rise_under_consistency(cli, flagged_now, code):
    for flagged, hours_ago in ((5, 48), (flagged_now, 0)):
        fill(flagged, flagged=True, method="consistency", hours_ago=hours_ago)
        fill(50 - flagged, method="consistency", hours_ago=hours_ago)
    assert cli("monitor", "--store", "s.db").code == code
