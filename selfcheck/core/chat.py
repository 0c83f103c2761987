"""Chat turns: who spoke, what they said, and the tool calls among them."""

import json
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from selfcheck.core.blocks import Call, Data, Media, Output, Text, blocks_of, inside, read, words
from selfcheck.core.outcome import reports_failure

Message = dict[str, Any]

ROLES = ("system", "developer", "user", "assistant", "tool")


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
    is_result = item["role"] == "tool" and "content" in item
    return isinstance(item.get("content"), str | list) or bool(item.get("tool_calls")) or is_result


def as_chat(message: Mapping[str, Any]) -> Message:
    """A copy, without what only the Responses API takes. Cache keys are made of these."""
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
    return "\n".join(words(read(block)) for block in content)


def is_from_user(message: Message) -> bool:
    """Anthropic's and Bedrock's APIs send tool results in the user's name."""
    if message["role"] != "user":
        return False
    blocks = blocks_of(message)
    speaks = any(isinstance(block, Text) and block.text.strip() for block in blocks)
    return speaks or not any(isinstance(block, Output) for block in blocks)


def answered(turns: list[Message]) -> Iterator[tuple[int, Call | None, Output]]:
    """Each result, with the index of its message and its call. Without ids, order pairs them."""
    named: dict[str, Call] = {}
    waiting: list[Call] = []
    for index, turn in enumerate(turns):
        blocks = blocks_of(turn)
        if calls := [block for block in blocks if isinstance(block, Call)]:
            waiting = calls
            named |= {call.id: call for call in calls if call.id}
        for output in (block for block in blocks if isinstance(block, Output)):
            fitting = (
                call
                for call in waiting
                if (call.id == output.id or not (call.id and output.id))
                and output.name in (None, call.name)
            )
            if (call := next(fitting, None)) is not None:
                waiting.remove(call)
            yield index, call or named.get(output.id or ""), output


def steps_in(turns: list[Message]) -> Iterator[Step]:
    asked = max((index for index, turn in enumerate(turns) if is_from_user(turn)), default=-1)
    for index, call, output in answered(turns):
        name, result = (call and call.name) or output.name, _result(output)
        yield Step(
            index,
            str(name) if name else None,
            _parsed(call.arguments) if call else None,
            result,
            output.is_error or reports_failure(result),
            index >= asked,
        )


def _result(output: Output) -> Any:
    blocks = [block for block in inside(output) if not isinstance(block, Media)]
    if not any(isinstance(block, Data) for block in blocks):
        return _parsed("\n".join(map(words, blocks)).strip())
    values = [block.value if isinstance(block, Data) else words(block) for block in blocks]
    return values if len(values) > 1 else values[0]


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
