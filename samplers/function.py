"""A user's `f(messages) -> str`, async or not, as a sampler."""

import copy
import inspect
import math
from collections.abc import Awaitable, Callable
from functools import partial

import anyio

from selfcheck.core.case import Message
from selfcheck.samplers.base import Reply, Request
from selfcheck.samplers.identity import identity

ChatFunction = Callable[[list[Message]], Awaitable[str] | str]


class FunctionSampler:
    priced = False

    def __init__(self, function: ChatFunction, name: str | None = None) -> None:
        own = getattr(function, "__qualname__", type(function).__qualname__)
        self.name = name or f"python:{getattr(function, '__module__', None)}:{own}"
        self.identity = None if name else identity(function)
        self._function = function
        self._is_async = any(map(inspect.iscoroutinefunction, (function, type(function).__call__)))

    async def sample(self, request: Request) -> Reply:
        text = await self._call(partial(self._function, copy.deepcopy(request.messages)))
        if inspect.isawaitable(text):
            text = await text
        if not isinstance(text, str):
            raise TypeError(f"it returned {type(text).__name__}, not the reply's text")
        return Reply(text, sent={})

    async def _call(self, call: Callable[[], object]) -> object:
        if not self._is_async:
            try:
                # `Limits.concurrency` bounds the threads, and the host's pool is left alone.
                threads = anyio.CapacityLimiter(math.inf)
                return await anyio.to_thread.run_sync(call, abandon_on_cancel=True, limiter=threads)
            except RuntimeError as error:
                # A plain function that returns a task or a future needs the loop to make it.
                if not str(error).endswith("no running event loop") and (
                    "no current event loop" not in str(error)
                ):
                    raise
        return call()
