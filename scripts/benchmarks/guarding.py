"""The guard on a real, if very small, model."""

import asyncio
from collections.abc import Sequence
from statistics import fmean

from benchmarks.data import Example
from benchmarks.scoring import share, table
from selfcheck import Checker, Guarded, Sampling
from selfcheck.samplers.local import EMBEDDED


def run(examples: Sequence[Example], questions: int) -> None:
    asked = {e.case.prompt: e.case.context for e in examples if e.case.prompt}

    async def guard() -> list[Guarded]:
        async with Checker(EMBEDDED, sampling=Sampling(max_tokens=96)) as checker:
            await checker.warm()
            some = list(asked.items())[:questions]
            return [await checker.guard(prompt, context=context) for prompt, context in some]

    found = asyncio.run(guard())
    rows = [
        [
            name,
            100 * fmean(r.support for r in results if r.support is not None),
            *(share(r.decision == d for r in results) for d in ("pass", "warn", "block")),
            share(r.status == "abstained" for r in results),
        ]
        for name, results in {
            "first attempt": [guarded.attempts[0] for guarded in found],
            "last attempt": [guarded.result for guarded in found],
        }.items()
    ]
    header = ["", "mean support %", "pass %", "warn %", "block %", "abstained %"]
    table(f"{len(found)} questions, answered by {EMBEDDED}", header, rows)
    usages = [attempt.usage for guarded in found for attempt in guarded.attempts]
    print(
        f"\nRewritten: {sum(len(g.attempts) > 1 for g in found)}. Fell back:"
        f" {sum(g.fell_back for g in found)}. A question took"
        f" {sum(u.calls for u in usages) / len(found):.1f} calls and"
        f" {sum(u.seconds for u in usages) / len(found):.0f} s."
    )
