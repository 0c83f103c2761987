"""The checks that run beside the application."""

import asyncio
from collections.abc import Callable, Coroutine
from contextvars import Context
from typing import Any

from selfcheck.core.events import logger
from selfcheck.core.tasks import loop_state


class Background:
    def __init__(self) -> None:
        self.dropped = 0

    @property
    def _running(self) -> set[asyncio.Task[None]]:
        running: set[asyncio.Task[None]] = loop_state(self).setdefault("running", set())
        return running

    def start(
        self, job: Callable[[], Coroutine[Any, Any, object]], context: Context, bound: int
    ) -> None:
        async def run() -> None:
            try:
                await job()
            except Exception as error:
                self.drop(type(error).__name__)

        if len(running := self._running) >= bound:
            self.drop("max_pending")
            return
        running.add(task := asyncio.create_task(run(), context=context))
        task.add_done_callback(running.discard)

    def drop(self, cause: str) -> None:
        self.dropped += 1
        logger().warning("check_dropped", cause=cause, dropped=self.dropped)

    async def wait(self) -> None:
        while others := self._running - {asyncio.current_task()}:
            await asyncio.wait(others)
