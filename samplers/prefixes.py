"""The providers' prompt caches. Requests that are sent at once all miss, so one goes ahead."""

import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Literal

import anyio

from selfcheck.core.case import Message
from selfcheck.core.tasks import loop_state
from selfcheck.samplers.base import Request
from selfcheck.samplers.tokens import in_prompt

Prefix = Literal["system", "prompt"]

# An entry lasts five minutes from its last use.
_SECONDS_WARM = 270


def shared_prefixes(request: Request, least_tokens: int) -> dict[Prefix, list[Message]]:
    """The starts of a prompt that are long enough to cache, and likely to be sent again."""
    found: dict[Prefix, list[Message]] = {
        "system": [m for m in request.messages if m["role"] in ("system", "developer")],
        "prompt": request.messages if request.repeated else [],
    }
    if "system" in found and in_prompt(found["system"]) >= least_tokens:
        # A short question after a long system prompt saves too little to be worth a wait.
        least_tokens += in_prompt(found["system"])
    else:
        del found["system"]
    if in_prompt(found["prompt"]) < least_tokens:
        del found["prompt"]
    return found


class Prefixes:
    """Which prefixes the providers hold, and which are on their way there."""

    def __init__(self) -> None:
        self._used: dict[str, float] = {}

    @asynccontextmanager
    async def turn(self, prefixes: list[str]) -> AsyncIterator[None]:
        """Waits for any call that is writing one of `prefixes`."""
        writing: dict[str, anyio.Event] = loop_state(self)
        while ahead := next((writing[p] for p in prefixes if p in writing), None):
            await ahead.wait()
        stale = time.monotonic() - _SECONDS_WARM
        self._used = {p: at for p, at in self._used.items() if at > stale}
        cold = {p: anyio.Event() for p in prefixes if p not in self._used}
        writing.update(cold)
        try:
            yield
        finally:
            # After a failure too, or the calls that wait would fail one at a time.
            self._used.update(dict.fromkeys(prefixes, time.monotonic()))
            for prefix in cold:
                writing.pop(prefix).set()
