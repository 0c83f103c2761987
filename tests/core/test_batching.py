import asyncio
import multiprocessing
import threading

import pytest

from selfcheck.core.batching import Batcher
from selfcheck.core.tasks import in_thread
from tests.helpers import until


async def test_checks_share_batches_and_equal_items_are_computed_once():
    batches = []
    batcher = Batcher(
        lambda items: batches.append(items) or [item * 2 for item in items], size=10, remembered=10
    )
    assert await asyncio.gather(batcher([1, 2, 2]), batcher([2, 3])) == [[2, 4, 4], [4, 6]]
    assert await batcher([3]) == [6]
    assert batches == [[1, 2, 3]]


async def test_a_cancelled_caller_leaves_no_work_behind():
    batches, release = [], threading.Event()
    batcher = Batcher(lambda items: batches.append(items) or (release.wait(10) and items), size=1)
    task = asyncio.create_task(batcher([1, 2, 3]))
    await until(lambda: batches)
    task.cancel()
    await asyncio.gather(task, return_exceptions=True)
    release.set()
    assert await batcher([4]) == [4]
    assert batches == [[1], [4]]


async def test_a_small_call_ends_while_a_large_ones_batch_still_runs():
    batches, release = [], threading.Event()

    def run(items):
        batches.append(items)
        return items if items == ["small"] or release.wait(10) else []

    batcher = Batcher(run, size=2, width=2)
    large = asyncio.create_task(batcher(range(6)))
    await until(lambda: batches)
    assert await batcher(["small"]) == ["small"]
    assert batches == [[0, 1], ["small"]]
    release.set()
    assert await large == list(range(6))


async def test_large_calls_take_turns():
    batches = []
    batcher = Batcher(lambda items: batches.append(items) or items, size=2)
    await asyncio.gather(batcher("abcd"), batcher("wxyz"))
    assert ["".join(batch) for batch in batches] == ["ab", "wx", "cd", "yz"]


async def test_an_item_that_another_batch_is_computing_is_awaited():
    batches, release = [], threading.Event()
    batcher = Batcher(lambda i: batches.append(i) or (release.wait(10) and i), size=2, width=2)
    first = asyncio.create_task(batcher([1]))
    await until(lambda: batches)
    second = asyncio.create_task(batcher([2, 1]))
    await until(lambda: len(batches) == 2)
    release.set()
    assert (await first, await second, batches) == ([1], [2, 1], [[1], [2]])


async def test_a_failure_is_not_remembered():
    divisors = iter([0, 2])
    batcher = Batcher(lambda items: [items[0] / next(divisors)], size=1, remembered=5)
    with pytest.raises(ZeroDivisionError):
        await batcher([4])
    assert await batcher([4]) == [2]


async def test_what_is_remembered_is_bounded_by_weight():
    seen = []
    batcher = Batcher(lambda items: seen.extend(items) or items, size=1, remembered=5, weigh=len)
    for word in ("ab", "cd", "ab", "efg", "ab", "cd"):
        await batcher([word])
    assert seen == ["ab", "cd", "efg", "cd"]


async def test_a_long_job_on_text_does_not_hold_up_a_short_one():
    release = threading.Event()
    assert await asyncio.gather(in_thread(release.wait, 10), in_thread(release.set)) == [True, None]


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
async def test_a_child_forked_in_the_middle_of_a_batch_computes_for_itself():
    batches, release = [], threading.Event()

    def run(items):
        batches.append(items)
        return items if len(batches) > 1 or release.wait(60) else []

    batcher = Batcher(run, size=1)
    task = asyncio.create_task(batcher([1]))
    await until(lambda: batches)
    child = multiprocessing.get_context("fork").Process(target=lambda: asyncio.run(batcher([1])))
    child.start()
    child.join(30)
    code = child.exitcode
    child.kill()
    release.set()
    assert (code, await task) == (0, [1])
