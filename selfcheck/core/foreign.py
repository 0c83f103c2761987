"""Other libraries' messages, completions and documents, known by their attributes alone."""

import json
from collections.abc import Mapping
from typing import Any

from pydantic_core import to_jsonable_python

from selfcheck.core.chat import Message, as_chat
from selfcheck.core.model import Frozen

_ROLES = {"human": "user", "ai": "assistant", "chatbot": "assistant", "model": "assistant"}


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
    """A history with every object in it as JSON. What is no history is returned as it is."""
    if hasattr(prompt, "to_messages"):
        prompt = prompt.to_messages()
    if not isinstance(prompt, list):
        return prompt
    return [turn for item in prompt for turn in _choices(item)[0]]


def is_completion(item: Any) -> bool:
    return bool(_listed(item, "choices"))


def answers(reply: Any) -> list[Any]:
    """The text of each choice in a completion. What is no completion is returned as it is."""
    found = []
    for items in _choices(reply):
        # An agent's output may hold what it said between its calls, and its answer comes last.
        said = [i for i in items if isinstance(i, dict) and i.get("role") == "assistant"]
        found.append(_text(said[-1]) if said else "" if _is_output(reply) else reply)
    return found


def _text(turn: Message) -> str:
    content = as_chat(turn).get("content") or turn.get("refusal") or ""
    return "".join(
        part if isinstance(part, str) else str(part.get("text") or part.get("refusal") or "")
        for part in (content if isinstance(content, list) else [content])
        if isinstance(part, str | dict)
    )


def _choices(item: Any) -> list[list[Any]]:
    """For each choice of a completion, its turns. Anything else is one choice of one turn."""
    if choices := _listed(item, "choices"):
        return [_choices(choice)[0] for choice in choices]
    if not _field(item, "role"):
        if (message := _field(item, "message")) is not None:
            return [[_turn(message)]]
        if _is_output(item):
            return [[_turn(each) for each in _listed(item, "output")]]
        # Plain completions, LlamaIndex's query results, and content blocks without their message.
        texts = (_field(item, name) for name in ("text", "response"))
        text = next((text for text in texts if isinstance(text, str)), None)
        if text is not None and not isinstance(item, Mapping) and not hasattr(item, "content"):
            return [[{"role": "assistant", "content": text}]]
        if isinstance(item, list) and item and all(_field(each, "type") for each in item):
            listed = [_turn(each) for each in item]
            are_turns = any(_field(each, "role") for each in listed)
            return [listed if are_turns else [{"role": "assistant", "content": listed}]]
    return [[_turn(item)]]


def _turn(item: Any) -> Any:
    if isinstance(item, Mapping) or not hasattr(item, "content"):
        return _json(item)
    role = getattr(item, "role", None) or getattr(item, "type", None)
    role = str(getattr(role, "value", role)).lower().removesuffix("messagechunk")
    if role == "reasoning":
        return _json(item)
    turn = {"role": _ROLES.get(role, role), "content": _json(item.content)}
    extras = getattr(item, "additional_kwargs", None) or {}
    if calls := getattr(item, "tool_calls", None) or extras.get("tool_calls"):
        turn["tool_calls"] = [_call(call) for call in _json(calls)]
    elif turn["content"] is None:
        turn["content"] = getattr(item, "refusal", None) or ""
    if answered := getattr(item, "tool_call_id", None) or extras.get("tool_call_id"):
        turn["tool_call_id"] = answered
        if getattr(item, "status", None) == "error":
            turn["content"] = json.dumps({"is_error": True, "error": turn["content"]})
    return turn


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
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", exclude_none=True, warnings=False)
    return value


def _is_output(item: Any) -> bool:
    return bool(_field(item, "object") == "response")


def _field(item: Any, name: str) -> Any:
    return item.get(name) if isinstance(item, Mapping) else getattr(item, name, None)


def _listed(item: Any, name: str) -> list[Any]:
    return found if isinstance(found := _field(item, name), list) else []
