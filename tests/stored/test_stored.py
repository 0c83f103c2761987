"""Files as released versions wrote them, one folder for each format. They never change."""

import json
import shutil
import sqlite3
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import pytest

from selfcheck import Checker, FakeSampler, Policy, SelfCheckError, Store
from selfcheck.batch import read_run, run_batch
from selfcheck.knowledge.index import Index
from selfcheck.scorers import registry
from selfcheck.store.monitor import monitor


class Later:
    """A scorer that a later release adds to the defaults."""

    name = "later"

    async def score(self, task):
        raise AssertionError("no finished row is checked again")


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(Path(__file__).with_name("1"), tmp_path / "1")


async def test_a_run_file_opens_whole_and_resumes_without_a_call(stored):
    run, model = stored / "run.jsonl", FakeSampler("Something else.")
    before = list(read_run(run))
    assert [r.status for r in before] == ["checked", "checked", "abstained", "failed"]
    claim = before[1].flagged[0]
    assert (claim.error_type, claim.evidence[0].document_id) == ("number", "d1")
    progress = await run_batch(Checker(model, n_samples=2), stored / "input.jsonl", run)
    assert (progress.resumed, model.requests) == (3, [])
    assert list(read_run(run))[:3] == before[:3]


@pytest.mark.parametrize("scorers", [None, ["nli", "bertscore", "ngram", "numbers"]])
async def test_a_run_resumes_although_the_default_scorers_have_changed(
    stored, monkeypatch, scorers
):
    monkeypatch.setitem(registry.LOCAL, "later", Later)
    monkeypatch.setattr(registry, "BUILT_IN", (*registry.BUILT_IN, "later"))
    run, checker = stored / "run.jsonl", Checker(FakeSampler("No."), n_samples=2, scorers=scorers)
    finished = run.read_bytes().splitlines()[:3]
    assert (await run_batch(checker, stored / "input.jsonl", run)).resumed == 3
    assert run.read_bytes().splitlines()[:3] == finished


async def test_a_run_does_not_resume_with_scorers_that_the_user_changed(stored):
    checker = Checker(FakeSampler("No."), n_samples=2, scorers=["ngram"])
    with pytest.raises(SelfCheckError, match=r"other settings \(scorers\)"):
        await run_batch(checker, stored / "input.jsonl", stored / "run.jsonl")


async def test_a_finished_row_is_kept_although_a_tag_is_now_read_otherwise(stored):
    rows = [json.loads(line) for line in (stored / "input.jsonl").read_bytes().splitlines()[:3]]
    rows[0]["share"] = "15%"
    checker = Checker(FakeSampler("No."), n_samples=2)
    assert (await run_batch(checker, rows, stored / "run.jsonl")).resumed == 3


async def test_a_cache_still_answers(stored):
    model = FakeSampler("Something else.")
    async with Checker(model, n_samples=2, cache=stored / "cache.sqlite") as checker:
        result = await checker.check("When did the bridge open?")
    assert (result.response, model.requests) == ("The bridge opened in 2004.", [])


def test_a_store_keeps_its_queue_labels_pairs_and_figures(stored):
    with closing(Store(stored / "store.sqlite")) as store:
        assert [r.response for r in store.waiting()] == ["It is long."]
        labels = [(r.is_hallucinated, r.tags["review_note"]) for r in store.labelled()]
        assert labels == [(False, "Seen")]
        assert [row["response"] for row in store.archive()] == ["It opened in 1999."]
        (pair,) = store.preference_pairs()
        assert pair["chosen"][0]["content"] == "It opened in 2004."
        assert monitor(store, timedelta(days=36_500), 0.9, 10)["groups"][0]["checks"] == 4


def test_an_index_is_still_searched(stored):
    index = Index(stored / "index.sqlite")
    with closing(index.database):
        passages, documents = index.fetch(index.bm25("Has Luma parking?", 1))
        assert (documents[0].id, documents[0].trusted) == ("depot", True)
        assert False in [field.value for passage in passages for field in passage.fields]
        assert index.vectors("sentence-transformers/all-MiniLM-L6-v2")[1].shape == (2, 384)


def test_a_policy_file_keeps_its_meaning(stored):
    assert Policy.load(stored / "policy.toml") == Policy(
        numbers="block_early",
        rewrites=1,
        fallback={"en": "Please ask us.", "zh": "请联系我们。"},
        thresholds={"medium": 0.9},
        uncertain_band={"faithfulness": (0.15, 0.3)},
        risk={"category": {"medical": "critical"}},
    )


def test_a_newer_format_is_refused(stored):
    with closing(sqlite3.connect(stored / "store.sqlite")) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(SelfCheckError, match="format 99, which needs a newer selfcheck"):
        next(Store(stored / "store.sqlite").waiting())
