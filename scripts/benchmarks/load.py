"""The server under load, on loopback, against the same checks in this process."""

import asyncio
import re
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from typing import Any

import httpx2
import numpy as np

from benchmarks.scoring import table
from selfcheck import Checker

_REQUESTS = {1: 40, 8: 120, 64: 256}
_SECONDS = 600


def _case(n: int) -> dict[str, Any]:
    """No two share a sentence, so nothing is answered from memory."""
    return {
        "context": [
            f"Depot {n} opened in the spring, on the site of an old mill beside the river.",
            f"The staff of depot {n} repair trams by night. Visitors cannot enter depot {n}.",
        ],
        "response": f"Depot {n} stands where a mill used to be. Depot {n} welcomes visitors.",
    }


async def _drive(
    send: Callable[[dict[str, Any]], Awaitable[object]], clients: int, first: int
) -> list[float]:
    """Checks a second, and the median and 95th percentile of the wait in milliseconds."""
    numbers, waits = iter(range(first, first + _REQUESTS[clients])), []

    async def client() -> None:
        for n in numbers:
            start = time.perf_counter()
            await send(_case(n))
            waits.append(time.perf_counter() - start)

    start = time.perf_counter()
    await asyncio.gather(*(client() for _ in range(clients)))
    return [len(waits) / (time.perf_counter() - start), *(1000 * np.percentile(waits, [50, 95]))]


async def _loaded(http: httpx2.AsyncClient, clients: int, first: int) -> list[Any]:
    statuses, health = Counter[int](), [0.0]

    async def send(case: dict[str, Any]) -> None:
        statuses.update([(await http.post("/v1/check", json=case)).status_code])

    async def probe() -> None:
        while True:
            health.append((await http.get("/healthz")).elapsed.total_seconds())
            await asyncio.sleep(0.25)

    probing = asyncio.create_task(probe())
    figures = await _drive(send, clients, first)
    probing.cancel()
    found = re.search(r"^process_resident\S+ (\S+)", (await http.get("/metrics")).text, re.M)
    memory = float(found[1]) / 2**20 if found else "unknown"
    return [clients, *figures, 1000 * max(health), statuses.total() - statuses[200], memory]


async def _measure(address: str) -> None:
    limits = httpx2.Limits(max_connections=None, max_keepalive_connections=None)
    async with (
        asyncio.timeout(_SECONDS),
        httpx2.AsyncClient(base_url=address, timeout=None, limits=limits, trust_env=False) as http,
        Checker() as checker,
    ):
        await checker.warm()
        while (await http.get("/healthz")).status_code != 200:  # noqa: ASYNC110
            await asyncio.sleep(0.2)
        rows = [await _loaded(http, c, 3000 + 1000 * n) for n, c in enumerate((1, 8, 64, 64))]
        inside = (await _drive(lambda case: checker.check(**case), 8, 4000))[0]
    header = ["clients", "checks a second", "p50 ms", "p95 ms", "slowest /healthz ms"]
    table("POST /v1/check", [*header, "not 200", "server MB"], rows)
    print(f"\nAt 8 clients the server reaches {rows[1][1] / inside:.0%} of the in-process rate.")


def run() -> None:
    """Throughput and latency of `selfcheck serve` at 1, 8 and 64 clients."""
    command = [sys.executable, "-m", "selfcheck", "serve", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        assert server.stderr
        try:
            address = server.stderr.readline().split()[-1]
            # The log must be read, or the server would stall on a full pipe.
            threading.Thread(target=server.stderr.read, daemon=True).start()
            asyncio.run(_measure(address))
        finally:
            server.terminate()
