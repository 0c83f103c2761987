"""OpenAI's chat completions, and the servers that copy them."""

import re
from typing import Any

from selfcheck.samplers.base import Finish, Reply, Request
from selfcheck.samplers.hosted import HostedSampler
from selfcheck.samplers.logprobs import located
from selfcheck.samplers.prices import price

_FINISH: dict[str, Finish] = {
    "length": "cut_off",
    "max_tokens": "cut_off",
    "content_filter": "refused",
}


class OpenAISampler(HostedSampler):
    """`n` is never sent: newer models refuse it, and some servers ignore it."""

    provider = "openai"

    def __init__(
        self, model: str, *, api_key: str | None = None, base_url: str | None = None
    ) -> None:
        super().__init__(model, api_key=api_key, base_url=base_url)
        self._refused: set[tuple[str, str]] = set()

    def _connect(self, sdk: Any) -> Any:
        if not self._key and not self.base_url:
            raise self._no_key()
        client = sdk.AsyncOpenAI(
            api_key=self._key or "unset", base_url=self.base_url, max_retries=0, timeout=None
        )
        _ = client.chat.completions  # imported on first use
        return client

    async def sample(self, request: Request) -> Reply:
        client = await self._client()
        with self._translated(client):
            reply, sent = await self._create(client, request)
            choice, usage = reply.choices[0], reply.usage
            finish = _FINISH.get(str(choice.finish_reason).lower(), "complete")
            content = choice.message.content or ""
            if isinstance(content, list):
                content = "".join(part["text"] for part in content if part["type"] == "text")
            if choice.message.refusal:
                content, finish = choice.message.refusal, "refused"
            tokens = (
                getattr(usage, "prompt_tokens", None),
                getattr(usage, "completion_tokens", None),
            )
            details = getattr(usage, "prompt_tokens_details", None)
            cached = getattr(details, "cached_tokens", 0) or 0
            cost = price(self.name, *tokens, cache_read_tokens=cached)
            pieces = [
                (bytes(token.bytes or token.token.encode(errors="replace")), token.logprob)
                for token in getattr(choice.logprobs, "content", None) or ()
            ]
        return Reply(content, finish, *tokens, cost, sent, located(content, pieces))

    async def _create(self, client: Any, request: Request) -> tuple[Any, dict[str, Any]]:
        """Send the request, and again without each setting that the server refuses."""
        from openai import APIStatusError

        while True:
            options = self._options(request)
            try:
                reply = await client.chat.completions.create(
                    model=self.model, messages=request.messages, **options
                )
            except APIStatusError as error:
                named = _blamed(error, options) if error.status_code in (400, 422) else None
                if named is None:
                    raise
                self._refused.add(_setting(named, options[named]))
            else:
                options.pop("response_format", None)
                return reply, options

    def _options(self, request: Request) -> dict[str, Any]:
        options = request.settings
        if request.logprobs:
            options["logprobs"] = True
        if request.schema:
            schema = {"name": "reply", "schema": request.schema, "strict": True}
            options["response_format"] = {"type": "json_schema", "json_schema": schema}
        if cap := options.pop("max_tokens", None):
            # OpenAI refuses the old name, and Ollama silently ignores the new one.
            names = ["max_tokens", "max_completion_tokens"][:: 1 if self.base_url else -1]
            if usable := [name for name in names if _setting(name, cap) not in self._refused]:
                options[usable[0]] = cap
        return {k: v for k, v in options.items() if _setting(k, v) not in self._refused}


def _setting(name: str, value: Any) -> tuple[str, str]:
    """A model that refuses one temperature may take another."""
    return name, str(value) if name == "temperature" else ""


def _blamed(error: Any, options: dict[str, Any]) -> str | None:
    said = f"{getattr(error, 'param', '')} {error}".replace("json_schema", "response_format")
    if re.search(r"context (?:length|window)|too (?:large|long)", said):
        return None  # the value is at fault, and dropping it would lift the user's cap
    found = re.search(rf"\b({'|'.join(options)})\b", said) if options else None
    return found[1] if found else None
