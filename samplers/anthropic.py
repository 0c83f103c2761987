"""Anthropic's Messages API."""

import os
from typing import Any

from selfcheck.core.case import Message, as_text, text_of
from selfcheck.core.errors import ProviderError
from selfcheck.samplers.base import Finish, Reply, Request
from selfcheck.samplers.hosted import HostedSampler
from selfcheck.samplers.prices import price

# Thinking is on by default and counts against the cap, so a small one can leave no text.
_MAX_TOKENS = 8192
_FINISH: dict[str | None, Finish] = {
    "end_turn": "complete",
    "stop_sequence": "complete",
    None: "complete",
    "refusal": "refused",
}


class AnthropicSampler(HostedSampler):
    """The API takes no temperature, top_p or seed, and always samples at temperature 1."""

    provider = "anthropic"

    def _connect(self, sdk: Any) -> Any:
        if not self._key and not os.environ.get("ANTHROPIC_AUTH_TOKEN"):
            raise self._no_key()
        client = sdk.AsyncAnthropic(
            api_key=self._key or None, base_url=self.base_url, max_retries=0, timeout=None
        )
        _ = client.messages  # imported on first use
        return client

    async def sample(self, request: Request) -> Reply:
        client = await self._client()
        sent = {"max_tokens": request.max_tokens or _MAX_TOKENS}
        body = _conversation(request.messages)
        if request.schema:
            body["output_config"] = {"format": {"type": "json_schema", "schema": request.schema}}
        with self._translated(client):
            reply = await client.messages.create(model=self.model, **sent, **body)
            text = "".join(block.text for block in reply.content if block.type == "text")
            if reply.stop_reason == "schema_enforcement_failed":
                raise ProviderError(f"{self.name} broke the reply's schema.", retry_after=0)
            read = reply.usage.cache_read_input_tokens or 0
            written = reply.usage.cache_creation_input_tokens or 0
            tokens = reply.usage.input_tokens + read + written, reply.usage.output_tokens
        cost = price(self.name, *tokens, cache_read_tokens=read, cache_write_tokens=written)
        return Reply(text, _FINISH.get(reply.stop_reason, "cut_off"), *tokens, cost, sent)


def _conversation(messages: list[Message]) -> dict[str, Any]:
    """System turns move to their own field. Tool turns become text, as no tools are declared."""
    system, turns = [], []
    for message in messages:
        if message["role"] in ("system", "developer"):
            system.append(text_of(message))
        else:
            role = "assistant" if message["role"] == "assistant" else "user"
            content = message.get("content") or as_text(message.get("tool_calls", ""))
            turns.append({"role": role, "content": content})
    return {"messages": turns} | ({"system": "\n\n".join(system)} if system else {})
