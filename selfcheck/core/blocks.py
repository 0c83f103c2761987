"""The blocks of a message, however its provider or library spells them, read into one form."""

import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple


class Text(NamedTuple):
    text: str
    given: Any = None
    """The block as it was spelled, for a provider that takes it so."""


class Media(NamedTuple):
    kind: str
    url: str | None
    """A link or a data URL. None if only the provider that spells it so can open it."""
    given: Any


class Call(NamedTuple):
    id: str | None
    name: str | None
    arguments: Any


class Output(NamedTuple):
    id: str | None
    name: str | None
    content: Any
    is_error: bool


class Data(NamedTuple):
    """JSON, and any block that is not understood. It is read as the text that spells it."""

    value: Any


class Private(NamedTuple):
    """What only its provider reads: thinking, cache marks and encrypted results."""


Block = Text | Media | Call | Output | Data | Private

_PRIVATE = {"thinking", "redacted_thinking", "reasoning", "mcp_tool_listing", "fallback"}
_MEDIA = re.compile(r"image|audio|video|file|document|screenshot|upload")
_OF_MEDIA = {
    *"type url image_url file_url file_id file_data filename base64 data".split(),
    *"mime_type mimeType detail cache_control annotations".split(),
}


def as_text(content: Any) -> str:
    return content if isinstance(content, str) else json.dumps(content, ensure_ascii=False)


def blocks_of(message: Mapping[str, Any]) -> list[Block]:
    content = message.get("content")
    if message.get("role") == "tool":
        return [_output(message.get("tool_call_id"), message)]
    found = [read(block) for block in (content if isinstance(content, list) else [content or ""])]
    # LangChain lists a call a second time, beside its block.
    known = {block.id for block in found if isinstance(block, Call)}
    calls = map(read, listed if isinstance(listed := message.get("tool_calls"), list) else ())
    return found + [call for call in calls if not (isinstance(call, Call) and call.id in known)]


def read(block: Any) -> Block:
    if not isinstance(block, dict):
        return Text(str(block))
    kind = str(block.get("type", ""))
    if kind in _PRIVATE or block.keys() & {"reasoningContent", "cachePoint"}:
        return Private()
    return _tool(block, kind) or _text(block) or _media(block, kind) or Data(_json(block))


def _tool(block: dict[str, Any], kind: str) -> Block | None:
    match block:
        case {"function": {"name": name} as call} | {"custom": {"name": name} as call}:
            return Call(_id(block.get("id")), name, call.get("arguments", call.get("input")))
        case {"toolUse": dict(use)}:
            return Call(_id(use.get("toolUseId")), use.get("name"), use.get("input"))
        case {"toolResult": dict(result)}:
            return _output(result.get("toolUseId"), result)
    if kind.endswith(("tool_use", "tool_call")):
        return Call(_id(block.get("id")), block.get("name"), block.get("input", block.get("args")))
    if not kind.endswith("tool_result"):
        return None
    held = content if isinstance(content := block.get("content"), list) else [content]
    keys = (key for item in held if isinstance(item, dict) for key in item)
    if kind != "tool_result" and any(key.startswith("encrypted_") for key in keys):
        return Private()
    return _output(block.get("tool_use_id", block.get("tool_call_id")), block)


def _output(answered: Any, result: Mapping[str, Any]) -> Output:
    content = result.get("content", result.get("output"))
    kind = str(content.get("type")) if isinstance(content, dict) else ""
    flagged = result.get("is_error") or result.get("status") in ("failed", "error")
    is_error = bool(flagged) or kind.endswith("_result_error")
    content = [content.get("content")] if kind == "web_fetch_result" else content
    return Output(_id(answered), result.get("name"), content, is_error)


def _text(block: dict[str, Any]) -> Text | None:
    match block:
        case {"type": "text" | "input_text" | "output_text", "text": text}:
            return Text(str(text), block)
        case {"type": "refusal", "refusal": text}:
            return Text(str(text), block)
        case {"text": str(text), **rest} if not rest:
            return Text(text, block)
        case {"type": "document", "source": {"type": "text", "data": held} | {"content": held}}:
            pass
        case {"type": "search_result", "content": held}:
            pass
        case _:
            return None
    inner = [block.get("title") or "", *(held if isinstance(held, list) else [held])]
    return Text("\n".join(filter(None, map(words, map(read, inner)))), block)


def _media(block: dict[str, Any], kind: str) -> Media | None:
    match block:
        case {"image": {"format": form, "source": {"bytes": data}}}:
            return Media("image", f"data:image/{form};base64,{data}", block)
        case {"document": {"format": form, "source": {"bytes": data}}}:
            return Media("document", f"data:application/{form};base64,{data}", block)
    # A tool's record of a file has other keys, and is data.
    is_held = isinstance(block.get("source", block.get(kind)), dict) or block.keys() <= _OF_MEDIA
    if not (named := _MEDIA.search(kind)) or not is_held:
        return None
    kind = {"screenshot": "image", "file": "document"}.get(named[0], named[0])
    match block:
        case (
            {"source": {"media_type": form, "data": data}}
            | {"mime_type": form, "base64": data}
            | {"mimeType": form, "data": data}
        ):
            return Media(kind, f"data:{form};base64,{data}", block)
        case (
            {"image_url": {"url": str(url)} | str(url)}
            | {"source": {"url": str(url)}}
            | {"file": {"file_data": str(url)}}
            | {"file_data": str(url)}
            | {"file_url": str(url)}
            | {"url": str(url)}
        ):
            return Media(kind, url, block)
    return Media(kind, None, block)


def _json(block: dict[str, Any]) -> Any:
    return block["json"] if block.keys() == {"json"} else block


def _id(value: Any) -> str | None:
    return None if value is None else str(value)


def words(block: Block) -> str:
    if isinstance(block, Data):
        return as_text(block.value)
    return block.text if isinstance(block, Text) else ""


def inside(output: Output) -> list[Block]:
    """What a tool returned, as text, data and media."""
    content = output.content
    if not isinstance(content, list | dict):
        return [Text("" if content is None else str(content))]
    items = content if isinstance(content, list) else [content]
    found = [read(item) if isinstance(item, dict) else Data(item) for item in items]
    # A record may happen to look like a call or a thought.
    found = [
        block if isinstance(block, Text | Media | Data) else Data(item)
        for block, item in zip(found, items, strict=True)
    ]
    return [Data(content)] if found == [Data(item) for item in items] else found
