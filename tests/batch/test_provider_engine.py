import asyncio
import json
from functools import partial

import pytest

from selfcheck import Checker, FakeSampler, InputError, Limits, Sampling, SelfCheckError
from selfcheck.batch import read_run, run_batch
from selfcheck.batch.provider_engine import on_provider
from tests.helpers import judge_reply, until
from tests.provider import ANSWER, error

both = pytest.mark.parametrize("model", ["anthropic:claude-haiku-5-5", "openai:gpt-6-luna"])
ROWS = ["A?", "B?", "C?", "D?"]
# 100 tokens at $0.10 a million and 20 at $0.50, at half price.
A_CALL = 10e-6


@pytest.fixture
def run(provider, tmp_path):
    path = tmp_path / "run.jsonl"

    async def run(model, rows=ROWS, **options):
        async with Checker(model, **{"scorers": ["ngram"], "n_samples": 2, **options}) as checker:
            engine = partial(on_provider, checker, path, lambda _: None)
            progress = await run_batch(checker, rows, path, _engine=engine)
        return progress, list(read_run(path))

    return run


def asked(body):
    return body["messages"][-1]["content"]


def creating(method, path):
    return method == "POST" and path.endswith("/batches")


async def killed(running, when):
    task = asyncio.create_task(running)
    await until(when)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task


@both
async def test_each_row_gets_its_own_draws_at_half_price(provider, run, model, tmp_path):
    provider.answer = lambda body: f"{ANSWER} It answers {asked(body)[0]}."
    progress, results = await run(model)
    for row, result in zip(ROWS, results, strict=True):
        assert [result.response, *result.samples] == [f"{ANSWER} It answers {row[0]}."] * 3
    assert (provider.bodies, len(provider.batches.jobs)) == ([], 1)
    assert (progress.calls, progress.cost) == (12, pytest.approx(12 * A_CALL))
    assert not list(tmp_path.glob("*.batches*"))


@both
async def test_a_run_killed_while_it_waits_collects_the_same_batch(provider, run, model):
    provider.batches.held = True
    await killed(run(model), lambda: provider.batches.polls)
    provider.batches.held = False
    progress, _ = await run(model)
    assert (progress.done, progress.failed, len(provider.batches.bodies)) == (4, 0, 12)


@both
async def test_a_batch_whose_receipt_was_lost_is_found_among_others(provider, run, model):
    batches = provider.batches
    await run(model, ["W?", "X?", "Y?", "Z?"])
    batches.lost = lambda *call: creating(*call) and error(502, "lost")
    batches.fault = lambda method, _: method == "GET" and error(401, "not now")
    rows = ["W?", "X?", "Y?", "Z?", *ROWS]
    with pytest.raises(SelfCheckError, match="run again to collect"):
        await run(model, rows)
    batches.fault = lambda *_: None
    progress, _ = await run(model, rows)
    assert (progress.done, progress.failed, len(batches.jobs)) == (4, 0, 2)


@both
async def test_passing_faults_of_the_api_are_waited_out(provider, run, model):
    seen = set()

    def fail_once(*call):
        first = call not in seen
        seen.add(call)
        return first and error(503, "busy", {"retry-after-ms": "1"})

    provider.batches.fault = fail_once
    progress, _ = await run(model)
    assert (progress.done, progress.failed, len(provider.batches.bodies)) == (4, 0, 12)


@both
async def test_only_rows_whose_requests_failed_or_expired_fail_and_only_they_go_again(
    provider, run, model
):
    refusal = error(400, "bad row", type="invalid_request_error")
    provider.override = lambda body: asked(body) == "B?" and refusal
    provider.batches.expires = lambda body: asked(body) == "C?"
    _, results = await run(model)
    assert [r.error and r.error.code for r in results] == [None, "rejected", "timeout", None]
    provider.override = provider.batches.expires = lambda _: None
    _, results = await run(model)
    assert [result.status for result in results] == ["checked"] * 4
    assert sorted(map(asked, provider.batches.bodies[12:])) == ["B?"] * 3 + ["C?"] * 3


@both
async def test_a_fault_of_the_account_stops_the_run_once(provider, run, model):
    rows = [f"{n}?" for n in range(50)]
    provider.override = lambda _: error(400, "no", type="billing_error")
    with pytest.raises(SelfCheckError, match="Add credit"):
        await run(model, rows, n_samples=1)
    provider.override = lambda _: None
    assert (await run(model, rows, n_samples=1))[0].done == 50


@both
@pytest.mark.parametrize("limits", [Limits(max_calls=8), Limits(max_cost=8 * A_CALL)])
async def test_only_whole_rows_within_the_budget_are_submitted(provider, run, model, limits):
    progress, results = await run(model, limits=limits)
    assert (len(results), len(provider.batches.bodies)) == (2, 6)
    assert "budget" in progress.stopped
    assert ((await run(model))[0].done, len(provider.batches.bodies)) == (2, 12)


async def test_a_batch_that_is_out_counts_against_the_budget_after_a_kill(provider, run):
    provider.batches.held = True
    limited = partial(run, "openai:gpt-6-luna", limits=Limits(max_calls=8))
    await killed(limited(), lambda: provider.batches.polls)
    provider.batches.held = False
    assert ((await limited())[0].done, len(provider.batches.bodies)) == (2, 6)


async def test_a_refused_setting_is_left_out_of_a_second_batch(provider, run):
    _, results = await run("openai:gpt-6-luna", sampling=Sampling(temperature=0.5))
    assert [len(result.samples) for result in results] == [2] * 4
    assert [len(job["requests"]) for job in provider.batches.jobs.values()] == [12, 8]


async def test_what_is_given_cached_or_repeated_is_not_submitted(provider, run, tmp_path):
    model, cache = "openai:gpt-6-luna", tmp_path / "c.db"
    async with Checker(model, scorers=["ngram"], n_samples=2, cache=cache) as checker:
        await checker.check("A?")
    given = {"prompt": "C?", "response": ANSWER, "samples": [ANSWER]}
    progress, _ = await run(model, ["A?", "B?", "B?", given], cache=cache)
    assert (progress.done, progress.calls) == (4, 3)
    assert [*map(asked, provider.batches.bodies)] == ["B?"] * 3


async def test_the_judge_is_asked_directly(provider, run):
    judge = FakeSampler(
        lambda r: judge_reply(json.loads(r.messages[-1]["content"]), verdict="supported")
    )
    _, results = await run("openai:gpt-6-luna", ["A?"], judge=judge, scorers=["llm"])
    assert (results[0].status, len(provider.batches.bodies)) == ("checked", 3)
    assert results[0].usage.calls == 3 + len(judge.requests) > 3


async def test_what_cannot_go_through_a_batch_api_is_refused(provider, run):
    with pytest.raises(InputError, match="needs a model anthropic:ID"):
        await run(FakeSampler(ANSWER))
    with pytest.raises(InputError, match="adaptive"):
        await run("openai:llama", sampling=Sampling(adaptive=True))
    provider.batches.fault = lambda *_: error(404, "page not found")
    with pytest.raises(InputError, match="no batch API"):
        await run("openai:llama")
