"""Running work side by side, and off the event loop."""

import os
import threading
from collections.abc import Awaitable, Callable, Hashable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import anyio
from anyio.lowlevel import RunVar

T = TypeVar("T")

# More threads finish no sooner, but a small check need not wait while a long text is read.
_TEXT_WIDTH = 4
_owned: RunVar[WeakKeyDictionary[object, dict[str, Any]]] = RunVar("selfcheck_loop_state")
_locks: dict[Hashable, AbstractContextManager[Any]] = {}


def process_lock(name: Hashable) -> AbstractContextManager[Any]:
    """A forked child gets its own, as the thread that held the parent's does not come along."""
    return _locks.setdefault((os.getpid(), name), threading.RLock())


def loop_state(owner: object) -> dict[str, Any]:
    """What `owner` keeps for the running event loop. Locks and connections cannot outlive one."""
    if (owned := _owned.get(None)) is None:
        _owned.set(owned := WeakKeyDictionary())
    return owned.setdefault(owner, {})


async def in_thread(
    function: Callable[..., T], *args: Any, lane: str = "text", width: int = 1
) -> T:
    """Run blocking work in a thread, `width` jobs of a lane at a time.

    The lanes are our own, so that a busy checker never uses up its host's thread pool.
    """
    lanes = loop_state(in_thread)
    if lane not in lanes:
        lanes[lane] = anyio.CapacityLimiter(_TEXT_WIDTH if lane == "text" else width)
    return await anyio.to_thread.run_sync(partial(function, *args), limiter=lanes[lane])


@contextmanager
def ungrouped() -> Iterator[None]:
    """Raise a task group's first error as itself."""
    try:
        yield
    except BaseExceptionGroup as group:
        first: BaseException = group
        while isinstance(first, BaseExceptionGroup):
            first = first.exceptions[0]
        raise first from first.__cause__


async def gather(jobs: Iterable[Callable[[], Awaitable[T]]]) -> list[T]:
    """Run jobs at once. The first to fail cancels the rest, and its error is raised."""
    results: dict[int, T] = {}

    async def run(number: int, job: Callable[[], Awaitable[T]]) -> None:
        results[number] = await job()

    with ungrouped():
        async with anyio.create_task_group() as group:
            for number, job in enumerate(jobs):
                group.start_soon(run, number, job)
    return [results[number] for number in range(len(results))]
