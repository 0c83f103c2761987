"""How long the last verdict of a stream follows its last token."""

import asyncio
import statistics
import time
from collections.abc import AsyncIterator, Sequence

from benchmarks.data import Example
from benchmarks.scoring import table
from benchmarks.speed import forget
from selfcheck import Case, Checker
from selfcheck.claims.reader import Reader

_TOKENS_A_SECOND, _CHARACTERS_A_TOKEN = 50, 4
_SENTENCES, _ANSWERS = 10, 6


async def _times(checker: Checker, case: Case) -> tuple[float, float]:
    text, ended = case.response or "", []

    async def tokens() -> AsyncIterator[str]:
        start = time.perf_counter()
        for n, at in enumerate(range(0, len(text), _CHARACTERS_A_TOKEN)):
            await asyncio.sleep(start + n / _TOKENS_A_SECOND - time.perf_counter())
            yield text[at : at + _CHARACTERS_A_TOKEN]
        ended.append(time.perf_counter())

    forget(checker)
    async for _ in checker.check_stream(tokens(), case.prompt, context=case.context):
        pass
    lag = time.perf_counter() - ended[0]
    forget(checker)
    return lag, (await checker.check(case)).usage.seconds


def run(examples: Sequence[Example]) -> None:
    cases = [e.case for e in examples if len(Reader(e.case.response or "").read()) == _SENTENCES]

    async def measure() -> list[tuple[float, float]]:
        async with Checker() as checker:
            await checker.warm()
            return [
                await _times(checker, case) for case in cases[:: len(cases) // _ANSWERS][:_ANSWERS]
            ]

    lag, whole = map(statistics.fmean, zip(*asyncio.run(measure()), strict=True))
    row = [f"{lag:.2f}", f"{whole:.2f}", f"{lag / whole:.2f}"]
    table(
        f"{_ANSWERS} answers of ten sentences",
        ["after the last token, s", "`check`, s", "ratio"],
        [row],
    )
