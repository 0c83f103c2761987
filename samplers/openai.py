"""OpenAI's chat completions, and the servers that copy them."""

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property
from typing import Any

from selfcheck.core.case import text_of
from selfcheck.core.digest import digest
from selfcheck.core.tasks import in_thread
from selfcheck.samplers import tokens
from selfcheck.samplers.base import Reply, Request
from selfcheck.samplers.failures import UnusableReply
from selfcheck.samplers.finish import finished
from selfcheck.samplers.hosted import Body, HostedSampler, Setting, setting
from selfcheck.samplers.logprobs import located
from selfcheck.samplers.openai_turns import conversation
from selfcheck.samplers.prefixes import shared_prefixes
from selfcheck.samplers.prices import list_price

_CACHED_FROM = 1024
_EXPLICIT = {"mode": "explicit"}


class OpenAISampler(HostedSampler):
    """`n` is never sent: newer models refuse it, and some servers ignore it."""

    provider, _resource, _read_share = "openai", "chat", 1
    _sdk_error = "OpenAIError"
    _essential = ("model", "messages")

    def _connect(self, sdk: Any, **options: Any) -> Any:
        if not self._key and not self.base_url:
            raise self._no_key()
        return sdk.AsyncOpenAI(api_key=self._key or "unset", base_url=self.base_url, **options)

    @cached_property
    def _by_openai(self) -> bool:
        """Whether the model is one that only OpenAI serves, be it through Azure or a proxy."""
        listed = "-oss" not in self.model and list_price(self.name, 1, 1) is not None
        return listed or not self.base_url

    def prefixes(self, request: Request) -> list[str]:
        """OpenAI caches them unasked. Other servers' rules are unknown, so nothing waits there."""
        found = shared_prefixes(request, _CACHED_FROM) if self._by_openai else {}
        return [digest(self.name, self.base_url, prefix) for prefix in found.values()]

    async def sample(self, request: Request) -> Reply:
        reply = await super().sample(request)
        read = reply.input_tokens or 0
        if not self._by_openai and await in_thread(tokens.was_cut, request.messages, read):
            raise UnusableReply(
                f"{self.name} read only {read:,} tokens of a longer prompt, so the server cut it."
                " Raise its context length (OLLAMA_CONTEXT_LENGTH), or shorten the prompt.",
                reply,
                code="rejected",
                retry=False,
            )
        return reply

    async def _create(self, client: Any, body: Body) -> Any:
        return await client.chat.completions.create(**body)

    @cached_property
    def _charges_for_writes(self) -> bool:
        return self._by_openai and (self.cost(1, 0, written=1) or 0) > (self.cost(1, 0) or 0)

    def _marked(self, body: Body, request: Request, refused: Collection[Setting]) -> Body:
        """Of a prompt that is sent once, only a long system prompt is worth the surcharge."""
        wasteful = self._charges_for_writes and not request.repeated
        if not wasteful or setting("prompt_cache_options") in refused:
            return body
        first, *rest = body["messages"]
        if self.prefixes(request) and first["role"] in ("system", "developer"):
            part = {"type": "text", "text": text_of(first), "prompt_cache_breakpoint": _EXPLICIT}
            first = first | {"content": [part]}
        return body | {"messages": [first, *rest], "prompt_cache_options": _EXPLICIT}

    def _body(self, request: Request, refused: Collection[Setting]) -> Body:
        options = request.settings
        if self._by_openai and request.temperature == 1:
            del options["temperature"]  # it is the default, and newer models refuse it even so
        if request.logprobs:
            options["logprobs"] = True
        if request.schema:
            schema = {"name": "reply", "schema": request.schema, "strict": True}
            options["response_format"] = {"type": "json_schema", "json_schema": schema}
        if cap := options.pop("max_tokens", None):
            # OpenAI refuses the old name, and Ollama silently ignores the new one.
            names = ["max_tokens", "max_completion_tokens"][:: -1 if self._by_openai else 1]
            if usable := [name for name in names if setting(name) not in refused]:
                options[usable[0]] = cap
        kept = {k: v for k, v in options.items() if setting(k, v) not in refused}
        return {"model": self.model, "messages": conversation(request.messages), **kept}

    def sent(self, body: Body) -> dict[str, Any]:
        ours = ("response_format", "prompt_cache_options")
        return {k: v for k, v in self._options(body).items() if k not in ours}

    def _reply(self, data: Body, sent: dict[str, Any]) -> Reply:
        choice, usage = data["choices"][0], data.get("usage") or {}
        if choice.get("error"):
            raise self.failure(choice)
        message = choice["message"] or {}
        text = message.get("refusal") or message.get("content") or ""
        if isinstance(text, list):
            text = "".join(part["text"] for part in text if part["type"] == "text")
        read, wrote = usage.get("prompt_tokens"), usage.get("completion_tokens")
        if read and wrote is not None:  # xAI and Gemini count reasoning only in the total
            wrote = max(wrote, (usage.get("total_tokens") or 0) - read)
        details = usage.get("prompt_tokens_details") or {}
        cached = details.get("cached_tokens") or 0, details.get("cache_write_tokens") or 0
        pieces = [
            (bytes(token.get("bytes") or token["token"].encode(errors="replace")), token["logprob"])
            for token in (choice.get("logprobs") or {}).get("content") or ()
        ]
        logprobs = located(text, pieces) if pieces else None
        reply = Reply(
            text, "complete", read, wrote, self.cost(read, wrote, *cached), sent, logprobs
        )
        if message.get("refusal"):
            return replace(reply, finish="refused")
        return finished(reply, choice.get("finish_reason"), self.name)
