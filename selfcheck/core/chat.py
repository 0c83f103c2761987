"""Chat turns, as OpenAI's Chat Completions and Responses APIs and Anthropic's API spell them."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from selfcheck.core.outcome import reports_failure

Message = dict[str, Any]

ROLES = ("system", "developer", "user", "assistant", "tool")
_CALLS = ("function_call", "custom_tool_call")
_OUTPUTS = ("output", "results")
_PICTURES = ("image", "image_url", "input_image")


class Step(NamedTuple):
    """A tool call that has a result."""

    message: int
    """The index of the message that holds the result."""
    tool: str | None
    arguments: Any
    result: Any
    failed: bool
    """By the provider's flag, or by the result's own word."""
    is_current: bool
    """Whether it came after the last thing that the user said."""


def is_message(item: Any) -> bool:
    if not isinstance(item, Mapping) or item.get("role") not in ROLES:
        return False
    return isinstance(item.get("content"), str | list) or bool(item.get("tool_calls"))


def from_items(items: Iterable[Any]) -> list[Any]:
    """The Responses API's items that are no messages, as the messages that every model takes."""
    turns: list[Any] = []
    calls: list[Message] = []
    for item in items:
        kind = item.get("type") if isinstance(item, Mapping) and "role" not in item else None
        if not isinstance(kind, str):
            calls = []
            turns.append(item)
            continue
        name = item.get("call_id") or item.get("id")
        # The provider's own tools put their results, where they give any, in the call.
        output = next((item[key] for key in _OUTPUTS if item.get(key) is not None), None)
        if kind in _CALLS or (kind.endswith("_call") and output is not None):
            if not calls:  # calls made side by side are one turn
                turns.append({"role": "assistant", "content": None, "tool_calls": calls})
            function = {
                "name": item.get("name") or kind.removesuffix("_call"),
                "arguments": item.get("arguments") or item.get("input") or "{}",
            }
            calls.append({"id": name, "type": "function", "function": function})
        if output is not None:
            calls = []
            if kind.endswith("_call") and not isinstance(output, str):
                output = json.dumps(output, ensure_ascii=False)
            turns.append({"role": "tool", "tool_call_id": name, "content": output})
        elif not kind.endswith(("_call", "reasoning", "_list_tools")):
            turns.append(item)  # to be refused as no message
    return turns


def as_chat(message: Mapping[str, Any]) -> Message:
    """A copy, without what only the Responses API takes."""
    content = message.get("content")
    turn = {"role": message["role"]} if message.get("type") == "message" else dict(message)
    if isinstance(content, list):
        content = [_as_chat_part(part) for part in content]
    return turn | ({"content": content} if "content" in message else {})


def _as_chat_part(part: Any) -> Any:
    kind = part.get("type") if isinstance(part, dict) else None
    if kind in ("input_text", "output_text"):
        return {"type": "text", "text": part.get("text", "")}
    if kind == "input_image" and part.get("image_url"):
        return {"type": "image_url", "image_url": {"url": part["image_url"]}}
    return part


def text_of(message: Message) -> str:
    content = message.get("content") or ""
    if not isinstance(content, list):
        return str(content)
    return "\n".join(str(p.get("text", "")) if isinstance(p, dict) else str(p) for p in content)


def is_from_user(message: Message) -> bool:
    """Anthropic's API sends tool results in the user's name."""
    only_results = _blocks(message, "tool_result") and not text_of(message).strip()
    return message["role"] == "user" and not only_results


def has_tools(turn: Message) -> bool:
    blocks = _blocks(turn, "tool_use") or _blocks(turn, "tool_result")
    return bool(turn["role"] == "tool" or turn.get("tool_calls") or blocks)


def steps_in(turns: list[Message]) -> Iterator[Step]:
    asked = max((index for index, turn in enumerate(turns) if is_from_user(turn)), default=-1)
    calls: dict[str, Message] = {}
    for index, turn in enumerate(turns):
        listed = turn.get("tool_calls")
        for call in listed if isinstance(listed, list) else ():
            if isinstance(call, dict) and isinstance(function := call.get("function"), dict):
                calls[str(call.get("id"))] = function
        for use in _blocks(turn, "tool_use"):
            calls[str(use.get("id"))] = {"name": use.get("name"), "arguments": use.get("input")}
        for held in [turn] if turn["role"] == "tool" else _blocks(turn, "tool_result"):
            call = calls.get(str(held.get("tool_call_id", held.get("tool_use_id"))), {})
            name, result = call.get("name") or held.get("name"), _parsed(_output(held))
            flagged = held.get("is_error") or held.get("status") in ("failed", "error")
            yield Step(
                index,
                str(name) if name else None,
                _parsed(call.get("arguments")),
                result,
                bool(flagged) or reports_failure(result),
                index >= asked,
            )


def _blocks(message: Message, kind: str) -> list[Message]:
    content = message.get("content")
    parts = content if isinstance(content, list) else ()
    return [part for part in parts if isinstance(part, dict) and part.get("type") == kind]


def _output(result: Message) -> Any:
    """A result's text, or the data itself where it was never made text."""
    content = result.get("content")
    if isinstance(content, dict) or (isinstance(content, list) and not all(map(_is_part, content))):
        return content
    return text_of(result).strip()


def _is_part(part: Any) -> bool:
    if not isinstance(part, dict):
        return False
    return "text" in part if part.get("type") == "text" else part.get("type") in _PICTURES


def _parsed(value: Any) -> Any:
    """The object, array or string that text spells. A bare number stays as it was written."""
    if not isinstance(value, str):
        return value
    try:
        parsed = json.loads(value, parse_constant=lambda _: None)
        json.dumps(parsed, ensure_ascii=False, allow_nan=False).encode()
    except (ValueError, RecursionError):
        return value
    return parsed if isinstance(parsed, dict | list | str) else value
