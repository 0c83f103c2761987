"""The items of OpenAI's Responses API, as the chat messages that they stand for."""

import re
from collections.abc import Mapping
from typing import Any

from selfcheck.core.blocks import as_text
from selfcheck.core.chat import Message
from selfcheck.core.outcome import reports_failure

_FUNCTIONS = ("function_call", "custom_tool_call")
# They hold settings, or what only OpenAI can read.
_PRIVATE = re.compile(
    r".*reasoning.*|compaction.*|.*_tools|tool_search_.*|item_reference|configuration_update"
)


def as_messages(items: list[Any]) -> list[Any]:
    """What is no item is returned as it is."""
    turns: list[Any] = []
    calls: list[Message] = []
    answered = {_id(item) for item in items if _kind(item).endswith("_output")}
    for item in items:
        kind = _kind(item)
        if _PRIVATE.fullmatch(kind):
            continue
        if not kind.endswith(("_call", "_output")):
            calls = []
            is_item = kind and any(key.endswith("id") or key == "current_time" for key in item)
            turns.append({"role": "assistant", "content": [item]} if is_item else item)
            continue
        # OpenAI's own tools put their results, where they give any, in the call.
        result = _result(item, kind)
        if kind in _FUNCTIONS or (kind.endswith("_call") and (result or _id(item) in answered)):
            if not calls:  # calls made side by side are one turn
                turns.append({"role": "assistant", "content": None, "tool_calls": calls})
            calls.append({"id": _id(item), "type": "function", "function": _function(item, kind)})
        if result:
            calls = []
            turns.append(result)
    return turns


def _kind(item: Any) -> str:
    if not isinstance(item, Mapping) or ("role" in item and "tools" not in item):
        return ""
    return kind if isinstance(kind := item.get("type"), str) and kind != "message" else ""


def _id(item: Message) -> Any:
    return name if isinstance(name := item.get("call_id") or item.get("id"), str | int) else None


def _function(item: Message, kind: str) -> Message:
    keys = () if kind == "web_search_call" else ("code", "action", "operation")
    given = as_text({key: item[key] for key in keys if item.get(key)})
    return {
        "name": item.get("name") or kind.removesuffix("_call"),
        "arguments": item.get("arguments") or item.get("input") or given,
    }


def _result(item: Message, kind: str) -> Message | None:
    keys = ("output", "results", "outputs", "error", *["result"] * (kind == "program_output"))
    output = next((item[key] for key in keys if item.get(key) is not None), None)
    commands = output if kind == "shell_call_output" and isinstance(output, list) else ()
    failed = (
        item.get("error")
        or item.get("status") == "failed"
        or any(isinstance(run, dict) and reports_failure(run.get("outcome")) for run in commands)
    )
    if output is None and not failed and kind.endswith("_call"):
        return None
    if output is None or kind.endswith("_call"):
        output = as_text(item.get("status", "") if output is None else output)
    turn = {"role": "tool", "tool_call_id": _id(item), "content": output}
    return turn | ({"is_error": True} if failed else {})
