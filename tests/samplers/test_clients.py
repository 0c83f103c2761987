"""A user's own SDK client."""

import anthropic
import httpx2
import openai
import pytest

from selfcheck import Checker, InputError, Limits, ProviderError
from selfcheck.samplers import AnthropicSampler, OpenAISampler
from tests.provider import ANSWER, KEY, error
from tests.samplers.test_hosted import check

CLIENTS = {
    "anthropic": lambda url: (AnthropicSampler, anthropic.AsyncAnthropic()),
    "openai": lambda url: (OpenAISampler, openai.AsyncOpenAI()),
    "azure": lambda url: (
        OpenAISampler,
        openai.AsyncAzureOpenAI(azure_endpoint=url, api_key=KEY, api_version="2026-01-01"),
    ),
}
sdks = pytest.mark.parametrize("sdk", ["anthropic", "openai"])


@pytest.mark.parametrize("name", CLIENTS)
async def test_it_is_used_with_one_layer_of_retries_and_left_open(provider, name):
    kind, client = CLIENTS[name](provider.url)
    assert (await check(kind("m", client=client))).samples == [ANSWER] * 2
    provider.override = lambda _: error(500, f"down {KEY}")
    async with Checker(kind("m", client=client), limits=Limits(retry_deadline=0)) as checker:
        with pytest.raises(ProviderError, match=r"down \[key\]"):
            await checker.check("Who?", samples=[ANSWER])
    assert (len(provider.bodies), client.is_closed(), client.max_retries) == (4, False, 2)
    await client.close()


@sdks
def test_it_outlives_an_event_loop(provider, sdk):
    kind, client = CLIENTS[sdk](provider.url)
    checker = Checker(kind("m", client=client), scorers=["ngram"])
    assert [len(checker.check_sync("Who?").samples) for _ in range(2)] == [5, 5]


@pytest.mark.parametrize("client", [openai.OpenAI, anthropic.AsyncAnthropic])
def test_one_of_the_wrong_kind_is_refused(client):
    with pytest.raises(InputError, match="async client of the openai package"):
        OpenAISampler("m", client=client(api_key=KEY))


async def stream(sdk, got):
    asked = {"model": "m", "messages": [{"role": "user", "content": "Who?"}], "max_tokens": 50}
    async with CLIENTS[sdk](None)[1] as client:
        if sdk == "anthropic":
            async with client.messages.stream(**asked) as reply:
                async for text in reply.text_stream:
                    got.append(text)
        else:
            usage = {"stream": True, "stream_options": {"include_usage": True}}
            async for chunk in await client.chat.completions.create(**asked, **usage):
                got += filter(None, (choice.delta.content for choice in chunk.choices))


@sdks
async def test_the_loopback_provider_streams_and_breaks_as_the_sdks_expect(provider, sdk):
    await stream(sdk, whole := [])
    assert (len(whole), "".join(whole)) == (6, ANSWER)
    provider.break_after, broken, dropped = 2, [], []
    with pytest.raises((anthropic.APIError, openai.APIError), match="Overloaded"):
        await stream(sdk, broken)
    provider.hang_up = True
    with pytest.raises((httpx2.TransportError, anthropic.APIError, openai.APIError)):
        await stream(sdk, dropped)
    assert broken == dropped == whole[:2]
