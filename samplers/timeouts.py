"""A timeout that leaves out the wait in the server's own queue."""

from collections.abc import Iterator
from contextlib import contextmanager

import anyio

from selfcheck.core.tasks import loop_state


class Timeouts:
    """A server may take one request at a time, so each reply restarts the other calls' clocks.

    Only so many calls can be ahead of one, and so one that hangs on a busy server still ends.
    """

    def __init__(self, concurrency: int) -> None:
        self._most_ahead = concurrency - 1

    @contextmanager
    def timed(self, server: str, seconds: float) -> Iterator[anyio.CancelScope]:
        restarts: dict[anyio.CancelScope, int] = loop_state(self).setdefault(server, {})
        with anyio.move_on_after(seconds) as scope:
            restarts[scope] = self._most_ahead
            try:
                yield scope
            finally:
                del restarts[scope]
            for other, left in restarts.items():
                if left:
                    restarts[other] -= 1
                    other.deadline = max(other.deadline, anyio.current_time() + seconds)
