"""Prices, and the providers' prompt caches."""

import json

import pytest

from selfcheck import BudgetError, Checker, InputError, Limits
from selfcheck.samplers import AnthropicSampler, OpenAISampler
from tests.provider import ANSWER, completion, error
from tests.samplers.test_hosted import both, check
from tests.samplers.test_replies import answer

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


async def test_your_price_for_openai_has_the_surcharge_for_writes(provider):
    result = await check(OpenAISampler("gpt-6-luna", price=(2, 10, 0.2)), LONG)
    assert result.usage.cost * 1e6 == pytest.approx(4000 * (2.5 + 2 * 0.2) + 3 * 20 * 10)


@pytest.mark.parametrize("price", [None, (1, 5)])
async def test_a_write_for_an_hour_costs_twice_the_input(provider, price):
    usage = {"input_tokens": 10, "output_tokens": 20, "cache_creation_input_tokens": 5000}
    usage["cache_creation"] = {"ephemeral_1h_input_tokens": 4000, "ephemeral_5m_input_tokens": 1000}
    reply = {"content": [{"type": "text", "text": ANSWER}], "usage": usage}
    provider.override = lambda _: (200, reply, {})
    result = await answer(AnthropicSampler("claude-haiku-4-5", price=price))
    assert result.usage.cost * 1e6 == pytest.approx(10 + 20 * 5 + 4000 * 2 + 1000 * 1.25)


@pytest.mark.parametrize("visible", [9, 103], ids=["outside", "inside"])
async def test_reasoning_is_counted_once_wherever_the_server_puts_it(provider, visible):
    provider.override = lambda _: completion(
        prompt_tokens=32,
        completion_tokens=visible,
        total_tokens=135,
        completion_tokens_details={"reasoning_tokens": 94},
    )
    usage = (await answer(OpenAISampler("grok", price=(3, 15)))).usage
    assert (usage.output_tokens, usage.cost * 1e6) == (103, pytest.approx(32 * 3 + 103 * 15))


async def test_a_call_that_timed_out_has_an_unknown_cost_and_uses_up_the_budget(provider):
    provider.delay, limits = 2, Limits(timeout=0.05, retry_deadline=0, max_cost=0.001)
    async with Checker("openai:gpt-6-luna", scorers=["ngram"], limits=limits) as checker:
        (result,) = [r async for r in checker.check_many([{"prompt": "Who?", "samples": ["A"]}])]
        assert (result.error.code, result.usage.calls, result.usage.cost) == ("timeout", 1, None)
        with pytest.raises(BudgetError):
            await checker.check("Who?", samples=["A"])


async def test_a_prompt_that_is_sent_once_pays_openai_no_surcharge(provider):
    result = await answer("openai:gpt-6-luna", LONG)
    assert result.usage.cost * 1e6 == pytest.approx(4000 * 0.1 + OUTPUT)
    assert result.provenance.settings["response"] == {}
    await answer("openai:gpt-5.5", LONG)
    assert "prompt_cache_options" not in provider.bodies[-1]


@pytest.mark.parametrize(
    "param", ["prompt_cache_options", "messages[0].content[0].prompt_cache_breakpoint"]
)
async def test_a_proxy_that_does_not_know_openais_cache_marks_is_asked_without(provider, param):
    refusal = error(400, f"Unknown parameter: '{param}'.", param=param)
    provider.override = lambda body: "prompt_cache" in json.dumps(body) and refusal
    turns = [{"role": "system", "content": LONG}, {"role": "user", "content": "Who?"}]
    assert (await answer("openai:gpt-6-luna", turns)).response == ANSWER
    assert provider.bodies[1:] == [{"model": "gpt-6-luna", "messages": turns}]


def test_the_flag_gives_a_price_and_the_estimate_counts_the_cache(provider, cli, tmp_path):
    (tmp_path / "in.txt").write_text(LONG)
    model = "anthropic:claude-unheard-of"
    flags = (
        f"--model {model} --price {model}=2,10,1,3 --no-judge --max-cost 1 --dry-run --json".split()
    )
    cost = json.loads(cli("batch", "in.txt", *flags).out)["cost"]
    assert cost * 1e6 == pytest.approx(4000 * (3 + 5 * 1) + 6 * 300 * 10)
    assert "not the --model" in cli("batch", "in.txt", *flags, "--price", "openai:x=1,2").err


@pytest.mark.parametrize("price", [3, "12", (1,), (1, -1), (1, float("nan")), (1, "a")])
def test_a_wrong_price_is_refused(price):
    with pytest.raises(InputError, match="two to four numbers"):
        OpenAISampler("m", price=price)
