import asyncio
import json
import socket
import time

import pytest

from selfcheck import Checker, Limits, ProviderError, Sampling
from selfcheck.samplers import OpenAISampler, Request
from tests.helpers import codes, judge_reply, verdicts
from tests.provider import ANSWER, KEY, error

MODELS = ["anthropic:claude-haiku-5-5", "openai:gpt-6-luna"]
both = pytest.mark.parametrize("model", MODELS)


async def check(model, prompt="Who?", **options):
    async with Checker(model, **{"scorers": ["ngram"], "n_samples": 2, **options}) as checker:
        return await checker.check(prompt)


@both
async def test_a_conversation_is_drawn_counted_and_priced(provider, model):
    turns = [{"role": role, "content": role} for role in ("system", "user", "assistant", "user")]
    result = await check(model, turns)
    assert (result.response, result.samples) == (ANSWER, [ANSWER] * 2)
    assert (result.usage.input_tokens, result.usage.output_tokens) == (300, 60)
    assert result.usage.cost > 0
    sent = provider.bodies[-1]
    right = ("system", turns[1:]) if model.startswith("anthropic") else (None, turns)
    assert (sent.get("system"), sent["messages"]) == right


@both
async def test_refused_settings_are_left_out_and_the_result_says_so(provider, model):
    result = await check(model, sampling=Sampling(temperature=0.7, top_p=0.9, max_tokens=50))
    assert list(result.provenance.settings["samples"].values()) == [50]
    assert "temperature, top_p" in result.reasons[codes(result).index("setting_not_sent")].message


async def test_a_local_server_needs_no_key_and_gets_one_request_and_seed_a_sample(
    provider, monkeypatch
):
    monkeypatch.delenv("OPENAI_API_KEY")
    provider.needs_key = False
    result = await check("openai:llama", n_samples=4, sampling=Sampling(seed=7, max_tokens=9))
    assert len(result.samples) == 4
    assert sorted(body["seed"] for body in provider.bodies) == [7, 8, 9, 10, 11]
    assert all(body["max_tokens"] == 9 and "n" not in body for body in provider.bodies)
    assert result.usage.cost is None


async def test_the_environments_key_never_goes_to_a_base_url_given_in_code(provider):
    provider.needs_key = False
    await check(OpenAISampler("llama", base_url=f"{provider.url}/v1"))
    assert KEY not in provider.keys


@pytest.mark.parametrize("finish", ["eos", "STOP", None])
async def test_thinking_is_dropped_and_odd_finish_reasons_are_complete(provider, finish):
    provider.finish, provider.answer = finish, lambda _: f"<think>hm</think>\n{ANSWER}"
    result = await check("openai:llama")
    assert result.response == ANSWER
    assert "cut_off" not in codes(result)


@pytest.mark.parametrize(
    ("model", "finish"), list(zip(MODELS, ["max_tokens", "length"], strict=True))
)
async def test_a_cut_off_response_is_reported(provider, model, finish):
    provider.finish = finish
    assert "cut_off" in codes(await check(model))


@both
async def test_the_judges_schema_is_one_that_the_api_takes(provider, model):
    provider.answer = lambda body: judge_reply(
        json.loads(body["messages"][-1]["content"]), verdict="supported", quote="born in London"
    )
    async with Checker(judge=model, scorers=["llm"]) as checker:
        assert verdicts(await checker.check(response=ANSWER, context=ANSWER)) == ["supported"]
    field = "output_config" if model.startswith("anthropic") else "response_format"
    assert {"output_config", "response_format"} & provider.bodies[-1].keys() == {field}


@both
async def test_retry_after_is_obeyed_by_one_layer(provider, model):
    times = []
    provider.override = lambda _: (
        times.append(time.monotonic())
        or (error(429, "slow", {"retry-after": "0.6"}) if len(times) == 1 else None)
    )
    async with Checker(model, scorers=["ngram"]) as checker:
        result = await checker.check("Who?", samples=[ANSWER])
    assert times[1] - times[0] >= 0.6
    assert result.usage.calls == len(provider.bodies) == 2


@both
@pytest.mark.parametrize(
    ("reply", "code"),
    [
        (
            error(429, "no", type="insufficient_quota", code="project_spend_limit_exceeded"),
            "billing",
        ),
        (error(429, "no", details={"error_code": "enforced_spend_limit_reached"}), "billing"),
        (error(402, "pay"), "billing"),
        (error(400, "You have reached your specified API usage limits."), "billing"),
        (error(400, "no", details={"error_code": "organization_on_hold"}), "billing"),
        (error(429, "no", type="billing_not_active", code="billing_not_active"), "billing"),
        (error(400, "Bad input: 'What is a usage_limit?'"), "rejected"),
        (error(403, "no", code=403, metadata={"flagged_input": "insufficient_quota"}), "rejected"),
        (error(403, "Your key may not use this model"), "auth"),
        ((200, {"error": {"code": 402, "message": "pay"}}, {}), "billing"),
        (
            (400, [{"error": {"message": "no", "details": [{"reason": "API_KEY_INVALID"}]}}], {}),
            "auth",
        ),
        (error(429, "later", {"retry-after": "86400"}), "rate_limit"),
        (error(404, "gone"), "unknown_model"),
        (error(401, f"bad key {KEY}"), "auth"),
        ((200, "<html>Sign in</html>", {"content-type": "text/html"}), "bad_reply"),
        ((200, {}, {}), "bad_reply"),
        ((200, '{"choices": [', {}), "bad_reply"),
    ],
)
async def test_a_lasting_fault_is_named_and_not_retried(provider, model, reply, code):
    provider.override = lambda _: reply
    async with Checker(model, scorers=["ngram"]) as checker:
        with pytest.raises(ProviderError) as raised:
            await checker.check("Who?", samples=[ANSWER])
    assert (raised.value.code, len(provider.bodies)) == (code, 1)
    assert KEY not in str(raised.value)
    assert "\n" not in str(raised.value)


@both
async def test_a_missing_key_names_its_variable(model):
    with pytest.raises(ProviderError, match="_API_KEY"):
        await check(model)


async def test_an_unreachable_server_is_named():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unheard.getsockname()[1]}"
        with pytest.raises(ProviderError, match=f"Cannot reach {url}"):
            await check(OpenAISampler("m", base_url=url), limits=Limits(retry_deadline=0))


@both
def test_a_checker_outlives_its_event_loop(provider, model):
    checker = Checker(model, scorers=["ngram"], n_samples=1)
    results = [checker.check_sync("Who?"), checker.check_sync("Who?")]
    results += [asyncio.run(checker.check("Who?")) for _ in range(2)]
    assert [result.usage.calls for result in results] == [2] * 4


async def test_requests_at_once_keep_their_own_settings(provider):
    provider.override = lambda body: (
        error(400, "temperature must be 1") if body.get("temperature") == 0 else None
    )
    sampler, turns = OpenAISampler("llama"), [{"role": "user", "content": "Hi"}]
    for _ in range(2):
        replies = await asyncio.gather(
            *(sampler.sample(Request(turns, temperature=t)) for t in (0, 1))
        )
        assert [reply.sent for reply in replies] == [{}, {"temperature": 1}]
    await sampler.aclose()
