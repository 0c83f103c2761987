import asyncio
import json
import time
from functools import partial

import anthropic
import pytest

from selfcheck import Checker, FakeSampler, InputError, Limits, Sampling, SelfCheckError
from selfcheck.batch import read_run, run_batch
from selfcheck.batch.provider_engine import on_provider
from selfcheck.samplers import AnthropicSampler
from tests.helpers import judge_reply, until
from tests.provider import ANSWER, KEY, error

both = pytest.mark.parametrize("model", ["anthropic:claude-haiku-5-5", "openai:gpt-6-luna"])
ROWS = ["A?", "B?", "C?", "D?"]
# 100 tokens at $0.10 a million and 20 at $0.50, at half price.
A_CALL = 10e-6


@pytest.fixture
def said():
    return []


@pytest.fixture
def run(provider, tmp_path, said):
    path = tmp_path / "run.jsonl"

    async def run(model, rows=ROWS, **options):
        async with Checker(model, **{"scorers": ["ngram"], "n_samples": 2, **options}) as checker:
            engine = partial(on_provider, checker, path, said.append)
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
    batches.fault = lambda *_: len(batches.jobs) == 2 and error(401, "not now")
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


@both
async def test_prompts_and_replies_are_deleted_from_the_account(provider, run, model):
    provider.override = lambda body: asked(body) == "B?" and error(400, "bad row")
    assert (await run(model))[0].failed == 1
    assert provider.batches.files == {}


@both
async def test_a_run_killed_before_it_deleted_a_batch_does_so_later(provider, run, model):
    batches, tried = provider.batches, []
    busy = error(503, "busy", {"retry-after": "60"})
    batches.fault = lambda method, _: method == "DELETE" and (tried.append(1) or busy)
    await killed(run(model), lambda: tried)
    batches.fault = lambda *_: None
    progress, _ = await run(model)
    assert (progress.done, progress.calls, len(batches.jobs), batches.files) == (4, 12, 1, {})


@both
async def test_a_batch_that_cannot_be_deleted_is_named(provider, run, model, said):
    provider.batches.fault = lambda method, _: method == "DELETE" and error(403, "no rights")
    assert (await run(model))[0].done == 4
    assert "Could not delete the batch batch_0" in said[-1]


@pytest.mark.parametrize("status", [400, 503])
async def test_an_upload_that_became_no_batch_is_deleted(provider, run, status):
    refusal = error(status, "not now", {"retry-after-ms": "1"})
    provider.batches.fault = lambda *call: creating(*call) and refusal
    with pytest.raises(SelfCheckError, match="not now"):
        await run("openai:gpt-6-luna")
    provider.batches.fault = lambda *_: None
    assert ((await run("openai:gpt-6-luna"))[0].done, provider.batches.files) == (4, {})


@pytest.mark.parametrize("queue", [150, 40], ids=["some rows", "less than a row"])
async def test_a_batch_too_large_for_the_account_is_halved(provider, run, queue):
    provider.batches.queue = queue
    progress, _ = await run("openai:gpt-6-luna", limits=Limits(max_calls=12))
    assert (progress.done, progress.failed, progress.calls) == (4, 0, 12)
    assert (len(provider.usages), provider.batches.files) == (12, {})


async def test_a_request_too_large_for_any_batch_fails_its_own_row(provider, run):
    provider.batches.queue = 25_000
    _, results = await run("openai:gpt-6-luna", ["Long? " * 20_000, "B?"], n_samples=1)
    assert [result.status for result in results] == ["failed", "checked"]
    assert "Enqueued token limit" in results[0].error.message


async def test_a_queue_that_other_batches_fill_stops_the_run(provider, run):
    provider.batches.queue = 0
    with pytest.raises(SelfCheckError, match="takes no more batches: Enqueued token limit"):
        await run("openai:gpt-6-luna")
    provider.batches.queue = 1000
    assert (await run("openai:gpt-6-luna"))[0].done == 4


@both
async def test_other_settings_or_engines_do_not_pay_again(provider, run, model, tmp_path):
    provider.batches.held = True
    await killed(run(model, sampling=Sampling(max_tokens=50)), lambda: provider.batches.polls)
    provider.batches.held = False
    with pytest.raises(InputError, match=r"other settings .*max_tokens=50"):
        await run(model, sampling=Sampling(max_tokens=60))
    async with Checker(model, scorers=["ngram"]) as checker:
        with pytest.raises(InputError, match=r"12 requests .* --engine provider"):
            await run_batch(checker, ROWS, tmp_path / "run.jsonl")
    assert (await run(model, sampling=Sampling(max_tokens=50)))[0].calls == 12
    assert (len(provider.batches.bodies), provider.bodies) == (12, [])


async def test_a_batch_is_reported_although_its_rows_are_gone(provider, run, said):
    provider.batches.held = True
    await killed(run("openai:gpt-6-luna"), lambda: provider.batches.polls)
    provider.batches.held = False
    await run("openai:gpt-6-luna", ["E?"])
    assert "The batch batch_0 answered 12 requests, at $0.0001." in said


@both
async def test_the_local_engine_takes_over_rows_that_a_cancelled_batch_failed(
    provider, run, model, tmp_path
):
    provider.batches.cancelled = True
    _, results = await run(model)
    assert all("is cancelled" in result.error.message for result in results)
    async with Checker(model, scorers=["ngram"], n_samples=2) as checker:
        progress = await run_batch(checker, ROWS, tmp_path / "run.jsonl")
    assert (progress.done, progress.failed) == (4, 0)


async def test_a_batch_whose_results_are_archived_fails_its_rows_once(provider, run):
    batches, model = provider.batches, "anthropic:claude-haiku-5-5"
    batches.held = True
    await killed(run(model), lambda: batches.polls)
    batches.held, batches.jobs["batch_0"]["ended"] = False, "completed"
    assert all("is archived" in result.error.message for result in (await run(model))[1])
    assert (await run(model))[0].failed == 0


@pytest.mark.parametrize("made", [False, True], ids=["never made", "made"])
async def test_another_programs_batch_is_not_waited_for_or_deleted(provider, run, made):
    batches, model, cut = provider.batches, "anthropic:claude-haiku-5-5", []

    def add_anothers(name, **state):
        job = {"requests": dict.fromkeys(range(12)), "chat": False, "at": time.time()}
        batches.jobs[name] = job | {"ended": None, "held": True} | state

    def hang(*call):
        return creating(*call) and (cut.append(1) or error(503, "", {"retry-after": "60"}))

    add_anothers("before")
    setattr(batches, "lost" if made else "fault", hang)
    await killed(run(model), lambda: cut)
    batches.lost = batches.fault = lambda *_: None
    add_anothers("after", ended=None if made else "completed")
    async with asyncio.timeout(30):
        assert (await run(model))[0].done == 4
    assert [name for name, job in batches.jobs.items() if not job.get("deleted")] == [
        "before",
        "after",
    ]
    assert len(provider.usages) == 12


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("Bedrock", {"api_key": KEY, "aws_region": "us-east-1"}),
        ("Vertex", {"access_token": KEY, "region": "global", "project_id": "p"}),
        ("Foundry", {"api_key": KEY}),
    ],
)
async def test_a_cloud_client_without_batches_is_refused_by_name(
    provider, run, tmp_path, kind, options
):
    async with getattr(anthropic, f"AsyncAnthropic{kind}")(base_url=provider.url, **options) as own:
        with pytest.raises(SelfCheckError, match=f"batch.*{kind}|{kind}.*batch"):
            await run(AnthropicSampler("claude-haiku-5-5", client=own))
    assert not list(tmp_path.glob("*.batches*"))
