"""Prices, and the providers' prompt caches."""

import json

import pytest

from selfcheck import Checker, InputError, Limits
from selfcheck.samplers import AnthropicSampler, OpenAISampler
from tests.samplers.test_hosted import both, check

LONG = "Ada wrote notes." * 1000  # 4,000 tokens
# Both models list $0.10 and $0.50 a million tokens; a cache read is $0.01, and a write $0.125.
OUTPUT = 20 * 0.5


@both
async def test_one_request_writes_a_long_prompt_to_the_cache_and_the_rest_read_it(provider, model):
    provider.delay = 0.05
    result = await check(model, LONG, n_samples=4)
    assert result.usage.input_tokens == 5 * 4000
    assert result.usage.cost * 1e6 == pytest.approx(4000 * (0.125 + 4 * 0.01) + 5 * OUTPUT)


@both
async def test_checks_share_a_long_system_prompt(provider, model):
    provider.delay = 0.05
    system = {"role": "system", "content": LONG}
    rows = [{"prompt": [system, {"role": "user", "content": q}], "samples": ["A"]} for q in "ABC"]
    async with Checker(model, scorers=["ngram"]) as checker:
        costs = [result.usage.cost * 1e6 async for result in checker.check_many(rows)]
    assert sorted(costs) == pytest.approx([4000 * rate + OUTPUT for rate in (0.01, 0.01, 0.125)])


@pytest.mark.parametrize(
    ("model", "prompt", "samples"),
    [("haiku-5-5", "Who?", None), ("haiku-4-5", LONG, None), ("haiku-5-5", LONG, ["A"])],
    ids=["short", "short for this model", "sent once"],
)
async def test_a_prompt_that_would_not_be_read_again_is_not_marked(
    provider, model, prompt, samples
):
    async with Checker(f"anthropic:claude-{model}", scorers=["ngram"]) as checker:
        await checker.check(prompt, samples=samples)
    assert "cache_control" not in json.dumps(provider.bodies)


async def test_a_model_with_no_list_price_takes_yours(provider):
    model = AnthropicSampler("claude-unheard-of", price=(2, 10))
    result = await check(model, LONG, limits=Limits(max_cost=1))
    assert result.usage.cost * 1e6 == pytest.approx(4000 * (2.5 + 2 * 0.2) + 3 * 20 * 10)


def test_the_flag_gives_a_price_and_the_estimate_counts_the_cache(provider, cli, tmp_path):
    (tmp_path / "in.txt").write_text(LONG)
    model = "anthropic:claude-unheard-of"
    flags = f"--model {model} --price {model}=2,10,1,3 --max-cost 1 --dry-run --json".split()
    cost = json.loads(cli("batch", "in.txt", *flags).out)["cost"]
    assert cost * 1e6 == pytest.approx(4000 * (3 + 5 * 1) + 6 * 300 * 10)
    assert "not the --model" in cli("batch", "in.txt", *flags, "--price", "openai:x=1,2").err


@pytest.mark.parametrize("price", [3, "12", (1,), (1, -1), (1, float("nan")), (1, "a")])
def test_a_wrong_price_is_refused(price):
    with pytest.raises(InputError, match="two to four numbers"):
        OpenAISampler("m", price=price)
