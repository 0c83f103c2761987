"""A request for an answer, as the application made it."""

from collections.abc import Iterator, Mapping
from io import IOBase
from typing import Any, Literal, NamedTuple

from selfcheck.wrap.transcripts import (
    Body,
    ChatTranscript,
    MessagesTranscript,
    ResponsesTranscript,
    Transcript,
)

Api = Literal["chat", "responses", "messages"]
APIS: dict[str, Api] = {
    "/chat/completions": "chat",
    "/responses": "responses",
    "/v1/messages": "messages",
}
_RUN_BY_THE_CALLER = (None, "function", "custom", "namespace")
_UNSET = ("Omit", "NotGiven")


class Asked(NamedTuple):
    api: Api
    body: Body
    client: Any
    options: Any
    """The SDK's own record of the request."""

    @property
    def has_hosted_tools(self) -> bool:
        """Whether the provider may run tools by itself. A stored prompt can bring some."""
        tools = (tool for tool in self.body.get("tools") or () if isinstance(tool, dict))
        is_hosted = any(tool.get("type") not in _RUN_BY_THE_CALLER for tool in tools)
        return is_hosted or any(map(self.body.get, ("mcp_servers", "prompt")))

    @property
    def can_be_sent_again(self) -> bool:
        """Not if that would add to a stored conversation, or run a call that is waiting."""
        turns = self.body.get("messages") or self.body.get("input")
        last = turns[-1] if isinstance(turns, list) and turns else {}
        is_waiting = self.has_hosted_tools and not (
            isinstance(last, dict)
            and last.get("role") != "assistant"
            and last.get("type") != "mcp_approval_response"
        )
        searches = self.body.get("web_search_options") is not None
        return not (is_waiting or searches or self.body.get("conversation"))

    def transcript(self) -> Transcript:
        if self.api == "chat":
            return ChatTranscript(self.body.get("n") or 1)
        return ResponsesTranscript() if self.api == "responses" else MessagesTranscript()


def snapshot(value: Any) -> Any:
    """A copy that the application's tool loop cannot change, with its iterators read."""
    if isinstance(value, str):
        return value
    if isinstance(value, Mapping):
        return {key: snapshot(item) for key, item in value.items()}
    if isinstance(value, list | tuple | Iterator) and not isinstance(value, IOBase):
        return [snapshot(item) for item in value]
    return value


def body_of(options: Any) -> Body:
    merged = {**options.json_data, **(options.extra_json or {})}
    return {key: value for key, value in merged.items() if type(value).__name__ not in _UNSET}
