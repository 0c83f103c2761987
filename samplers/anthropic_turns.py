"""A history as Anthropic's API takes it."""

from typing import Any

from selfcheck.core.blocks import Call, Media, Text
from selfcheck.core.chat import Message, text_of
from selfcheck.samplers.turns import in_words, turns_of

_NO_RESULT = {"role": "user", "content": "The tool gave no result."}


def conversation(messages: list[Message]) -> dict[str, Any]:
    """System turns move to their own field. Tool turns become text, as no tools are declared."""
    system, turns, is_waiting = [], [], False
    for message in messages:
        if message["role"] in ("system", "developer"):
            system.append(text_of(message))
            continue
        for role, held in turns_of(message):
            is_plain = held == [Text(str(message.get("content")))]
            content = message["content"] if is_plain else list(map(_block, in_words(held)))
            turns.append({"role": role if role == "assistant" else "user", "content": content})
            is_waiting = any(isinstance(block, Call) for block in held)
    instructions = "\n\n".join(system)
    turns += [dict(_NO_RESULT)] * is_waiting  # the last turn must be the user's
    return {"messages": turns} | ({"system": instructions} if instructions.strip() else {})


def blocks(content: str | list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _block(block: Text | Media) -> dict[str, Any]:
    given: dict[str, Any] = block.given or {}
    if isinstance(block, Text):
        if given.get("type") in ("document", "search_result"):
            return given
        mark = {"cache_control": given["cache_control"]} if "cache_control" in given else {}
        return {"type": "text", "text": block.text, **mark}
    if block.url is None or (isinstance(held := given.get("source"), dict) and "type" in held):
        return given
    form, is_data, data = block.url.removeprefix("data:").partition(";base64,")
    source = {"type": "base64", "media_type": form.partition(";")[0], "data": data}
    return {"type": block.kind, "source": source if is_data else {"type": "url", "url": block.url}}
