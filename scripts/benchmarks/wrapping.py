"""What a wrapped client adds to the wait for a reply's first token, while its checks run."""

import asyncio
import itertools
import multiprocessing
import time
from typing import Any

import numpy as np
from openai import AsyncOpenAI

from benchmarks.scoring import table
from selfcheck import Checker, Result
from tests.provider import KEY, Provider


def _answer(body: dict[str, Any]) -> str:
    """No two share a sentence, so nothing is answered from memory."""
    depot = body["messages"][0]["content"].split()[-1]
    return (
        f"Depot {depot} stands where a mill used to be. Trams are mended there by night. "
        f"Depot {depot} does not admit visitors. It opened in the spring."
    )


async def _first_token(client: AsyncOpenAI, depot: int) -> float:
    call = {"id": "a", "type": "function", "function": {"name": "look_up", "arguments": "{}"}}
    page = (
        f"Depot {depot} opened in the spring, on the site of an old mill beside the river. The"
        f" staff of depot {depot} repair trams by night. Visitors cannot enter depot {depot}."
    )
    messages: list[Any] = [
        {"role": "user", "content": f"Tell me about depot {depot}"},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "a", "content": page},
    ]
    start, waits = time.perf_counter(), []
    async for chunk in await client.chat.completions.create(
        model="fixed", messages=messages, stream=True
    ):
        if chunk.choices[0].delta.content:
            waits.append(time.perf_counter() - start)
    return 1000 * waits[0]


async def _measure(url: str, replies: int, users: int) -> None:
    depots, results = itertools.count(), list[Result]()
    waits: dict[str, list[float]] = {"plain": [], "wrapped": []}

    async def user(client: AsyncOpenAI, name: str, delay: float) -> None:
        await asyncio.sleep(delay)
        for _ in range(replies // (2 * users)):
            waits[name].append(await _first_token(client, next(depots)))

    async with AsyncOpenAI(api_key=KEY, base_url=url) as plain, Checker() as checker:
        wrapped = checker.wrap(plain, on_result=results.append)
        await checker.warm()
        await _first_token(wrapped, next(depots))
        await checker.aclose()
        results.clear()
        for name, client in [("plain", plain), ("wrapped", wrapped)] * 2:
            await asyncio.gather(*(user(client, name, n * 0.13) for n in range(users)))
            await checker.aclose()  # so that no check runs beside the plain client
    figures = {name: np.percentile(found, [50, 95]) for name, found in waits.items()}
    rows = [[name, *found] for name, found in figures.items()]
    table(f"First token, {users} users at once", ["client", "p50 ms", "p95 ms"], rows)
    median, slow = figures["wrapped"] / figures["plain"] - 1
    checked = sum(result.status == "checked" for result in results)
    print(f"\nWrapping adds {median:.1%} at p50 and {slow:.1%} at p95.")
    print(f"{checked} answers were checked, and {checker.dropped} dropped.")


def run(replies: int = 200, users: int = 4, latency: float = 0.5) -> None:
    """Time to first token with and without `wrap`, from a loopback provider of that latency."""
    provider = Provider(latency)
    provider.answer, provider.pace = _answer, 0.02
    process = multiprocessing.get_context("fork").Process(target=provider.serve_forever)
    process.start()
    try:
        asyncio.run(_measure(f"{provider.url}/v1", replies, users))
    finally:
        process.kill()
        provider.server_close()
