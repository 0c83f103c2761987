"""A user's `f(messages) -> str`, async or not, as a sampler."""

import copy
import inspect
import math
import re
from collections.abc import Awaitable, Callable
from functools import cached_property, partial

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
        self._function, self._named = function, bool(name)
        self._is_async = any(map(inspect.iscoroutinefunction, (function, type(function).__call__)))

    @cached_property
    def identity(self) -> str | None:
        return None if self._named else identity(self._function)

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
                if not re.search("no (?:running|current) event loop", str(error)):
                    raise
        return call()
