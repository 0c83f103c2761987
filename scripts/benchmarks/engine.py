"""Drawing and batches, against a loopback provider. Only `ngram` scores: the engine is measured."""

import asyncio
import json
import multiprocessing
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.scoring import table
from selfcheck import Checker, Limits
from selfcheck.batch import run_batch
from selfcheck.samplers import OpenAISampler
from tests.provider import KEY, Provider

_LATENCY = 0.5
_CONCURRENCY = 32
_SAMPLES = 5
# The command reports its own peak, because a child's ru_maxrss starts at its parent's.
_WATCHED = (
    "import atexit; atexit.register(lambda: print(open('/proc/self/status').read()));"
    " import selfcheck.__main__"
)


@contextmanager
def _hosted(latency: float) -> Iterator[OpenAISampler]:
    """In a process of its own, as a real one takes none of our time."""
    provider = Provider(latency)
    process = multiprocessing.get_context("fork").Process(target=provider.serve_forever)
    process.start()
    try:
        yield OpenAISampler("fixed", api_key=KEY, base_url=f"{provider.url}/v1")
    finally:
        process.kill()
        provider.server_close()


def batch(rows: int = 100_000) -> None:
    """Throughput against concurrency / latency, and memory at ROWS against a tenth of them."""
    with tempfile.TemporaryDirectory() as folder:
        with _hosted(_LATENCY) as model:
            asyncio.run(_throughput(model, Path(folder) / "run.jsonl"))
        found = [[f"{n:,}", *_memory(n, Path(folder))] for n in (rows // 10, rows)]
    table("`selfcheck batch` on rows with samples", ["rows", "peak MB", "rows a second"], found)


async def _throughput(model: OpenAISampler, output: Path) -> None:
    prompts = [f"Who was person {n}?" for n in range(300)]
    limits = Limits(concurrency=_CONCURRENCY)
    async with Checker(model, n_samples=_SAMPLES, scorers=["ngram"], limits=limits) as checker:
        await checker.warm()
        start = time.perf_counter()
        calls = (await run_batch(checker, prompts, output)).calls
        ours = calls / (time.perf_counter() - start)
    one = Limits(concurrency=1)
    async with Checker(model, n_samples=_SAMPLES, scorers=["ngram"], limits=one) as checker:
        await checker.warm()
        usages = [(await checker.check(prompt)).usage for prompt in prompts[:3]]
    plain = sum(usage.calls for usage in usages) / sum(usage.seconds for usage in usages)
    print(
        f"{ours:.1f} calls a second at a concurrency of {_CONCURRENCY} and {_LATENCY} s a call:"
        f" {ours * _LATENCY / _CONCURRENCY:.0%} of concurrency / latency, and"
        f" {ours / plain:.1f} times a loop of one call after another"
    )


def _memory(rows: int, folder: Path) -> tuple[float, float]:
    source, output = folder / f"{rows}.jsonl", folder / f"run-{rows}.jsonl"
    with source.open("w") as file:
        for n in range(rows):
            row = {"response": f"Bridge {n} opened in 2004.", "samples": [f"Bridge {n} is old."]}
            print(json.dumps(row), file=file)
    start = time.perf_counter()
    command = [sys.executable, "-c", _WATCHED, "batch", source, "-o", output, "--scorer=ngram"]
    kilobytes = subprocess.check_output(command, text=True).split("VmHWM:")[1].split()[0]
    return int(kilobytes) / 1024, rows / (time.perf_counter() - start)
