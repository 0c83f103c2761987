import json
import shutil
import time
from pathlib import Path
from unittest.mock import patch

from selfcheck import Checker, FakeSampler
from selfcheck.batch import run_batch
from tests.helpers import ROOT

NIGHTLY = "batch in.txt --model openai:llama --scorer ngram --n-samples 1 --cache c.db -o".split()


def test_a_batch_says_that_it_drew_nothing_and_how_old_its_replies_are(cli, provider):
    Path("in.txt").write_text("Why?\nHow?\n")
    with patch("time.time", return_value=time.time() - 26 * 3600):
        assert cli(*NIGHTLY, "monday.jsonl").err == ""
    said = cli(*NIGHTLY, "monday.jsonl").err
    assert ("drew nothing" in said, "2 of 2 rows were already in" in said) == (True, True)
    done = cli(*NIGHTLY, "tuesday.jsonl", "--json")
    assert "drew nothing" in done.err
    assert "4 of the replies came from the cache, and the oldest was drawn 26 hours ago" in done.err
    assert json.loads(done.out)["cache_age"] // 3600 == 26
    Path("in.txt").write_text("Why?\nWhen?\n")
    said = cli(*NIGHTLY, "wednesday.jsonl").err
    assert ("drew nothing" in said, "26 hours ago" in said) == (False, True)


async def test_a_reply_without_a_date_is_not_taken_for_a_new_one(tmp_path):
    cache = shutil.copyfile(ROOT / "tests/stored/1/cache.sqlite", tmp_path / "cache.sqlite")
    prompts = ["When did the bridge open?", "Why?"]
    async with Checker(FakeSampler("So."), scorers=["ngram"], n_samples=2, cache=cache) as checker:
        progress = await run_batch(checker, prompts, tmp_path / "run.jsonl")
    assert (progress.calls, progress.cached_calls, progress.cache_age) == (3, 3, None)
