import asyncio
import json
import threading

import pytest
from anthropic import AsyncAnthropic
from openai import APIError, AsyncAzureOpenAI, AsyncOpenAI, OpenAI
from pydantic import BaseModel
from structlog.testing import capture_logs

from selfcheck import BlockedError, Checker, InputError
from selfcheck.core.case import steps
from selfcheck.samplers import OpenAISampler
from tests.helpers import codes
from tests.provider import ANSWER, KEY, error

ASK = {"role": "user", "content": "How long is the warranty?"}
SOURCE = "The shop opens at 9. The warranty lasts 24 months. Returns take 30 days."
WRONG = SOURCE.replace("24", "36")
FUNCTION = {"name": "policy", "arguments": '{"topic": "warranty"}'}
TRACES = {
    "chat": [
        {
            "role": "assistant",
            "tool_calls": [{"id": "a", "type": "function", "function": FUNCTION}],
        },
        {"role": "tool", "tool_call_id": "a", "content": SOURCE},
    ],
    "responses": [
        {"type": "function_call", "call_id": "a", **FUNCTION},
        {"type": "function_call_output", "call_id": "a", "output": SOURCE},
    ],
    "messages": [
        {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "policy"}]},
        {
            "role": "user",
            "content": [{"type": "tool_result", "tool_use_id": "a", "content": SOURCE}],
        },
    ],
}
TOOLS = {
    "chat": [{"type": "function", "function": {"name": "policy", "strict": True}}],
    "responses": [{"type": "function", "name": "policy"}],
    "messages": [{"name": "policy", "input_schema": {"type": "object"}}],
}
each_api = pytest.mark.parametrize("api", TOOLS)
each_way = pytest.mark.parametrize("way", ["whole", "streamed", "helper", "raw"])
both_modes = pytest.mark.parametrize("enforce", [False, True])


@pytest.fixture
async def checker():
    async with Checker(scorers=["numbers", "ngram"], n_samples=2) as checker:
        yield checker


def client_for(api):
    return AsyncAnthropic() if api == "messages" else AsyncOpenAI()


async def ask(client, api, way="whole", turns=(ASK,), seen=None, **more):
    """The reply or the events, as an application would get them."""
    resource = client.chat.completions if api == "chat" else getattr(client, api)
    asked = {"model": "m", "input" if api == "responses" else "messages": turns}
    asked |= {"tools": TOOLS[api]} | ({"max_tokens": 99} if api == "messages" else {}) | more
    seen = [] if seen is None else seen
    if way == "whole":
        seen.append(await resource.create(**asked))
    elif way == "raw":
        async with resource.with_streaming_response.create(**asked) as raw:
            seen.append(await raw.parse())
    else:
        opened = (
            resource.stream(**asked) if way == "helper" else resource.create(**asked, stream=True)
        )
        async with opened if way == "helper" else await opened as stream:
            async for event in stream:
                seen.append(event)
    return seen


def shown(events):
    return [
        (type(e), e.model_dump_json(warnings=False).replace("resp_2", "resp_1")) for e in events
    ]


@each_api
@each_way
@both_modes
async def test_the_application_gets_what_it_would_have_and_tool_results_are_the_evidence(
    provider, checker, api, way, enforce
):
    provider.answer, results, turns = lambda body: SOURCE, [], [ASK, *TRACES[api]]
    async with client_for(api) as client:
        plain = await ask(client, api, way, turns)
        wrapped = checker.wrap(client, on_result=results.append, enforce=enforce, tags={"a": "b"})
        assert type(wrapped) is type(client)
        assert shown(await ask(wrapped, api, way, turns)) == shown(plain)
        await checker.aclose()
    [result] = results
    assert (result.response, result.method, result.flagged) == (SOURCE, "faithfulness", [])
    assert (result.id in ("chat", "msg", "resp_2"), result.tags) == (True, {"a": "b"})
    assert provider.bodies == provider.bodies[:1] * 2


@each_api
@each_way
async def test_samples_come_from_the_same_request(provider, checker, api, way):
    results, turns = [], [ASK]
    async with checker.wrap(client_for(api), on_result=results.append) as client:
        await ask(client.with_options(timeout=9), api, way, turns, extra_body={"tone": "dry"})
        turns.append({"role": "user", "content": "Added by the application meanwhile."})
    first, *again = provider.bodies
    first.pop("stream", None)
    assert again == [first | ({"store": False} if api == "responses" else {})] * 2
    [result] = results
    assert (result.method, result.samples, result.prompt) == ("consistency", [ANSWER] * 2, [ASK])
    assert (result.usage.calls, result.usage.output_tokens) == (2, 40)


@each_api
@each_way
@both_modes
async def test_a_turn_that_only_calls_a_tool_costs_nothing(provider, checker, api, way, enforce):
    provider.call, results = lambda body: ("policy", {"topic": "warranty"}), []
    async with checker.wrap(client_for(api), on_result=results.append, enforce=enforce) as client:
        assert "warranty" in str(await ask(client, api, way))
    assert (len(provider.bodies), results, checker.dropped) == (1, [], 0)


@each_api
@each_way
async def test_a_blocked_answer_never_reaches_the_caller(provider, api, way):
    provider.answer, provider.chunk, seen = lambda body: WRONG, 40, []
    async with Checker().wrap(client_for(api), enforce=True) as client:
        with pytest.raises(BlockedError) as raised:
            await ask(client, api, way, [ASK, *TRACES[api]], seen)
    assert [claim.text for claim in raised.value.result.flagged] == [
        "The warranty lasts 36 months."
    ]
    assert "36 m" not in str(seen) + str(raised.value)


@pytest.mark.parametrize("way", ["whole", "streamed"])
async def test_nor_does_one_that_could_not_be_checked(provider, checker, way):
    provider.override = lambda body: error(400, "No.") if len(provider.bodies) > 1 else None
    seen = []
    async with checker.wrap(AsyncOpenAI(), enforce=True) as client:
        with pytest.raises(BlockedError) as raised:
            await ask(client, "chat", way, seen=seen)
    assert (raised.value.result.status, "Ada" in str(seen)) == ("failed", False)


async def test_an_enforced_stream_is_released_while_the_model_still_writes(provider):
    provider.answer, is_released, events = lambda body: SOURCE, threading.Event(), provider.events

    def waiting(body, reply):
        *start, finish, done = events(body, reply)
        yield from start
        assert is_released.wait(20)
        yield from (finish, done)

    provider.events, text = waiting, ""
    async with Checker().wrap(AsyncOpenAI(), enforce=True, context=SOURCE) as client:
        async for chunk in await client.chat.completions.create(
            model="m", messages=[ASK], stream=True
        ):
            if text := text + (chunk.choices[0].delta.content or ""):
                is_released.set()
    assert text == SOURCE


async def test_background_checks_are_bounded_and_raise_nothing(provider, checker):
    go_on, results = asyncio.Event(), []

    async def on_result(result):
        results.append(result)
        await go_on.wait()
        raise RuntimeError("a private text")

    async with AsyncOpenAI() as plain:
        client = checker.wrap(plain, on_result=on_result, max_pending=2, context=ANSWER)
        with capture_logs() as events:
            for _ in range(5):
                await ask(client, "chat")
            await ask(checker.wrap(plain, on_result=on_result, share=0), "chat")
            go_on.set()
            await checker.aclose()
    assert (len(results), checker.dropped) == (2, 3)
    assert [event["event"] for event in events].count("on_result_failed") == 2
    assert "private" not in str(events)


@both_modes
async def test_a_broken_stream_raises_the_sdks_own_error(provider, checker, enforce):
    provider.break_after = 2
    async with checker.wrap(AsyncOpenAI(), enforce=enforce, context=ANSWER) as client:
        with pytest.raises(APIError, match="Overloaded"):
            await ask(client, "chat", "streamed")
    assert checker.dropped == (not enforce)


async def test_an_answer_that_was_cut_off_says_so(provider, checker):
    provider.finish, results = "max_tokens", []
    async with checker.wrap(AsyncAnthropic(), on_result=results.append, context=ANSWER) as client:
        await ask(client, "messages", "streamed")
    assert "cut_off" in codes(results[0])


async def test_no_sample_runs_a_hosted_tool_or_joins_a_conversation(provider, checker):
    tools, results = [{"type": "mcp", "server_label": "shop"}], []
    approval = {"type": "mcp_approval_response", "approval_request_id": "r", "approve": True}
    async with checker.wrap(AsyncOpenAI(), on_result=results.append) as client:
        await ask(client, "responses", turns=[ASK, approval], tools=tools)
        await ask(client, "responses", conversation="c")
        await checker.aclose()
        assert (len(provider.bodies), [r.status for r in results]) == (2, ["failed"] * 2)
        await ask(client, "responses", tools=tools, temperature=0)
    assert [(body["tool_choice"], body["temperature"]) for body in provider.bodies[3:]] == [
        ("none", 1)
    ] * 2


@both_modes
async def test_a_call_of_an_earlier_response_is_remembered(provider, checker, enforce):
    provider.answer, results = lambda body: SOURCE, []
    provider.call = lambda body: "previous_response_id" not in body and ("policy", {"n": 1})
    returned = [{"type": "function_call_output", "call_id": "call", "output": SOURCE}]
    async with checker.wrap(AsyncOpenAI(), on_result=results.append, enforce=enforce) as client:
        await ask(client, "responses", "streamed", ASK["content"])
        await ask(client, "responses", turns=iter(returned), previous_response_id="resp_1")
    assert results[0].prompt[0] == ASK
    assert [step[1:4] for step in steps(results[0])] == [("policy", {"n": 1}, SOURCE)]


async def test_cached_samples_belong_to_their_whole_request(provider, tmp_path):
    checker = Checker(scorers=["ngram"], n_samples=1, cache=tmp_path / "cache")
    async with checker, checker.wrap(AsyncOpenAI(), enforce=True) as client:
        for earlier in "aab":
            await ask(client, "responses", previous_response_id=earlier)
    assert "".join(body["previous_response_id"] for body in provider.bodies) == "aaabb"


async def test_every_choice_is_checked(provider, checker):
    choices = [{"message": {"role": "assistant", "content": text}} for text in (SOURCE, WRONG)]
    provider.override = lambda body: (200, json.dumps({"choices": choices}), {})
    async with checker.wrap(AsyncOpenAI(), enforce=True, context=SOURCE) as client:
        with pytest.raises(BlockedError):
            await ask(client, "chat", n=2)


async def test_what_cannot_be_done_is_refused_before_anything_is_sent(provider, checker):
    with pytest.raises(InputError, match="async client"):
        checker.wrap(OpenAI())
    with pytest.raises(InputError, match="share"):
        checker.wrap(AsyncOpenAI(), enforce=True, share=0.5)
    with pytest.raises(InputError, match="background"):
        await ask(checker.wrap(AsyncOpenAI(), enforce=True), "responses", background=True)
    raw = checker.wrap(AsyncAnthropic(), enforce=True).messages.with_streaming_response
    with pytest.raises(InputError, match="raw bytes"):
        async with raw.create(model="m", max_tokens=9, messages=[ASK], stream=True):
            pass
    assert not provider.bodies


async def test_a_cloud_client_a_parsed_reply_and_a_raw_one(provider, checker):
    class Birth(BaseModel):
        year: int

    provider.answer, results = lambda body: '{"year": 1815}', []
    azure = AsyncAzureOpenAI(azure_endpoint=provider.url, api_key=KEY, api_version="1")
    async with checker.wrap(azure, on_result=results.append) as client:
        parse = client.chat.completions.with_raw_response.parse
        raw = await parse(model="m", messages=[ASK], response_format=Birth)
    assert raw.parse().choices[0].message.parsed == Birth(year=1815)
    assert results[0].samples == ['{"year": 1815}'] * 2
    assert all("response_format" in body for body in provider.bodies)


async def test_a_checks_own_calls_through_a_wrapped_client_are_not_checked(provider, checker):
    async with checker.wrap(AsyncOpenAI(), enforce=True) as client:
        drawing = Checker(OpenAISampler("m", client=client), scorers=["ngram"], n_samples=1)
        await drawing.check("Who was Ada?")
    assert len(provider.bodies) == 2
