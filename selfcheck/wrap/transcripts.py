"""The reply that a stream's events add up to, for each API."""

from abc import ABC, abstractmethod
from typing import Any

Body = dict[str, Any]


class Transcript(ABC):
    def __init__(self) -> None:
        self.id: str | None = None
        self.is_over = False
        """Whether the event has come that says why the reply ended."""

    @abstractmethod
    def add(self, event: Any) -> str:
        """The text that the event shows."""

    @abstractmethod
    def reply(self) -> Body:
        """As the API gives it without a stream."""


class ChatTranscript(Transcript):
    def __init__(self, choices: int = 1) -> None:
        super().__init__()
        self._choices = choices
        self._pieces: dict[int, list[str]] = {}
        self._reasons: dict[int, str] = {}

    def add(self, event: Any) -> str:
        self.id, text = self.id or event.id, ""
        for choice in event.choices or ():
            delta = choice.delta
            text = (delta and (delta.content or delta.refusal)) or ""
            self._pieces.setdefault(choice.index, []).append(text)
            if choice.finish_reason:
                self._reasons[choice.index] = choice.finish_reason
        self.is_over = len(self._reasons) >= self._choices
        return text

    def reply(self) -> Body:
        choices = [
            {
                "message": {"role": "assistant", "content": "".join(pieces)},
                "finish_reason": self._reasons.get(index, "broken"),
            }
            for index, pieces in self._pieces.items()
        ]
        return {"id": self.id, "choices": choices}


class ResponsesTranscript(Transcript):
    def __init__(self) -> None:
        super().__init__()
        self._pieces: list[str] = []
        self._item: int | None = None
        self._whole: Body | None = None

    def add(self, event: Any) -> str:
        if event.type == "response.created":
            self.id = event.response.id
        elif event.type in ("response.completed", "response.incomplete", "response.failed"):
            self._whole, self.is_over = as_json(event.response), True
        elif event.type in ("response.output_text.delta", "response.refusal.delta"):
            gap = "\n\n" * (self._item not in (None, event.output_index))
            self._item = event.output_index
            self._pieces.append(gap + event.delta)
            return self._pieces[-1]
        return ""

    def reply(self) -> Body:
        if self._whole and self._whole.get("output"):
            return self._whole
        begun = self._whole or {"id": self.id, "object": "response", "status": "incomplete"}
        return begun | {"output": [{"role": "assistant", "content": "".join(self._pieces)}]}


class MessagesTranscript(Transcript):
    def __init__(self) -> None:
        super().__init__()
        self._blocks: dict[int, tuple[Body, list[str]]] = {}
        self._reason = "broken"

    def add(self, event: Any) -> str:
        text = ""
        if event.type == "message_start":
            self.id = event.message.id
        elif event.type == "content_block_start":
            text = getattr(event.content_block, "text", None) or ""
            self._blocks[event.index] = as_json(event.content_block), [text]
        elif event.type == "content_block_delta":
            text = getattr(event.delta, "text", None) or ""
            self._blocks[event.index][1].append(getattr(event.delta, "partial_json", None) or text)
        elif event.type == "message_delta" and event.delta.stop_reason:
            self._reason, self.is_over = event.delta.stop_reason, True
        return text

    def reply(self) -> Body:
        content = [
            block | {"text" if block["type"] == "text" else "input": text}
            if (text := "".join(pieces))
            else block
            for block, pieces in self._blocks.values()
        ]
        return {"id": self.id, "role": "assistant", "content": content, "stop_reason": self._reason}


def as_json(value: Any) -> Any:
    """An SDK's object as it came over the wire."""
    return value.to_dict(mode="json", warnings=False) if hasattr(value, "to_dict") else value
