"""A batch on Ray Data: a pool of actors that each hold one Checker, and one ledger for all."""

import os
from collections.abc import AsyncGenerator, Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any

import anyio
import ray

from selfcheck.checker import Checker, setup_of
from selfcheck.core.case import Case
from selfcheck.core.errors import BudgetError, SelfCheckError, one_line
from selfcheck.core.result import Result
from selfcheck.core.settings import Limits
from selfcheck.core.tasks import in_thread
from selfcheck.samplers.ledger import Ledger

# Results are saved a block at a time, and a killed worker's block is done again.
_BLOCK = 8
# Rows are handed to Ray in waves, which bounds the driver's memory and lets a spent budget stop it.
_WAVE = 20_000


class _SharedLedger(Ledger):
    def __init__(self, actor: Any) -> None:
        self._actor = actor

    async def admit(self) -> None:
        try:
            await self._actor.admit.remote()
        except ray.exceptions.RayTaskError as error:
            raise BudgetError(str(error.cause)) from None

    async def settle(self, cost: float | None) -> None:
        await self._actor.settle.remote(cost)


class _Worker:
    def __init__(self, build: Callable[[], Checker], ledger: Any, concurrency: int) -> None:
        self._checker = build()
        gate = setup_of(self._checker).gate
        gate.ledger = _SharedLedger(ledger)
        gate.limits = gate.limits.model_copy(update={"concurrency": concurrency})

    def __call__(self, block: dict[str, Any]) -> dict[str, list[str]]:
        rows = zip(block["case"], block["is_result"], strict=True)
        cases = [
            (Result if is_result else Case).model_validate_json(case) for case, is_result in rows
        ]

        async def check() -> list[str]:
            async with self._checker:
                return [
                    result.model_dump_json() async for result in self._checker.check_many(cases)
                ]

        return {"result": anyio.run(check)}


async def on_ray(
    build: Callable[[], Checker], limits: Limits, workers: int | None, cases: Iterator[Case]
) -> AsyncGenerator[Result, None]:
    """Starts a local Ray, unless RAY_ADDRESS names a cluster."""
    if not (wave := list(islice(cases, _WAVE))):
        return
    try:
        await in_thread(_start, lane="ray")
        # Each worker needs a call of its own.
        workers = min(
            workers or max(1, int(ray.cluster_resources().get("CPU", 1)) // 2), limits.concurrency
        )
        ledger = ray.remote(num_cpus=0, max_concurrency=10_000)(Ledger).remote(limits)
        while wave:
            blocks = await in_thread(
                _blocks, wave, workers, (build, ledger, limits.concurrency // workers), lane="ray"
            )
            while (block := await in_thread(partial(next, blocks, None), lane="ray")) is not None:
                for line in block["result"]:
                    yield Result.model_validate_json(line)
            wave = list(islice(cases, _WAVE))
    except (ray.exceptions.RayError, ConnectionError) as error:
        raise SelfCheckError(
            f"Ray failed: {one_line(error)} Run again to resume.", code="ray"
        ) from error
    finally:
        ray.shutdown()


def _start() -> None:
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    address = os.environ.get("RAY_ADDRESS")
    local = {} if address else {"include_dashboard": False}
    ray.init(address or "local", log_to_driver=False, logging_level="ERROR", **local)
    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = context.print_on_execution_start = False


def _blocks(wave: list[Case], workers: int, arguments: tuple[Any, ...]) -> Iterator[Any]:
    rows = [
        {"case": c.model_dump_json(exclude_unset=True), "is_result": isinstance(c, Result)}
        for c in wave
    ]
    checked = ray.data.from_items(rows, override_num_blocks=-(-len(rows) // _BLOCK)).map_batches(
        _Worker,
        batch_size=None,
        fn_constructor_args=arguments,
        compute=ray.data.ActorPoolStrategy(size=workers),
        num_cpus=min(2, max(1, int(ray.cluster_resources().get("CPU", 1)) // workers)),
    )
    yield from checked.iter_batches(batch_size=None, prefetch_batches=0)
