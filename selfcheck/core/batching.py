"""One queue in front of a model, shared by every check in the process."""

import os
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future, wait
from itertools import islice
from typing import Generic, TypeVar
from weakref import WeakValueDictionary

import anyio

from selfcheck.core.tasks import in_thread, process_lock

Item = TypeVar("Item", bound=Hashable)
Output = TypeVar("Output")


class Batcher(Generic[Item, Output]):
    """Equal items are computed once. Callers take turns, a batch each, and small ones share one."""

    def __init__(
        self,
        run: Callable[[list[Item]], Sequence[Output]],
        *,
        size: int,
        width: int = 1,
        remembered: int = 0,
        weigh: Callable[[Output], int] = lambda _: 1,
        linger: float = 0,
    ) -> None:
        """`width` batches run at once; with two, a small check need not wait for a large one's.

        Outputs are kept up to a weight of `remembered`. `linger` is how long a caller waits for
        others to join its batch.
        """
        self._run, self._size, self._width, self._linger = run, size, width, linger
        self._remembered, self._weigh = remembered, weigh
        self._start()

    def _start(self) -> None:
        self._pid, self._slots = os.getpid(), threading.Semaphore(self._width)
        self._calls: dict[int, dict[Item, Future[Output]]] = {}
        # Only calls hold these, so a cancelled check leaves no work behind.
        self._open: WeakValueDictionary[Item, Future[Output]] = WeakValueDictionary()
        self.forget()

    def forget(self) -> None:
        with process_lock(Batcher):
            self._done: OrderedDict[Item, Future[Output]] = OrderedDict()
            self._weight = 0

    async def __call__(self, items: Sequence[Item]) -> list[Output]:
        with process_lock(Batcher):
            if self._pid != os.getpid():  # a forked child: no thread is finishing these calls
                self._start()
            call = {item: self._future(item) for item in items}
            self._calls[id(call)] = call
        lane = f"model {id(self)}"
        try:
            await anyio.sleep(self._linger)
            for future in call.values():
                while not future.done():
                    await in_thread(self._step, call, future, lane=lane, width=self._width)
                future.result()
            return [call[item].result() for item in items]
        finally:
            with process_lock(Batcher):
                del self._calls[id(call)]

    def _future(self, item: Item) -> Future[Output]:
        if item in self._done:
            self._done.move_to_end(item)
            return self._done[item]
        return self._open.setdefault(item, Future())

    def _step(self, call: dict[Item, Future[Output]], wanted: Future[Output]) -> None:
        with self._slots:
            with process_lock(Batcher):
                batch = self._take(call) if _is_waiting(wanted) else {}
            try:
                outputs = list(zip(batch, self._run(list(batch)) if batch else [], strict=True))
            except Exception as error:
                with process_lock(Batcher):
                    for item in batch:
                        self._open.pop(item).set_exception(error)
            else:
                self._finish(outputs)
        wait([wanted])

    def _take(self, call: dict[Item, Future[Output]]) -> dict[Item, Future[Output]]:
        """The caller's own items, and then those of each other call that fits in whole."""
        batch = dict(islice((kv for kv in call.items() if _is_waiting(kv[1])), self._size))
        for other in self._calls.values():
            if len(batch) + len(other) <= self._size:
                batch.update(kv for kv in other.items() if _is_waiting(kv[1]))
        for future in batch.values():
            future.set_running_or_notify_cancel()
        return batch

    def _finish(self, outputs: list[tuple[Item, Output]]) -> None:
        with process_lock(Batcher):
            for item, output in outputs:
                self._done[item] = future = self._open.pop(item)
                future.set_result(output)
                self._weight += self._weigh(output)
            while self._weight > self._remembered:
                self._weight -= self._weigh(self._done.popitem(last=False)[1].result())


def _is_waiting(future: Future[Output]) -> bool:
    return not (future.running() or future.done())
