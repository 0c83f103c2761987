"""What a user waits for besides the scoring: the start, and other people's checks."""

import asyncio
import statistics
import subprocess
import sys
import time
from itertools import count

from benchmarks.scoring import table
from selfcheck import Case, Checker

_REPEATS = 5
_BARE = "import torch, transformers; from sentence_transformers import SentenceTransformer"
# A false claim, so that the confirming model is loaded too.
_CHECK = ("check", "--response", "The shop opens on Sundays.", "--context", "It shuts on Sundays.")
# A child's peak memory starts at its parent's, so a small process stands in between.
_PEAK = (
    "import resource, subprocess, sys;"
    " subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
    " print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)
_numbers = count(1)


def _start(*arguments: str) -> tuple[float, float]:
    """The seconds and the peak GB of a new Python process."""
    start = time.perf_counter()
    peak = subprocess.check_output([sys.executable, "-c", _PEAK, sys.executable, *arguments])
    return time.perf_counter() - start, int(peak) * (1 if sys.platform == "darwin" else 1024) / 1e9


def _case(depots: int) -> Case:
    """No two share a sentence, so nothing is answered from memory."""
    numbers = [next(_numbers) for _ in range(depots)]
    return Case(
        context="\n\n".join(
            f"Depot {n} opened in the spring, on the site of an old mill beside the river. The"
            f" staff of depot {n} repair trams by night. Visitors cannot enter depot {n}."
            for n in numbers
        ),
        response=" ".join(
            f"Depot {n} stands where a mill used to be. Depot {n} welcomes visitors."
            for n in numbers[::10]
        ),
    )


async def _waits() -> tuple[list[float], list[float]]:
    """The seconds of small checks alone, and of those begun while four large ones run."""
    async with Checker() as checker:

        async def small() -> float:
            await asyncio.sleep(0.2)
            start = time.perf_counter()
            await checker.check(_case(1))
            return time.perf_counter() - start

        await checker.warm()
        alone, beside = [await small() for _ in range(2 * _REPEATS)], []
        large = asyncio.gather(*(checker.check(_case(150)) for _ in range(4)))
        while not large.done():
            beside.append(await small())
        await large
        return alone, beside


def run() -> None:
    _start("-m", "selfcheck", "warm")
    turns = [(_start("-c", _BARE), _start("-m", "selfcheck", *_CHECK)) for _ in range(_REPEATS)]
    bare, second = (statistics.median(turn[side][0] for turn in turns) for side in (0, 1))
    waits, beside = asyncio.run(_waits())
    alone = statistics.median(waits)
    rows = [
        ("a second start, over a bare import of torch and the model libraries", second, bare),
        (
            "a small check beside four large ones, over the same alone",
            statistics.fmean(beside),
            alone,
        ),
        (f"the slowest of those {len(beside)}", max(beside), alone),
    ]
    table(
        "Starting and sharing",
        ["", "seconds", "against", "ratio"],
        [[name, f"{a:.2f}", f"{b:.2f}", f"{a / b:.2f}"] for name, a, b in rows],
    )
    print(
        f"\nPeak memory of a second start: {max(turn[1][1] for turn in turns):.2f} GB for that"
        f" check, and {_start('-m', 'selfcheck', 'warm')[1]:.2f} GB with every English model."
    )
