"""A scripted sampler for tests."""

from collections.abc import Callable, Sequence

import anyio

from selfcheck.core.errors import InputError
from selfcheck.samplers.base import Reply, Request

Scripted = str | Reply | Exception


class FakeSampler:
    """Gives `replies` in turn, over and over, or whatever a function makes of each request.

    An exception is raised. `requests` records the calls, and `most_in_flight` their peak.
    """

    def __init__(
        self,
        replies: str | Sequence[Scripted] | Callable[[Request], Scripted],
        *,
        delay: float = 0,
        name: str = "fake",
    ) -> None:
        if isinstance(replies, str):
            replies = [replies]
        if not replies:
            raise InputError("FakeSampler needs at least one reply.")
        self.name = name
        self.requests: list[Request] = []
        self.in_flight = self.most_in_flight = 0
        self._replies, self._delay = replies, delay

    async def sample(self, request: Request) -> Reply:
        script = self._replies
        reply = script(request) if callable(script) else script[len(self.requests) % len(script)]
        self.requests.append(request)
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            await anyio.sleep(self._delay)
        finally:
            self.in_flight -= 1
        if isinstance(reply, Exception):
            raise reply
        return Reply(reply) if isinstance(reply, str) else reply
