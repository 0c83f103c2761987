"""Time and memory of the local scorers. Nothing here reads remembered model outputs."""

import asyncio
import resource
import statistics
import time
from collections.abc import Sequence
from typing import Any

from benchmarks.scoring import table
from selfcheck import Case, Checker, Result
from selfcheck.checker import setup_of
from selfcheck.evidence import context, samples
from selfcheck.models.embedding import embedding
from selfcheck.models.entailment import entailment
from selfcheck.text import words
from selfcheck.values import quantities

PRESETS = ("fast", "default")
_TIMED = 24


def _spread(cases: Sequence[Case]) -> Sequence[Case]:
    return cases[:: max(1, len(cases) // _TIMED)][:_TIMED]


def forget(checker: Checker) -> None:
    """One measurement must not profit from what another left in memory."""
    for english in (True, False):
        models = setup_of(checker).models(english=english)
        embedding(models.embedding).embed.forget()
        for name in models.nli:
            entailment(name).relate.forget()
            entailment(name).describe.forget()
    for cached in (samples.answer, context._split, quantities.find, words.stem):
        cached.cache_clear()


def timed(
    cases: Sequence[Case], *, chinese: bool = False, **options: Any
) -> tuple[float, list[Result]]:
    """Mean seconds for one case after another, once the models are loaded."""

    async def run() -> tuple[float, list[Result]]:
        async with Checker(**options) as checker:
            await checker.warm(chinese=chinese)
            forget(checker)
            start = time.perf_counter()
            results = [await checker.check(case) for case in cases]
            return (time.perf_counter() - start) / len(cases), results

    return asyncio.run(run())


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def against_context(cases: Sequence[Case], *, chinese: bool = False) -> None:
    some, rows = _spread(cases), []
    for preset in PRESETS:
        seconds, results = timed(some, chinese=chinese, preset=preset)
        claims = statistics.fmean(sum(c.verdict != "skipped" for c in r.claims) for r in results)
        rows.append([f"`{preset}`", f"{seconds:.2f}", 1000 * seconds / claims])
    table(f"Time, over {len(some)} responses", ["preset", "s a response", "ms a claim"], rows)
    print(f"\nPeak memory: {peak_megabytes():,.0f} MB")
