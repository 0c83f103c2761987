"""Run one set of prompts on several models. Stop it when you like: the same command resumes.

python scripts/examples/compare_models.py PROMPTS MODEL [MODEL...]
"""

import asyncio
import re
import sys

from selfcheck import Checker, Limits, Sampling, SelfCheckError
from selfcheck.batch import read_run, run_batch


async def run(prompts: str, model: str) -> str:
    output = re.sub(r"[^\w.-]+", "-", model) + ".jsonl"
    async with Checker(
        model,
        n_samples=10,
        sampling=Sampling(adaptive=True),
        limits=Limits(concurrency=8, max_calls=5_000),
        cache="replies.sqlite",
    ) as checker:
        progress = await run_batch(checker, prompts, output)
    flagged = sum(bool(result.flagged) for result in read_run(output))
    print(f"{model}: {flagged} of {progress.total} flagged, {progress.failed} failed")
    if progress.stopped:
        print(f"  It is not finished. {progress.stopped}")
    return output


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    try:
        outputs = [asyncio.run(run(sys.argv[1], model)) for model in sys.argv[2:]]
    except SelfCheckError as error:
        sys.exit(str(error))
    print("Next: selfcheck compare", *outputs, "-o compare.html")
