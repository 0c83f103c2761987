"""Time and memory of the local scorers. Nothing here reads remembered model outputs."""

import asyncio
import resource
import statistics
import time
import tracemalloc
from collections.abc import Sequence
from typing import Any
from unittest.mock import patch

from benchmarks import baseline
from benchmarks.scoring import table
from selfcheck import Case, Checker, Result
from selfcheck.checker import setup_of
from selfcheck.evidence import context, samples
from selfcheck.models.embedding import embedding
from selfcheck.models.entailment import Entailment, entailment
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


def against_samples(cases: Sequence[Case]) -> None:
    some = _spread(cases)
    seconds = {preset: timed(some, preset=preset)[0] for preset in PRESETS}
    print(f"\nPeak memory: {peak_megabytes():,.0f} MB")
    _growth(cases)
    _matrix_share(some[:6])
    theirs = baseline.seconds_a_passage(some)
    table(
        f"Time a passage, over {len(some)} passages",
        ["", "seconds", "of the reference's"],
        [
            ["the reference's way of working", theirs, "1"],
            *([f"`{name}`", f"{s:.2f}", f"1/{theirs / s:.0f}"] for name, s in seconds.items()),
        ],
    )


def _growth(cases: Sequence[Case]) -> None:
    """Ten passages as one response; and one response against the samples of ten."""
    ten = cases[:10]
    usual, _ = timed(ten)
    samples = [case.samples or [] for case in ten]
    larger = {
        "10 times the length": Case(
            sentences=[sentence for case in ten for sentence in case.sentences or ()],
            samples=["\n\n".join(parts) for parts in zip(*samples, strict=False)],
        ),
        "10 times the samples": ten[0].model_copy(
            update={"samples": [sample for own in samples for sample in own]}
        ),
    }
    rows = [[name, timed([case])[0] / usual] for name, case in larger.items()]
    table("Time against that of a usual passage", ["", "times as long"], rows)


def _matrix_share(cases: Sequence[Case]) -> None:
    run, work = Entailment.run, []

    def watched(model: Entailment, pairs: list[tuple[str, str]]) -> Any:
        start = time.perf_counter()
        found = run(model, pairs)
        work.append((model.name, pairs, time.perf_counter() - start))
        return found

    with patch.object(Entailment, "run", watched):
        timed(cases)
    rates = baseline.matrix_rates()
    ideal = sum(baseline.ideal_seconds(name, pairs, rates) for name, pairs, _ in work)
    print(
        f"\nMatrix products run at {rates[0] / 1e9:.0f} GFLOP/s in float32 and"
        f" {rates[1] / 1e9:.0f} in int8. The NLI pass reaches"
        f" {ideal / sum(seconds for *_, seconds in work):.0%} of that."
    )


def against_context(cases: Sequence[Case], *, chinese: bool = False) -> None:
    some, rows = _spread(cases), []
    for preset in PRESETS:
        seconds, results = timed(some, chinese=chinese, preset=preset)
        claims = statistics.fmean(sum(c.verdict != "skipped" for c in r.claims) for r in results)
        rows.append([f"`{preset}`", f"{seconds:.2f}", 1000 * seconds / claims])
    table(f"Time, over {len(some)} responses", ["preset", "s a response", "ms a claim"], rows)
    print(f"\nPeak memory: {peak_megabytes():,.0f} MB")


def long_contexts(cases: Sequence[Case]) -> None:
    """The text is the responses themselves, as they are many and differ."""
    text = " ".join(case.response or "" for case in cases)
    pool = (text + " " + text.swapcase()).split(" ")
    rows = []
    for size in (2_000, 20_000, 200_000):
        case = Case(response=cases[0].response, context=" ".join(pool[:size]))
        seconds, _ = timed([case])
        tracemalloc.start()
        timed([case], scorers=["numbers", "ngram"])
        indexed = tracemalloc.get_traced_memory()[1] / 2**20
        tracemalloc.stop()
        rows.append([f"{size:,}", seconds, indexed, f"{peak_megabytes():,.0f}"])
    table("One response, a new context", ["words", "seconds", "MB indexed", "peak MB"], rows)
