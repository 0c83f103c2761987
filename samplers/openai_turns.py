"""A history as OpenAI's Chat Completions API takes it."""

from collections.abc import Iterable
from typing import Any

from selfcheck.core.blocks import Block, Call, Media, Output, Text
from selfcheck.core.chat import Message
from selfcheck.samplers.turns import Turn, function_call, in_words, returned, turns_of

# Besides a name: what other servers want back with a call, and their marks for a prefill.
_KEPT = ("name", "reasoning_content", "reasoning_details", "prefix", "partial")


def conversation(messages: list[Message]) -> list[Message]:
    """The API takes a call only if its result comes next. Other calls and results become text."""
    turns: list[tuple[Message, Turn]] = []
    for message in messages:
        for turn in turns_of(message):
            if turn.role == "tool" and turns and turns[-1][1].role == "tool":
                turns[-1][1].blocks.extend(turn.blocks)
            else:
                turns.append((message, turn))
    written: list[Message] = []
    paired: set[str] = set()
    for index, (message, (role, blocks)) in enumerate(turns):
        if role == "tool":
            written += _results(blocks, paired)
            paired = set()
            continue
        after = [block for _, turn in turns[index + 1 : index + 2] for block in turn.blocks]
        answered = {block.id for block in after if isinstance(block, Output) and block.id}
        calls = {b.id: b for b in blocks if isinstance(b, Call) and b.id and b.id in answered}
        paired = set(calls)
        rest = [block for block in blocks if not (isinstance(block, Call) and block.id in calls)]
        is_plain = rest == [Text(str(message.get("content")))]
        written.append(
            {key: value for key, value in message.items() if key in _KEPT and value}
            | {"role": role, "content": message["content"] if is_plain else _parts(in_words(rest))}
            | ({"tool_calls": [_call(call, message) for call in calls.values()]} if calls else {})
        )
    return written


def _call(call: Call, message: Message) -> dict[str, Any]:
    """Gemini refuses a call that comes back without its signature."""
    given = (c for c in message.get("tool_calls") or () if isinstance(c, dict))
    extra = next((c.get("extra_content") for c in given if c.get("id") == call.id), None)
    return function_call(call) | ({"extra_content": extra} if extra else {})


def _results(outputs: list[Block], paired: set[str]) -> list[Message]:
    """A tool's message takes only text, so its pictures follow in the user's name."""
    written: dict[str, Message] = {}
    rest: list[Text | Media] = []
    for output in outputs:
        if isinstance(output, Output) and output.id in paired and output.id not in written:
            held = returned(output)
            text = "\n".join(block.text for block in held if isinstance(block, Text))
            written[output.id] = {"role": "tool", "tool_call_id": output.id, "content": text}
            rest += [block for block in held if isinstance(block, Media)]
        else:
            rest += in_words([output])
    return [*written.values(), *[{"role": "user", "content": _parts(rest)}] * bool(rest)]


def _parts(blocks: Iterable[Text | Media]) -> list[dict[str, Any]] | None:
    return list(map(_part, blocks)) or None


def _part(block: Text | Media) -> dict[str, Any]:
    if isinstance(block, Text):
        return {"type": "text", "text": block.text}
    given: dict[str, Any] = block.given
    if block.url is None or isinstance(given.get(str(given.get("type"))), dict):
        return given
    if block.kind == "document":
        return {"type": "file", "file": {"filename": "document.pdf", "file_data": block.url}}
    return {"type": f"{block.kind}_url", f"{block.kind}_url": {"url": block.url}}
