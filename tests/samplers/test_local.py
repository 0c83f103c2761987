import pytest

from selfcheck import Checker, ModelError, Sampling
from tests.helpers import codes

SMALL = "local:HuggingFaceTB/SmolLM2-135M-Instruct"


async def test_a_local_model_really_samples_and_a_seed_repeats_it():
    checker = Checker(
        SMALL, scorers=["ngram"], n_samples=3, sampling=Sampling(seed=1, max_tokens=14)
    )
    first, second = [await checker.check("Who was Ada Lovelace?") for _ in range(2)]
    assert len(set(first.samples)) > 1
    assert first.samples == second.samples
    assert (first.usage.cost, first.usage.output_tokens) == (0, 4 * 14)
    assert "cut_off" in codes(first)


async def test_a_folder_with_no_model_is_named(tmp_path):
    with pytest.raises(ModelError, match="Cannot load the model"):
        await Checker(f"local:{tmp_path}").check("Who?")
