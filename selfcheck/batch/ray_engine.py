"""A batch on Ray Data: a pool of actors that each hold one Checker, and one ledger for all."""

import os
import secrets
import site
from collections.abc import AsyncGenerator, Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import anyio

# Ray reads this on import. Without it, a local Ray looks for its route to the internet.
if os.environ.get("RAY_ADDRESS", "") in ("", "local"):
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"

import ray

from selfcheck.batch.provider_state import refuse_to_pay_again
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
    run: Path,
    build: Callable[[], Checker],
    limits: Limits,
    workers: int | None,
    cases: Iterator[Case],
) -> AsyncGenerator[Result, None]:
    """Starts a local Ray, unless RAY_ADDRESS names a cluster."""
    if not (wave := list(islice(cases, _WAVE))):
        return
    await in_thread(refuse_to_pay_again, run, lane="disk")
    home = TemporaryDirectory(prefix="selfcheck-ray-")
    try:
        await in_thread(_start, home.name, lane="ray")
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
        home.cleanup()


def _start(home: str) -> None:
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    init = partial(ray.init, log_to_driver=False, logging_level="ERROR")
    if (address := os.environ.get("RAY_ADDRESS", "")) not in ("", "local"):
        init(address)
    else:
        # Unless its home holds this file, Ray asks the clouds' metadata addresses where it runs.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        # It would keep a token in its home, where the workers would not find it.
        os.environ["RAY_AUTH_TOKEN"] = secrets.token_hex(32)
        os.environ["PYTHONUSERBASE"] = site.getuserbase()
        users = dict.fromkeys(("HOME", "USERPROFILE"), str(Path.home()))
        os.environ.update(dict.fromkeys(users, home))
        try:
            init("local", include_dashboard=False, runtime_env={"env_vars": users})
        finally:
            os.environ.update(users)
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
