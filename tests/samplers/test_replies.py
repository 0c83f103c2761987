"""Replies and errors that look like something else."""

import json
import threading

import pytest

from selfcheck import BudgetError, Checker, Limits, ProviderError, Sampling
from selfcheck.batch import read_run, run_batch
from selfcheck.samplers import AnthropicSampler, OpenAISampler, Request
from tests.helpers import codes, judge_reply
from tests.provider import ANSWER, KEY, completion, error
from tests.samplers.test_hosted import check

ONCE = Limits(retry_deadline=0)


def at_first(provider, reply):
    provider.override = lambda _: reply if len(provider.bodies) == 1 else None


async def answer(model, prompt="Who?", **options):
    """A check that draws only the response."""
    async with Checker(model, scorers=["ngram"], **options) as checker:
        return await checker.check(prompt, samples=[ANSWER])


@pytest.mark.parametrize("finish", ["error", "insufficient_system_resource", "aborted"])
async def test_a_reply_that_broke_off_is_paid_for_and_asked_again(provider, finish):
    def text(_):
        provider.finish = finish if len(provider.bodies) == 1 else "stop"
        return "Ada was" if len(provider.bodies) == 1 else ANSWER

    provider.answer = text
    result = await answer("openai:llama")
    assert (result.response, result.usage.calls, result.usage.output_tokens) == (ANSWER, 2, 40)


@pytest.mark.parametrize(
    ("model", "finish"),
    [
        ("openai:gemini", "content_filter: RECITATION"),
        ("openai:llama", "unheard_of"),
        ("anthropic:claude-haiku-5-5", "refusal"),
    ],
)
async def test_a_reply_that_was_stopped_is_not_whole_and_not_cached(
    provider, tmp_path, model, finish
):
    provider.finish = finish
    assert "cut_off" in codes(await answer(model, cache=tmp_path / "c.db"))
    provider.finish = None
    again = await answer(model, cache=tmp_path / "c.db")
    assert (again.usage.calls, "cut_off" in codes(again)) == (1, False)


@pytest.mark.parametrize(
    "reply",
    [
        (200, {"error": {"code": 502, "message": "Upstream is down"}}, {}),
        (
            200,
            {"choices": [{"message": {"content": "A"}, "error": {"message": "Upstream is down"}}]},
            {},
        ),
        (200, [{"error": {"code": 503, "message": "Upstream is down"}}], {}),
        (503, [{"error": {"code": 503, "message": "Upstream is down"}}], {}),
    ],
)
async def test_an_error_keeps_its_cause_and_is_retried_however_it_is_wrapped(provider, reply):
    at_first(provider, reply)
    assert (await answer("openai:llama")).response == ANSWER
    provider.override = lambda _: reply
    with pytest.raises(ProviderError, match=r"answered 50\d \(Upstream is down\)"):
        await answer("openai:llama", limits=ONCE)


@pytest.mark.parametrize(
    ("text", "response"),
    [(f"<reasoning>In 1900?</reasoning>{ANSWER}", ANSWER), ("<thinking>It was in 1900.", "")],
)
async def test_reasoning_never_reaches_the_claims(provider, tmp_path, text, response):
    provider.answer = lambda _: text
    for _ in range(2):
        assert (await answer("openai:llama", cache=tmp_path / "c.db")).response == response


@pytest.mark.parametrize(
    ("sentence", "times"), [(ANSWER, 800), (ANSWER, 420), ("她生于伦敦。", 3000)]
)
async def test_a_judge_does_not_rule_on_a_prompt_that_the_server_cut(provider, sentence, times):
    provider.answer = lambda body: judge_reply(
        json.loads(body["messages"][-1]["content"]), verdict="supported", quote=sentence
    )
    turns = [
        {
            "role": "user",
            "content": json.dumps(
                {"claims": [], "text": f"{sentence} " * times}, ensure_ascii=False
            ),
        }
    ]
    judge = OpenAISampler("llama")
    assert (await judge.sample(Request(turns))).finish == "complete"
    provider.context = 4096
    with pytest.raises(ProviderError, match="read only 2,050 tokens"):
        await judge.sample(Request(turns))
    await judge.aclose()


@pytest.mark.parametrize(
    ("prompt", "tokens"),
    [
        ("भारत की राजधानी नई दिल्ली है और यह यमुना के किनारे स्थित है। " * 50, 750),
        ("বাংলাদেশের রাজধানী ঢাকা একটি প্রাচীন শহর। " * 60, 600),
        ("தமிழ்நாட்டின் தலைநகரம் சென்னை ஆகும். " * 60, 600),
        ("The committee published another interesting report. " * 290, 2048),
    ],
    ids=["Hindi", "Bengali", "Tamil", "a power of two"],
)
async def test_a_prompt_that_was_read_whole_is_not_taken_for_cut(provider, prompt, tokens):
    provider.override = lambda _: completion(prompt_tokens=tokens, completion_tokens=9)
    assert (await answer("openai:llama", prompt)).response == ANSWER


@pytest.mark.parametrize(
    "said",
    [
        "output_config.format: Extra inputs are not permitted",
        "This model does not support structured outputs.",
    ],
)
async def test_claude_is_asked_again_without_a_schema_that_its_server_refuses(provider, said):
    provider.override = lambda body: "output_config" in body and error(400, said)
    judge = AnthropicSampler("claude-haiku-5-5")
    request = Request([{"role": "user", "content": "Who?"}], schema={"type": "string"})
    assert [(await judge.sample(request)).text for _ in range(2)] == [ANSWER] * 2
    assert ["output_config" in body for body in provider.bodies] == [True, False, False]
    await judge.aclose()


async def test_images_and_tool_turns_are_converted_for_anthropic(provider):
    call = {"id": "c1", "type": "function", "function": {"name": "find", "arguments": "{}"}}
    urls = ["data:image/png;base64,AAAA", "https://example.com/a.png"]
    images = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
    await answer(
        "anthropic:claude-haiku-5-5",
        [
            {"role": "user", "content": [{"type": "text", "text": "Who?"}, *images]},
            {"role": "assistant", "content": "I will look.", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "c1", "content": ""},
        ],
    )
    asked, called, returned = (turn["content"] for turn in provider.bodies[0]["messages"])
    assert [block["source"] for block in asked[1:]] == [
        {"type": "base64", "media_type": "image/png", "data": "AAAA"},
        {"type": "url", "url": urls[1]},
    ]
    assert [block["text"] for block in called] == ["I will look.", f"Tool call: {json.dumps(call)}"]
    assert [block["text"] for block in returned] == ["Result of the tool call c1:", "(empty)"]


async def test_one_flagged_input_fails_its_own_row(provider, tmp_path):
    flagged = error(403, "It requires moderation. Your input was flagged", code=403)
    provider.override = lambda body: flagged if body["messages"][0]["content"] == "B?" else None
    async with Checker("openai:llama", scorers=["ngram"], n_samples=1) as checker:
        await run_batch(checker, ["A?", "B?", "C?"], tmp_path / "run.jsonl")
    assert [r.status for r in read_run(tmp_path / "run.jsonl")] == ["checked", "failed", "checked"]


async def test_dashscopes_throttle_is_waited_out(provider):
    said = "Allocated quota exceeded, please increase your quota limit."
    at_first(provider, error(429, said, type="insufficient_quota", code="insufficient_quota"))
    assert (await answer("openai:qwen")).usage.calls == 2


@pytest.mark.parametrize(
    "said",
    [
        "Invalid input: Is the temperature not too high?",
        "Invalid request: {'messages': [], 'temperature': 0.5}",
        "temperature is not supported",
    ],
)
async def test_an_error_that_is_not_a_settings_fault_does_not_drop_it(provider, said):
    prompt, sampling = "Is the temperature not too high?", Sampling(response_temperature=0.5)
    sampler = OpenAISampler("llama")
    provider.override = lambda _: error(400, said)
    with pytest.raises(ProviderError):
        await answer(sampler, prompt, sampling=sampling)
    assert len(provider.bodies) == 1 + ("supported" in said)
    provider.override = lambda _: None
    await answer(sampler, prompt, sampling=sampling)
    assert provider.bodies[-1]["temperature"] == 0.5


@pytest.mark.parametrize("refusal", [error(400, "Bad request"), error(403, "No logprobs for you")])
async def test_a_check_goes_on_however_logprobs_are_refused(provider, refusal):
    provider.override = lambda body: refusal if "logprobs" in body else None
    result = await answer("openai:llama", sampling=Sampling(logprobs=True))
    assert (result.response, "setting_not_sent" in codes(result)) == (ANSWER, True)


async def test_the_servers_own_queue_is_not_timed(provider):
    provider.queue, provider.delay = threading.Lock(), 0.1
    result = await check("openai:llama", n_samples=15, limits=Limits(timeout=1, retry_deadline=0))
    assert (len(result.samples), len(provider.bodies)) == (15, 16)


@pytest.mark.parametrize(("kind", "path"), [(AnthropicSampler, ""), (OpenAISampler, "/v1")])
async def test_the_environments_headers_never_go_to_a_base_url_given_in_code(
    provider, monkeypatch, kind, path
):
    headers = "X-Gateway: secret-one\nauthorization: Bearer secret-two"
    monkeypatch.setenv(f"{kind.provider.upper()}_CUSTOM_HEADERS", headers)
    monkeypatch.setenv("OPENAI_ORG_ID", "secret-three")
    await answer(kind("m", base_url=provider.url + path, api_key=KEY))
    assert "secret" not in str(provider.headers)
    provider.needs_key = False
    await answer(kind("m"))
    assert "secret-one" in str(provider.headers)


async def test_requests_that_are_sent_again_count_as_calls_and_against_the_budget(provider):
    sampling = Sampling(temperature=0.5, top_p=0.9)
    result = await check("openai:gpt-6-luna", sampling=sampling)
    assert result.usage.calls == len(provider.bodies) > 3
    provider.bodies.clear()
    with pytest.raises(BudgetError, match="budget of 3 calls"):
        await check("openai:gpt-6-luna", sampling=sampling, limits=Limits(max_calls=3))
    assert len(provider.bodies) <= 3
