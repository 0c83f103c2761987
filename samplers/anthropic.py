"""Anthropic's Messages API."""

import os
import re
from collections.abc import Collection
from typing import Any

from selfcheck.core.digest import digest
from selfcheck.samplers.anthropic_turns import blocks, conversation
from selfcheck.samplers.base import Reply, Request
from selfcheck.samplers.finish import finished
from selfcheck.samplers.hosted import MAX_TOKENS, Body, HostedSampler, Setting, setting
from selfcheck.samplers.prefixes import Prefix, shared_prefixes

# A shorter prefix is silently not cached.
_CACHED_FROM = {r"haiku-4|opus-4-[56]": 4096, r"opus-4-7": 2048, "": 1024}


class AnthropicSampler(HostedSampler):
    """The API takes no temperature, top_p or seed, and always samples at temperature 1."""

    provider, _resource, _read_share = "anthropic", "messages", 0.1
    _sdk_error = "AnthropicError"
    _essential = ("model", "messages", "system", "max_tokens")

    def _connect(self, sdk: Any, **options: Any) -> Any:
        if not self._key and not os.environ.get("ANTHROPIC_AUTH_TOKEN"):
            raise self._no_key()
        return sdk.AsyncAnthropic(api_key=self._key or None, base_url=self.base_url, **options)

    def _shared(self, request: Request) -> dict[Prefix, Any]:
        least = next(n for models, n in _CACHED_FROM.items() if re.search(models, self.model))
        return shared_prefixes(request, least)

    def prefixes(self, request: Request) -> list[str]:
        found = self._shared(request).values()
        return [digest(self.name, self.base_url, prefix) for prefix in found]

    async def _create(self, client: Any, body: Body) -> Any:
        return await client.messages.create(**body)

    def _marked(self, body: Body, request: Request, refused: Collection[Setting]) -> Body:
        # The API allows four marks, so a prompt with marks of its own is left alone.
        if (shared := self._shared(request)) and "'cache_control'" not in str(body):
            if "system" in shared:
                body["system"] = _with_mark(body["system"])
            if "prompt" in shared and (turns := body["messages"]):
                turns[-1]["content"] = _with_mark(turns[-1]["content"])
        return body

    def _body(self, request: Request, refused: Collection[Setting]) -> Body:
        body = {"model": self.model, "max_tokens": request.max_tokens or MAX_TOKENS}
        if request.schema and setting("output_config") not in refused:
            body["output_config"] = {"format": {"type": "json_schema", "schema": request.schema}}
        return body | conversation(request.messages)

    def sent(self, body: Body) -> dict[str, Any]:
        return {"max_tokens": body["max_tokens"]}

    def _reply(self, data: Body, sent: dict[str, Any]) -> Reply:
        text = "".join(block["text"] for block in data["content"] if block["type"] == "text")
        usage = data["usage"]
        read = usage.get("cache_read_input_tokens") or 0
        written = usage.get("cache_creation_input_tokens") or 0
        hour = (usage.get("cache_creation") or {}).get("ephemeral_1h_input_tokens") or 0
        counts = usage["input_tokens"] + read + written, usage["output_tokens"]
        reply = Reply(text, "complete", *counts, self.cost(*counts, read, written, hour), sent)
        return finished(reply, data.get("stop_reason"), self.name)


def _with_mark(content: Any) -> list[Any]:
    """The content with a mark at its end, up to which the API caches the prompt."""
    *rest, last = blocks(content)
    return [*rest, last | {"cache_control": {"type": "ephemeral"}}]
