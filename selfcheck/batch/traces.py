"""Tracing tools' exports and ShareGPT's chats, as ordinary rows."""

import json
from contextlib import suppress
from typing import Any, NamedTuple

from selfcheck.core import foreign

Record = dict[str, Any]


class Export(NamedTuple):
    """Where an export keeps each thing, as paths of which the first that holds a value counts."""

    marks: str
    kind: str
    id: str
    asked: str
    reply: str
    model: str
    error: str


_EXPORTS = (
    Export(  # LangSmith
        marks="inputs",
        kind="run_type",
        id="id run_id",
        asked="inputs",
        reply="outputs.generations outputs.output outputs",
        model="extra.metadata.ls_model_name extra.invocation_params.model",
        error="error",
    ),
    Export(  # Langfuse
        marks="traceId trace_id",
        kind="type",
        id="id",
        asked="input",
        reply="output",
        model="model providedModelName provided_model_name",
        error="statusMessage status_message",
    ),
    Export(  # Phoenix
        marks="context.span_id",
        kind="span_kind attributes.openinference.span.kind",
        id="context.span_id",
        asked="attributes.llm.input_messages attributes.input.value",
        reply="attributes.llm.output_messages attributes.output.value",
        model="attributes.llm.model_name",
        error="status_message",
    ),
)
_MODEL_CALLS = ("llm", "LLM", "GENERATION")
_OTHER_KINDS = (
    "chain tool retriever embedding prompt parser SPAN EVENT AGENT TOOL CHAIN RETRIEVER RERANKER"
    " EMBEDDING EVALUATOR GUARDRAIL UNKNOWN"
).split()
_OF_MESSAGES = (
    "role 0.role 0.from 0.call_id 0.message.role messages input choices object generations"
    " arguments 0.arguments"
)
_SPEAKERS = {"human": "user", "observation": "tool", "function_response": "tool"} | dict.fromkeys(
    ("gpt", "chatgpt", "bing", "bard", "model"), "assistant"
)


def model_calls(row: Record) -> list[Record] | None:
    """The calls of a model in a span and below it. None if the row is no span.

    A call without an answer has `error` in its place, and one that only calls tools is left out.
    """
    if _first(row, "question response answer"):
        return None
    below = [
        calls
        for key in ("child_runs", "observations", "data")
        for span in _each(row, key)
        if isinstance(span, dict) and (calls := model_calls(span)) is not None
    ]
    found = [call for calls in below for call in calls]
    for export in _EXPORTS:
        kind = _first(row, export.kind)
        if kind in (*_MODEL_CALLS, *_OTHER_KINDS) and _first(row, export.marks):
            return _call(row, export) + found if kind in _MODEL_CALLS else found
    return found if below else None


def _call(span: Record, export: Export) -> list[Record]:
    name, reply = _first(span, export.id), _spelled(_first(span, export.reply))
    while isinstance(reply, list) and reply and not _first(reply[-1], "role call_id"):
        reply = reply[0]  # the first choice for the first prompt
    if isinstance(reply, list):
        reply = {"object": "response", "output": reply} if reply else None
    reply = _openinference(reply)
    if isinstance(reply, dict) and "message" not in reply and isinstance(reply.get("text"), str):
        reply = reply["text"]
    if not reply:
        return [{"id": name, "error": _first(span, export.error) or "no output"}]
    if foreign.answers(reply)[0].text == "":
        return []
    asked = _spelled(_first(span, export.asked))
    prompt = asked
    if isinstance(asked, dict):
        prompt = foreign.prompt_of(asked) or _first(asked, "prompts.0 prompt")
    if isinstance(prompt, list):
        turns = prompt[0] if prompt and isinstance(prompt[0], list) else prompt
        # Langfuse lists the tools that were on offer among the messages.
        prompt = [_openinference(turn) for turn in turns if not _first(turn, "content.function")]
    return [{"id": name, "prompt": prompt, "response": reply, "model": _first(span, export.model)}]


def _openinference(turn: Any) -> Any:
    if not (role := _first(turn, "message.role")):
        return turn
    calls = [
        {
            "id": _first(call, "tool_call.id"),
            "type": "function",
            "function": {k: _first(call, f"tool_call.function.{k}") for k in ("name", "arguments")},
        }
        for call in _each(turn, "message.tool_calls")
    ]
    parts = [
        {"type": "image_url", "image_url": {"url": url}}
        if (url := _first(part, "message_content.image.image.url"))
        else {"type": "text", "text": _first(part, "message_content.text") or ""}
        for part in _each(turn, "message.contents")
    ]
    more = {key: _first(turn, f"message.{key}") for key in ("tool_call_id", "name")}
    return {"role": role, "content": _first(turn, "message.content") or parts or ""} | {
        key: value for key, value in (more | {"tool_calls": calls}).items() if value
    }


def sharegpt(row: Record) -> Record | None:
    turns = _spelled(row.get("conversations"))
    if not isinstance(turns, list) or not _first(turns, "0.from 0.role") or "prompt" in row:
        return None
    rest = {k: v for k, v in row.items() if k not in ("conversations", "system", "tools")}
    chat = {"system": row.get("system"), "messages": list(map(_shared_turn, turns))}
    return rest | {"prompt": foreign.prompt_of(chat)}


def _shared_turn(turn: Any) -> Any:
    if not isinstance(speaker := _first(turn, "from"), str):
        return turn
    if speaker != "function_call":
        return {"role": _SPEAKERS.get(speaker, speaker), "content": turn.get("value")}
    calls = called if isinstance(called := _spelled(turn.get("value")), list) else [called]
    return {"role": "assistant", "tool_calls": [{"function": call} for call in calls]}


def _spelled(value: Any) -> Any:
    """Exports hold messages as JSON in text. Other text stays text."""
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            found = json.loads(value)
            if isinstance(found, str) or _first(found, _OF_MESSAGES):
                return found
    return value


def _each(value: Any, path: str) -> list[Any]:
    return found if isinstance(found := _first(value, path), list) else []


def _first(value: Any, paths: str) -> Any:
    found = (_at(value, path.split(".")) for path in paths.split())
    return next((each for each in found if each not in (None, "")), None)


def _at(value: Any, keys: list[str]) -> Any:
    """Phoenix's keys hold dots, and `a.0.b` may stand for the first of a list."""
    if not keys:
        return value
    if isinstance(value, list):
        return _at(value[0], keys[1:]) if value and keys[0] == "0" else None
    if not isinstance(value, dict):
        return None
    for size in range(len(keys), 0, -1):
        if (key := ".".join(keys[:size])) in value:
            return _at(value[key], keys[size:])
    start = ".".join(keys) + "."
    numbered: dict[int, Record] = {}
    for key, item in value.items():
        number, _, rest = str(key).removeprefix(start).partition(".")
        if str(key).startswith(start) and number.isdecimal():
            numbered.setdefault(int(number), {})[rest] = item
    return [numbered[number] for number in sorted(numbered)] or None
