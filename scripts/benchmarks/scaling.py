"""Whether time and memory grow faster than the job."""

import asyncio
import time
import tracemalloc
from collections.abc import AsyncIterator, Awaitable, Callable

from benchmarks.scoring import table
from benchmarks.speed import forget
from selfcheck import Case, Checker

Job = Callable[[Checker, int], Awaitable[object]]


def _facts(count: int) -> str:
    return " ".join(f"Depot {n} ships {17 * n + 3} parcels a week." for n in range(count))


async def _numbers(checker: Checker, times: int) -> object:
    listed = ", ".join(str(7 * n + 11) for n in range(50 * times))
    return await checker.check(
        response=f"The readings were {listed}.", context=f"Readings: {listed}."
    )


async def _tables(checker: Checker, times: int) -> object:
    def one(n: int) -> str:
        rows = "".join(f"| Part {n}-{row} | {n + 3 * row} |\n" for row in range(10))
        return f"## Store {n}\n\n| Item | Stock |\n|---|---|\n{rows}"

    context = "\n".join(map(one, range(20 * times)))
    return await checker.check(response="Store 3 has 9 of Part 3-2 in stock.", context=context)


async def _looping(checker: Checker, times: int) -> object:
    return await checker.check(
        response="Depot 1 ships 20 parcels a week. " * 30 * times, context=_facts(10)
    )


async def _whole(checker: Checker, times: int) -> object:
    return await checker.check(response=_facts(10 * times), context=_facts(100))


async def _stream(checker: Checker, times: int) -> object:
    async def tokens() -> AsyncIterator[str]:
        text = _facts(10 * times)
        for at in range(0, len(text), 4):
            await asyncio.sleep(0)
            yield text[at : at + 4]

    return [part async for part in checker.check_stream(tokens(), context=_facts(100))]


async def _rows(checker: Checker, times: int) -> object:
    cases = (
        Case(
            response=f"Depot {n} ships {n} parcels.", context=f"Depot {n} ships {n} parcels a week."
        )
        for n in range(20 * times)
    )
    return [result.decision async for result in checker.check_many(cases)]


_JOBS: dict[str, Job] = {
    "50 numbers in a sentence": _numbers,
    "20 tables in a context": _tables,
    "a sentence that loops 30 times": _looping,
    "an answer of 10 sentences": _whole,
    "the same as a stream": _stream,
    "20 rows": _rows,
}


async def _cost(checker: Checker, job: Job, times: int) -> tuple[float, float]:
    """Seconds, and Python's peak megabytes. Tracing slows the job, so it is run twice."""
    forget(checker)
    start = time.perf_counter()
    await job(checker, times)
    seconds = time.perf_counter() - start
    forget(checker)
    tracemalloc.start()
    await job(checker, times)
    peak = tracemalloc.get_traced_memory()[1] / 2**20
    tracemalloc.stop()
    return seconds, peak


def run() -> None:
    """Time and memory at a usual size, and at ten times that."""

    async def measure() -> list[list[object]]:
        rows: list[list[object]] = []
        async with Checker() as checker:
            await checker.warm()
            for name, job in _JOBS.items():
                (s, mb), (more_s, more_mb) = [await _cost(checker, job, times) for times in (1, 10)]
                rows.append([name, f"{s:.2f}", f"{more_s:.2f}", more_s / s, mb, more_mb / mb])
        return rows

    header = ["usual size", "s", "s at ten times", "ratio", "MB", "ratio"]
    table("Growth", header, asyncio.run(measure()))
