"""Running an async function over a stream, a bounded number of items at a time."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterable, Callable, Coroutine, Iterable
from contextlib import aclosing
from typing import Any, TypeVar

In = TypeVar("In")
Out = TypeVar("Out")


async def _each(items: Iterable[In] | AsyncIterable[In]) -> AsyncGenerator[In, None]:
    if isinstance(items, AsyncIterable):
        async for item in items:
            yield item
    else:
        for item in items:
            yield item


async def mapped(
    function: Callable[[In], Coroutine[Any, Any, Out]],
    items: Iterable[In] | AsyncIterable[In],
    *,
    window: int,
    ordered: bool,
) -> AsyncGenerator[Out, None]:
    """Plain asyncio tasks, because a task group cannot stay open across a `yield`."""
    running: deque[asyncio.Task[Out]] = deque()
    # Waiting for the next item is a task too, so that a slow source holds back no result.
    fetch: asyncio.Future[In] | None = None
    source_error: BaseException | None = None
    async with aclosing(_each(items)) as source:
        try:
            while source_error is None or running:
                if fetch is None and source_error is None and len(running) < window:
                    fetch = asyncio.ensure_future(anext(source))
                watched = list(running)[:1] if ordered else list(running)
                waited: list[asyncio.Future[Any]] = [*watched, *([fetch] if fetch else [])]
                await asyncio.wait(waited, return_when=asyncio.FIRST_COMPLETED)
                if fetch and fetch.done():
                    if (source_error := fetch.exception()) is None:
                        running.append(asyncio.create_task(function(fetch.result())))
                    fetch = None
                for task in watched:
                    if task.done():
                        running.remove(task)
                        yield task.result()
            if not isinstance(source_error, StopAsyncIteration):
                raise source_error
        finally:
            left: list[asyncio.Future[Any]] = [*running, *([fetch] if fetch else [])]
            for future in left:
                future.cancel()
            await asyncio.gather(*left, return_exceptions=True)
