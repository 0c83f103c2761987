"""Other libraries' messages, completions and documents, known by their attributes alone."""

import json
from base64 import b64encode
from collections.abc import Mapping
from itertools import groupby
from typing import Any, NamedTuple

from pydantic_core import to_jsonable_python

from selfcheck.core.blocks import Call, Output, Text, blocks_of, read
from selfcheck.core.chat import Message, is_from_user, is_message
from selfcheck.core.finish import COMPLETE, FILTERED
from selfcheck.core.items import as_messages
from selfcheck.core.model import Frozen

_ROLES = {"human": "user", "function": "tool"} | dict.fromkeys(
    ("ai", "chatbot", "model"), "assistant"
)
_REASONS = ("finish_reason", "stop_reason", "stopReason", "done_reason")


class Answer(NamedTuple):
    text: Any
    """All that the model said. What is no reply stays as it was given."""
    steps: list[Message]
    """The calls that were answered within the reply, with their results."""
    is_cut_off: bool = False
    is_filtered: bool = False


def document(item: Any) -> dict[str, Any] | None:
    """The fields of a Document, for LangChain's documents and LlamaIndex's nodes."""
    if isinstance(item, list | tuple) and len(item) == 2 and isinstance(item[1], float):
        item = item[0]  # as vector stores return them, with a score
    if isinstance(item, Frozen):
        return None
    if hasattr(item, "page_content"):
        content, name = item.page_content, getattr(item, "id", None)
    elif hasattr(item, "get_content") or (hasattr(item, "text") and hasattr(item, "metadata")):
        content = item.get_content() if hasattr(item, "get_content") else item.text
        name = getattr(item, "node_id", None) or getattr(item, "id_", None)
    else:
        return None
    metadata = to_jsonable_python(
        getattr(item, "metadata", None) or {}, fallback=str, bytes_mode="hex", inf_nan_mode="null"
    )
    name = name or metadata.get("source")
    return {"content": content, "id": name and str(name), "metadata": metadata}


def turns(prompt: Any) -> Any:
    """A history as messages in JSON. What is no history is returned as it is."""
    if hasattr(prompt, "to_messages"):
        prompt = prompt.to_messages()
    if not isinstance(prompt, list):
        return prompt
    return as_messages([turn for item in prompt for turn in _turns(_choices(item)[0])])


def prompt_of(body: Mapping[str, Any]) -> Any:
    """The prompt in the body of a request to OpenAI or Anthropic."""
    asked = body.get("messages") or body.get("input")
    system = body.get("system") or body.get("instructions")
    if not asked or not isinstance(system, str | list) or not system:
        return asked
    listed = asked if isinstance(asked, list) else [{"role": "user", "content": asked}]
    return [{"role": "system", "content": system}, *listed]


def ending(history: list[Any]) -> tuple[Any, Any]:
    """The prompt and the reply, of a chat that ends with the model's answer. Else no reply."""
    last = _answer(_choices(history[-1])[0]) if history else None
    return (history[:-1] or None, history[-1]) if last and last.text.strip() else (history, None)


def is_completion(item: Any) -> bool:
    return bool(_listed(item, "choices"))


def answers(reply: Any) -> list[Answer]:
    """One for each choice of a completion."""
    return [_answer(choice) or Answer(reply, []) for choice in _choices(reply)]


def _answer(choice: Any) -> Answer | None:
    found = [turn for turn in as_messages(_turns(choice)) if is_message(turn)]
    found = found[max((n + 1 for n, turn in enumerate(found) if is_from_user(turn)), default=0) :]
    said = [turn for turn in found if turn["role"] == "assistant"]
    if not said and not _is_output(choice):
        return None
    has_results = any(isinstance(block, Output) for turn in found for block in blocks_of(turn))
    reason = _reason(choice)
    return Answer(
        "\n\n".join(text for turn in said for text in _passages(turn) if text),
        [step for turn in found if has_results and (step := _without_text(turn))],
        not COMPLETE.fullmatch(reason),
        bool(FILTERED.search(reason)),
    )


def _passages(turn: Message) -> list[str]:
    """Citations split a sentence into blocks, and a tool's block stands between two passages."""
    runs = groupby(blocks_of(turn), lambda block: isinstance(block, Call | Output))
    return ["".join(block.text for block in run if isinstance(block, Text)) for _, run in runs]


def _without_text(turn: Message) -> Message | None:
    if turn["role"] != "assistant":
        return turn
    content = turn["content"] if isinstance(turn.get("content"), list) else []
    kept = [block for block in content if isinstance(read(block), Call | Output)]
    calls = {"tool_calls": turn["tool_calls"]} if turn.get("tool_calls") else {}
    return {"role": "assistant", "content": kept or None, **calls} if kept or calls else None


def _reason(choice: Any) -> str:
    if _is_output(choice):
        reason = _field(_field(choice, "incomplete_details"), "reason") or _field(choice, "status")
    else:
        holders = choice, _field(choice, "response_metadata"), _field(choice, "generation_info")
        reasons = (_field(holder, name) for holder in holders for name in _REASONS)
        reason = next(filter(None, reasons), "")
    return str(reason).strip().lower()


def _choices(item: Any) -> list[Any]:
    return _listed(item, "choices") or [item]


def _turns(item: Any) -> list[Any]:
    """The messages or items of one choice."""
    if _field(item, "role"):
        return [_turn(item)]
    if (
        message := _field(item, "message") or _field(_field(item, "output"), "message")
    ) is not None:
        return [_turn(message)]
    if _is_output(item):
        return [_turn(each) for each in _listed(item, "output")]
    # Plain completions, LlamaIndex's query results, and content blocks without their message.
    texts = (_field(item, name) for name in ("text", "response"))
    text = next((text for text in texts if isinstance(text, str)), None)
    if text is not None and not isinstance(item, Mapping) and not hasattr(item, "content"):
        return [{"role": "assistant", "content": text}]
    if isinstance(item, list) and item and all(_field(each, "type") for each in item):
        listed = [_turn(each) for each in item]
        are_turns = any(_field(each, "role") or _field(each, "call_id") for each in listed)
        return listed if are_turns else [{"role": "assistant", "content": listed}]
    return [_turn(item)]


def _turn(item: Any) -> Any:
    if isinstance(item, Mapping):
        if is_message(item) and not item.get("function_call"):
            return _json(item)
        # LangChain's two ways of writing a message out.
        held = item.get("kwargs") or item.get("data")
        if isinstance(held, Mapping) and "content" in held:
            named = _listed(item, "id")[-1:] or [item.get("type")]
            item = {"type": str(named[0]), **held}
    role = _field(item, "role") or _field(item, "type")
    role = str(getattr(role, "value", role)).lower().removesuffix("chunk")
    role = _ROLES.get(role := role.removesuffix("message"), role)
    if not is_message({"role": role, "content": ""}):
        return _json(item)
    turn = {"role": role, "content": _json(_field(item, "content"))}
    extras, blocks = _field(item, "additional_kwargs"), _listed(item, "blocks")
    if any(_field(block, "block_type") not in ("text", "thinking", "cache") for block in blocks):
        turn["content"] = [_llamaindex(block) for block in blocks]
    older = [{"function": call} for call in [_json(_field(item, "function_call"))] if call]
    if calls := _listed(item, "tool_calls") or _listed(extras, "tool_calls") or older:
        turn["tool_calls"] = [_call(call) for call in _json(calls)]
    elif turn["content"] is None and (_field(item, "refusal") or _has(item, "content")):
        turn["content"] = _field(item, "refusal") or ""
    if answered := _field(item, "tool_call_id") or _field(extras, "tool_call_id"):
        turn["tool_call_id"] = answered
        if _field(item, "status") == "error":
            turn["content"] = json.dumps({"is_error": True, "error": turn["content"]})
    elif role == "tool" and _field(item, "name"):
        turn["name"] = _field(item, "name")
    return turn


def _llamaindex(block: Any) -> Any:
    match kind := getattr(block, "block_type", None):
        case "text":
            return {"type": "text", "text": block.text}
        case "thinking" | "cache":
            return {"type": "thinking"}
        case "tool_call":
            call = {"id": block.tool_call_id, "name": block.tool_name}
            return {"type": "tool_use", **call, "input": _json(block.tool_kwargs)}
        case "image" | "audio" | "video" | "document":
            return {"type": kind, "source": {"url": str(block.url or block.inline_url())}}
    return _json(block)


def _call(call: Any) -> Any:
    if not isinstance(call, dict) or "args" not in call:
        return call
    function = {"name": call.get("name"), "arguments": json.dumps(call["args"], default=str)}
    return {"id": call.get("id"), "type": "function", "function": function}


def _json(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _json(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_json(item) for item in value]
    if isinstance(value, bytes):
        return b64encode(value).decode()
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", exclude_none=True, warnings=False)
    return value


def _is_output(item: Any) -> bool:
    return bool(_field(item, "object") == "response")


def _has(item: Any, name: str) -> bool:
    return name in item if isinstance(item, Mapping) else hasattr(item, name)


def _field(item: Any, name: str) -> Any:
    return item.get(name) if isinstance(item, Mapping) else getattr(item, name, None)


def _listed(item: Any, name: str) -> list[Any]:
    return found if isinstance(found := _field(item, name), list) else []
