"""OpenAI's chat completions, and the servers that copy them."""

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property
from typing import Any

from selfcheck.core.case import text_of
from selfcheck.core.digest import digest
from selfcheck.core.tasks import in_thread
from selfcheck.samplers import tokens
from selfcheck.samplers.base import Reply, Request, resending
from selfcheck.samplers.failures import UnusableReply
from selfcheck.samplers.finish import finished
from selfcheck.samplers.hosted import Body, HostedSampler
from selfcheck.samplers.logprobs import located
from selfcheck.samplers.openai_turns import conversation
from selfcheck.samplers.prefixes import shared_prefixes
from selfcheck.samplers.prices import list_price
from selfcheck.samplers.refusals import blamed

Setting = tuple[str, str]
_CACHED_FROM = 1024


class OpenAISampler(HostedSampler):
    """`n` is never sent: newer models refuse it, and some servers ignore it."""

    provider, _resource, _cache_shares = "openai", "chat", (1, 1)
    _refused: frozenset[Setting] = frozenset()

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
        client = await self.client()
        with self.translated(client):
            reply = self.read(*await self._create(client, request))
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

    async def _create(self, client: Any, request: Request) -> tuple[Any, dict[str, Any]]:
        """Send the request, and again without each setting that the server refuses."""
        from openai import APIStatusError

        suspects: set[Setting] = set()
        while True:
            body = self.body(request, suspects)
            try:
                data = await client.chat.completions.create(**body)
            except APIStatusError as error:
                prompt = "\n".join(map(text_of, request.messages))
                name = blamed(error.status_code, error.body, _options(body), prompt)
                if name is None:
                    raise
                suspects.add(_setting(name, body[name]))
                if count := resending.get():
                    await count()
            else:
                self._refused |= suspects  # only now is it known that they were the cause
                return data, self.sent(body)

    def body(self, request: Request, without: Collection[Setting] = ()) -> Body:
        refused, options = self._refused.union(without), request.settings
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
            if usable := [name for name in names if _setting(name, cap) not in refused]:
                options[usable[0]] = cap
        kept = {k: v for k, v in options.items() if _setting(k, v) not in refused}
        return {"model": self.model, "messages": conversation(request.messages), **kept}

    def sent(self, body: Body) -> dict[str, Any]:
        return {k: v for k, v in _options(body).items() if k != "response_format"}

    def learn(self, status: int | None, error: Any, sent: dict[str, Any]) -> bool:
        """Whether an error in a batch refuses a setting, which is then no longer sent."""
        if name := blamed(status or 0, error, sent):
            self._refused |= {_setting(name, sent[name])}
        return name is not None

    def _reply(self, data: Body, sent: dict[str, Any]) -> Reply:
        choice, usage = data["choices"][0], data.get("usage") or {}
        if choice.get("error"):
            raise self.failure(choice)
        message = choice["message"] or {}
        text = message.get("refusal") or message.get("content") or ""
        if isinstance(text, list):
            text = "".join(part["text"] for part in text if part["type"] == "text")
        counts = usage.get("prompt_tokens"), usage.get("completion_tokens")
        details = usage.get("prompt_tokens_details") or {}
        cached = details.get("cached_tokens") or 0, details.get("cache_write_tokens") or 0
        pieces = [
            (bytes(token.get("bytes") or token["token"].encode(errors="replace")), token["logprob"])
            for token in (choice.get("logprobs") or {}).get("content") or ()
        ]
        logprobs = located(text, pieces) if pieces else None
        reply = Reply(text, "complete", *counts, self.cost(*counts, *cached), sent, logprobs)
        if message.get("refusal"):
            return replace(reply, finish="refused")
        return finished(reply, choice.get("finish_reason"), self.name)


def _options(body: Body) -> dict[str, Any]:
    return {name: value for name, value in body.items() if name not in ("model", "messages")}


def _setting(name: str, value: Any) -> Setting:
    """A model that refuses one temperature may take another."""
    return name, str(value) if name == "temperature" else ""
