"""The state of a run that release 0.1 left while it waited for a provider's batch.

Its first batch answered the responses and refused the samples' temperature. The second, which
`batch_1.json` holds as the loopback provider had it, was still out.
"""

import json
import shutil
from functools import partial
from pathlib import Path

import openai
import pytest

from selfcheck import Checker, InputError, Sampling
from selfcheck.batch import read_run, run_batch
from selfcheck.batch.provider_engine import on_provider
from selfcheck.samplers import OpenAISampler
from tests.provider import ANSWER

STORED = Path(__file__).with_name("2")


async def test_saved_replies_are_used_and_the_batch_that_was_out_is_collected(provider, tmp_path):
    run, rows = tmp_path / "run.jsonl", ["A?", "B?"]
    shutil.copy(STORED / "run.jsonl.batches", tmp_path)
    provider.batches.jobs["batch_1"] = json.loads((STORED / "batch_1.json").read_bytes())
    options = {"scorers": ["ngram"], "n_samples": 2, "sampling": Sampling(temperature=0.5)}
    async with openai.AsyncOpenAI() as client:
        model = OpenAISampler("gpt-6-luna", client=client)
        model.base_url = None  # the keys hold the server's address, and the port changes
        async with Checker(model, **options) as checker:
            with pytest.raises(InputError, match="holds 6 requests"):
                await run_batch(checker, rows, run)
            await run_batch(checker, rows, run, _engine=partial(on_provider, checker, run, print))
    assert [(r.response, r.samples) for r in read_run(run)] == [
        ("Saved for A.", [ANSWER] * 2),
        ("Saved for B.", [ANSWER] * 2),
    ]
    assert (list(provider.batches.jobs), provider.bodies) == (["batch_1"], [])
    assert not list(tmp_path.glob("*.batches*"))
