"""One queue in front of a model, shared by every check in the process."""

import threading
from collections import Counter, OrderedDict
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future
from itertools import islice
from typing import Generic, TypeVar

import anyio

from selfcheck.core.tasks import in_thread

Item = TypeVar("Item", bound=Hashable)
Output = TypeVar("Output")

# One model at a time has the cores.
_compute = threading.Lock()


class Batcher(Generic[Item, Output]):
    """Equal items are computed once, and a batch holds whatever any check is waiting for."""

    def __init__(
        self,
        run: Callable[[list[Item]], Sequence[Output]],
        *,
        size: int,
        remembered: int = 0,
        linger: float = 0,
    ) -> None:
        """`linger` is how long a caller waits for others to join its batch."""
        self._run, self._size, self._remembered, self._linger = run, size, remembered, linger
        self._lock = threading.Lock()
        self._waiting: dict[Item, Future[Output]] = {}
        self._wanted: Counter[Item] = Counter()
        self._started: OrderedDict[Item, Future[Output]] = OrderedDict()

    async def __call__(self, items: Sequence[Item]) -> list[Output]:
        with self._lock:
            futures = {item: self._future(item) for item in items}
            self._wanted.update(futures.keys())
        try:
            await anyio.sleep(self._linger)
            for future in futures.values():
                while not future.done():
                    await in_thread(self._step, future, lane="model")
                future.result()
            return [futures[item].result() for item in items]
        finally:
            with self._lock:
                for item in futures:
                    self._wanted[item] -= 1
                    if not self._wanted[item]:  # a cancelled check leaves no work behind
                        del self._wanted[item]
                        self._waiting.pop(item, None)

    def forget(self) -> None:
        with self._lock:
            self._started.clear()

    def _future(self, item: Item) -> Future[Output]:
        if item in self._started:
            self._started.move_to_end(item)
            return self._started[item]
        return self._waiting.setdefault(item, Future())

    def _step(self, wanted: Future[Output]) -> None:
        with _compute:
            if wanted.done():
                return
            with self._lock:
                batch = {i: self._waiting.pop(i) for i in list(islice(self._waiting, self._size))}
                self._started.update(batch)
                while len(self._started) > self._remembered:
                    self._started.popitem(last=False)
            try:
                outputs = self._run(list(batch)) if batch else []
            except Exception as error:
                self.forget()
                for future in batch.values():
                    future.set_exception(error)
            else:
                for future, output in zip(batch.values(), outputs, strict=True):
                    future.set_result(output)
