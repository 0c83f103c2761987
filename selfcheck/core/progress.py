"""What a check is busy with, for a display that wants to show it."""

from collections.abc import Callable
from contextvars import ContextVar

listener: ContextVar[Callable[[str], None] | None] = ContextVar("selfcheck_progress", default=None)


def report(activity: str) -> None:
    if (listen := listener.get()) is not None:
        listen(activity)
