"""A sampler that sends the application's own request again."""

from functools import cached_property
from typing import Any

from selfcheck.core import foreign
from selfcheck.core.digest import digest
from selfcheck.core.tasks import in_thread
from selfcheck.samplers.anthropic import AnthropicSampler
from selfcheck.samplers.base import Reply, Request
from selfcheck.samplers.openai import OpenAISampler
from selfcheck.wrap.asked import Asked
from selfcheck.wrap.transcripts import Body

_NOT_AGAIN = ("stream", "stream_options", "n", "store", "background", "seed")


class Resender:
    """Its tools stay declared, so that the model answers as it did, and none of them is run."""

    def __init__(self, asked: Asked) -> None:
        hosted = AnthropicSampler if asked.api == "messages" else OpenAISampler
        self._asked, self._hosted = asked, hosted(str(asked.body.get("model")), client=asked.client)
        self.name, self.base_url = self._hosted.name, self._hosted.base_url

    @cached_property
    def identity(self) -> str:
        """For the cache, as more than the messages shapes the answer."""
        return digest(self.base_url, self._asked.body)

    async def prepare(self) -> None:
        await in_thread(self._hosted.cost, 1, 1, lane="connect")  # prices load slowly

    async def sample(self, request: Request) -> Reply:
        asked, body = self._asked, self._body(request)
        headers = {
            name: value
            for name, value in (asked.options.headers or {}).items()
            if "stainless" not in name.lower() and name.lower() != "idempotency-key"
        }
        fresh = {"json_data": body, "extra_json": None, "headers": headers, "idempotency_key": None}
        ours = {"max_retries": 0, "post_parser": lambda reply: reply}
        with self._hosted.translated(asked.client):
            data = await asked.client.request(object, asked.options.model_copy(update=fresh | ours))
            sent = {name: body[name] for name in request.settings if name in body}
            return self._hosted.read(_as_chat(data) if asked.api == "responses" else data, sent)

    def _body(self, request: Request) -> Body:
        asked = self._asked
        body = {name: value for name, value in asked.body.items() if name not in _NOT_AGAIN}
        # An application's low temperature would make copies, which always agree.
        if "temperature" in body and request.temperature is not None:
            body["temperature"] = request.temperature
        if asked.api == "responses":
            body["store"] = False
        if asked.has_hosted_tools:
            body["tool_choice"] = {"type": "none"} if asked.api == "messages" else "none"
        return body


def _as_chat(response: Any) -> Body:
    answer, usage = foreign.answers(response)[0], response.get("usage") or {}
    reason = "content_filter" if answer.is_filtered else "length" if answer.is_cut_off else "stop"
    return {
        "error": response.get("error"),
        "choices": [{"message": {"content": answer.text}, "finish_reason": reason}],
        "usage": {
            "prompt_tokens": usage.get("input_tokens"),
            "completion_tokens": usage.get("output_tokens"),
            "prompt_tokens_details": usage.get("input_tokens_details"),
        },
    }
