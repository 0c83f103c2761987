"""OpenAI-style messages as Anthropic's API takes them."""

from typing import Any

from selfcheck.core.case import Message, as_text, text_of


def conversation(messages: list[Message]) -> dict[str, Any]:
    """System turns move to their own field. Tool turns become text, as no tools are declared."""
    system, turns = [], []
    for message in messages:
        role, content = message["role"], message.get("content") or ""
        if role in ("system", "developer"):
            system.append(text_of(message))
            continue
        parts = blocks(content)
        for call in message.get("tool_calls") or ():
            parts += blocks(f"Tool call: {as_text(call)}")
        if role == "tool":
            label = f"Result of the tool call {message.get('tool_call_id', '')}".strip()
            parts = blocks(f"{label}:") + (parts or blocks("(empty)"))
        if parts:  # the API refuses an empty turn
            plain = isinstance(content, str) and parts == blocks(content)
            speaker = "assistant" if role == "assistant" else "user"
            turns.append({"role": speaker, "content": content if plain else parts})
    instructions = "\n\n".join(system)
    return {"messages": turns} | ({"system": instructions} if instructions.strip() else {})


def blocks(content: Any) -> list[dict[str, Any]]:
    found = map(_block, content if isinstance(content, list) else [content])
    return [block for block in found if str(block.get("text", "no text")).strip()]


def _block(part: Any) -> dict[str, Any]:
    if not isinstance(part, dict):
        return {"type": "text", "text": str(part)}
    match part:
        case {"type": "image_url", "image_url": {"url": str(url)} | str(url)}:
            return {"type": "image", "source": _source(url)}
        case {"type": "input_image", "image_url": str(url)}:
            return {"type": "image", "source": _source(url)}
        case {"type": "file", "file": {"file_data": str(url)}}:
            return {"type": "document", "source": _source(url)}
        case {"type": "input_text" | "output_text", "text": text} | {"refusal": text}:
            return {"type": "text", "text": text}
    return part


def _source(url: str) -> dict[str, str]:
    kind, is_data, data = url.removeprefix("data:").partition(";base64,")
    if url.startswith("data:") and is_data:
        return {"type": "base64", "media_type": kind.partition(";")[0], "data": data}
    return {"type": "url", "url": url}
