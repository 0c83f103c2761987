"""A history as turns of one speaker each, from which each provider's form is written."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any, NamedTuple

from selfcheck.core.blocks import (
    Block,
    Call,
    Media,
    Output,
    Private,
    Text,
    as_text,
    blocks_of,
    inside,
    words,
)
from selfcheck.core.chat import Message


class Turn(NamedTuple):
    role: str
    blocks: list[Block]


def turns_of(message: Message) -> Iterator[Turn]:
    """One message may hold a model's words and its tools' results."""

    def speaker(block: Block) -> str:
        if isinstance(block, Output):
            return "tool"
        is_own = isinstance(block, Text | Call) or message["role"] != "assistant"
        return str(message["role"]) if is_own else "user"

    shown = (
        block
        for block in blocks_of(message)
        if not isinstance(block, Private) and (not isinstance(block, Text) or block.text.strip())
    )
    return (Turn(role, list(blocks)) for role, blocks in groupby(shown, speaker))


def function_call(call: Call) -> dict[str, Any]:
    arguments = as_text({} if call.arguments is None else call.arguments)
    function = {"name": call.name, "arguments": arguments}
    return {"id": call.id, "type": "function", "function": function}


def returned(output: Output) -> list[Text | Media]:
    found = [block if isinstance(block, Media) else Text(words(block)) for block in inside(output)]
    found = [block for block in found if isinstance(block, Media) or block.text.strip()]
    return [Text("The call failed.")] * output.is_error + (found or [Text("(empty)")])


def in_words(blocks: list[Block]) -> Iterator[Text | Media]:
    """Calls and results as text, for where the API would not take them as they are."""
    for block in blocks:
        if isinstance(block, Call):
            yield Text(f"Tool call: {as_text(function_call(block))}")
        elif isinstance(block, Output):
            yield Text(f"Result of the tool call {block.id or block.name or ''}".strip() + ":")
            yield from returned(block)
        else:
            yield block if isinstance(block, Text | Media) else Text(words(block))


def as_text_turns(messages: list[Message]) -> list[Message]:
    """For a chat template that knows neither tools nor pictures."""
    roles = {"tool": "user", "developer": "system"}
    return [
        {"role": roles.get(role, role), "content": "\n".join(map(words, in_words(blocks)))}
        for message in messages
        for role, blocks in turns_of(message)
    ]
