"""A user's `async def f(messages) -> str` as a sampler."""

import copy
import inspect
from collections.abc import Awaitable, Callable

from selfcheck.core.case import Message
from selfcheck.core.errors import InputError
from selfcheck.samplers.base import Reply, Request

ChatFunction = Callable[[list[Message]], Awaitable[str]]


class FunctionSampler:
    priced = False

    def __init__(self, function: ChatFunction, name: str | None = None) -> None:
        own = getattr(function, "__qualname__", type(function).__qualname__)
        self.name = name or f"python:{function.__module__}:{own}"
        self._function = function

    async def sample(self, request: Request) -> Reply:
        pending = self._function(copy.deepcopy(request.messages))
        if not inspect.isawaitable(pending):
            raise InputError(f"{self.name} is not async. Define it with `async def`.")
        text: object = await pending
        if not isinstance(text, str):
            raise TypeError(f"it returned {type(text).__name__}, not the reply's text")
        return Reply(text, sent={})
