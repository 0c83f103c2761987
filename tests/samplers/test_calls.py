import asyncio
import threading
import time

import pytest

from selfcheck import (
    BudgetError,
    Checker,
    FakeSampler,
    InputError,
    Limits,
    ProviderError,
    Sampling,
    SelfCheckError,
)
from selfcheck.samplers import Reply
from tests.helpers import codes, until

FACT = "The bridge opened in 2004."


def quick(model, **options):
    return Checker(model, scorers=["ngram"], **options)


async def test_the_response_and_ten_samples_are_in_flight_together():
    model = FakeSampler(FACT, delay=0.2)
    await quick(model, n_samples=10).check("When?")
    assert model.most_in_flight == 11


async def test_one_limit_holds_over_all_checks_and_the_queue_is_not_timed():
    model = FakeSampler(FACT, delay=0.05)
    checker = quick(model, n_samples=1, limits=Limits(concurrency=2, timeout=0.25))
    results = [result async for result in checker.check_many(["When?"] * 20)]
    assert model.most_in_flight == 2
    assert [result.usage.calls for result in results] == [2] * 20


async def test_a_call_that_hangs_times_out():
    with pytest.raises(ProviderError, match="no reply in"):
        await quick(
            FakeSampler(FACT, delay=60), limits=Limits(timeout=0.02, retry_deadline=0)
        ).check("When?")


async def test_cancelling_a_check_cancels_its_calls():
    model = FakeSampler(FACT, delay=60)
    task = asyncio.create_task(quick(model).check("When?"))
    await until(lambda: model.in_flight == 6)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert model.in_flight == 0


async def test_a_function_gets_the_messages_with_nothing_added():
    seen = []

    async def model(messages):
        seen.append(messages)
        return FACT

    result = await quick(model, n_samples=1).check("When?")
    assert seen == [[{"role": "user", "content": "When?"}]] * 2
    assert (result.usage.cost, result.usage.input_tokens) == (None, None)


async def test_a_plain_function_runs_in_threads_side_by_side():
    together = threading.Barrier(3)

    def model(messages):
        together.wait(30)
        return FACT

    assert (await quick(model, n_samples=2).check("When?")).samples == [FACT] * 2


async def test_a_plain_function_that_hangs_times_out():
    freed = threading.Event()
    with pytest.raises(ProviderError, match="no reply in"):
        await quick(lambda _: freed.wait(), limits=Limits(timeout=0.02, retry_deadline=0)).check(
            "?"
        )
    freed.set()


@pytest.mark.parametrize(
    "model",
    [
        lambda _: asyncio.sleep(0, FACT),
        lambda _: asyncio.get_running_loop().run_in_executor(None, str, FACT),
    ],
)
async def test_a_plain_function_may_return_an_awaitable(model):
    assert (await quick(model, n_samples=1).check("When?")).response == FACT


async def test_a_call_that_hangs_on_a_busy_server_still_times_out():
    async def model(messages):
        await asyncio.sleep(3600 if messages[0]["content"] == "Hang" else 0.001)
        return FACT

    checker = quick(model, limits=Limits(concurrency=2, timeout=1, retry_deadline=0))
    hung = asyncio.create_task(checker.check("Hang", samples=[FACT]))
    async with asyncio.timeout(60):
        while not hung.done():
            await checker.check("When?", samples=[FACT])
    assert hung.exception().code == "timeout"


async def test_lost_samples_are_counted_and_the_rest_used():
    result = await quick(FakeSampler([FACT] * 5 + [RuntimeError("down")])).check("When?")
    assert len(result.samples) == 4
    assert "1 of 5" in result.reasons[codes(result).index("lost_samples")].message


async def test_the_budget_of_calls_is_never_passed_and_renews_with_its_period():
    model = FakeSampler(FACT)
    checker = quick(model, n_samples=2, limits=Limits(max_calls=4, period=1))
    first, second = [await anext(checker.check_many(["When?"])) for _ in range(2)]
    assert (first.status, second.status, codes(second)[0]) == ("checked", "failed", "budget")
    assert len(model.requests) <= 4
    await asyncio.sleep(1)
    assert (await checker.check("When?")).status == "checked"


async def test_the_budget_of_money_overruns_by_one_call_at_most():
    model = FakeSampler([Reply(FACT, cost=0.1)], delay=0.01)
    with pytest.raises(BudgetError):
        await quick(model, n_samples=20, limits=Limits(max_cost=0.45)).check("When?")
    assert len(model.requests) == 5


async def test_a_budget_of_money_needs_a_price():
    with pytest.raises(InputError, match="price"):
        Checker("openai:unheard-of", limits=Limits(max_cost=1))
    with pytest.raises(SelfCheckError, match="price"):
        await quick(FakeSampler(FACT), limits=Limits(max_cost=1)).check("When?")


async def test_calls_are_spaced_by_the_rate_limit():
    times = []
    model = FakeSampler(lambda _: times.append(time.monotonic()) or FACT)
    start = time.monotonic()
    await quick(model, n_samples=4, limits=Limits(requests_per_minute=1200)).check("When?")
    assert times[-1] - start >= 0.19


async def test_the_cache_keeps_samples_apart_and_a_second_run_makes_no_call(tmp_path):
    model = FakeSampler([f"It opened in {2000 + n}." for n in range(6)])
    first, second = [await quick(model, cache=tmp_path / "c.db").check("When?") for _ in range(2)]
    assert len(set(first.samples)) == 5
    assert (second.samples, second.claims) == (first.samples, first.claims)
    assert (second.usage.calls, second.usage.cached_calls, len(model.requests)) == (0, 6, 6)
    other = await quick(model, cache=tmp_path / "c.db", sampling=Sampling(temperature=0.5)).check(
        "When?"
    )
    assert other.usage.calls == 5
