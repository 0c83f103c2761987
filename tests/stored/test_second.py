"""Run files, caches, stores and policies with the optional fields that release 0.1.0 added."""

import json
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from selfcheck import Checker, FakeSampler, Policy, Store
from selfcheck.batch import read_run, run_batch
from selfcheck.report.replay import Replay
from tests.helpers import codes


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(Path(__file__).with_name("2"), tmp_path / "2")


def is_kept(written, read):
    if isinstance(written, dict):
        return all(key in read and is_kept(value, read[key]) for key, value in written.items())
    if isinstance(written, list):
        return len(written) == len(read) and all(map(is_kept, written, read))
    return written == read


async def test_a_run_opens_whole_replays_and_resumes_without_a_call(stored):
    run, model = stored / "checked.jsonl", FakeSampler("Something else.")
    lines = run.read_bytes().splitlines()
    for line, result in zip(lines, read_run(run), strict=True):
        assert is_kept(json.loads(line), result.model_dump(mode="json"))
        assert Replay(result).decision(Policy()) == result.decision
    progress = await run_batch(Checker(model, n_samples=2), stored / "input.jsonl", run)
    assert (progress.resumed, model.requests, run.read_bytes().splitlines()) == (4, [], lines)


async def test_its_cache_answers_and_its_store_keeps_the_queue(stored):
    model = FakeSampler("Something else.")
    async with Checker(model, n_samples=2, cache=stored / "cache.sqlite") as checker:
        result = await checker.check("When did the bridge open?")
    assert (result.response, model.requests) == ("The bridge opened in 2004.", [])
    with closing(Store(stored / "store.sqlite")) as store:
        assert [result.response for result in store.waiting()] == ["It is long."]


async def test_a_calibrated_policy_applies_and_is_called_stale(stored):
    checker = Checker(policy=stored / "policy.toml")
    result = await checker.check(response="It is red.", context="It is red.")
    assert (result.decision, "stale_calibration" in codes(result)) == ("pass", True)
