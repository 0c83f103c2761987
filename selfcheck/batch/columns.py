"""From a row's columns to a Case."""

import ast
import json
import re
from collections.abc import Mapping
from typing import Any

from selfcheck.batch.formats import Cell
from selfcheck.core.case import Case, as_text
from selfcheck.core.errors import InputError
from selfcheck.core.result import Result, is_run_line

_ALIASES = {
    "prompt": ("question", "user_input", "input", "messages", "user_query"),
    "response": ("answer", "actual_output", "chatgpt_response"),
    "context": ("contexts", "retrieved_contexts", "retrieval_context"),
    "methods": ("method",),
}
_FIELDS = {name: name for name in Case.model_fields} | {
    alias: name for name, aliases in _ALIASES.items() for alias in aliases
}
_LISTS = ("sentences", "samples", "methods")
_TRUTHS = {"1.0": True, "0.0": False, "是": True, "否": False}
_STRING = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_STRINGS = re.compile(rf"\[\s*(?:{_STRING}[\s,]*)+\]", re.DOTALL)


def _key(heading: str) -> str:
    return re.sub(r"[\s-]+", "_", heading.strip().casefold())


class Columns:
    """`chosen` maps a field of Case to its column. `defaults` fill what a row lacks."""

    def __init__(self, chosen: Mapping[str, str], defaults: Mapping[str, Any]) -> None:
        if unknown := [field for field in chosen if field not in Case.model_fields]:
            fields = ", ".join(Case.model_fields)
            raise InputError(
                f"{unknown[0]!r} is not a field. Write FIELD=COLUMN, with one of {fields}."
            )
        self._defaults = dict(defaults)
        self._system = self._defaults.pop("system", None)
        Case(**self._defaults)
        self.unseen = {_key(column) for column in chosen.values()}
        self._fields = {key: field for key, field in _FIELDS.items() if field not in chosen}
        self._fields |= {_key(column): field for field, column in chosen.items()}

    def known(self, heading: str) -> bool:
        return self._fields.get(_key(heading)) in ("prompt", "response", "context", "samples", "id")

    def case(self, row: Any) -> Case:
        row = {"prompt": row} if isinstance(row, str) else row
        if not isinstance(row, dict):
            raise InputError("a row must be a JSON object or a prompt")
        if is_run_line(row):
            return Result(**(row | self._defaults))
        keys = {heading: _key(heading) for heading in row}
        self.unseen -= set(keys.values())
        # DeepEval has both: `context` is its ideal, and `retrieval_context` what the model saw.
        shadowed = (
            "context" if any(k == "retrieval_context" and row[h] for h, k in keys.items()) else None
        )
        fields: dict[str, Any] = {}
        tags = {}
        for heading, value in row.items():
            field = self._fields.get(keys[heading]) if keys[heading] != shadowed else None
            if value is None:
                continue
            if field in fields:
                raise InputError(
                    f"two columns hold the {field}; choose with --column {field}={heading}"
                )
            if field is not None:
                fields[field] = _value(field, value)
            if field is None or (field == "tags" and not isinstance(fields[field], dict)):
                fields.pop(field or "", None)
                name = (
                    keys[heading] if keys[heading] in ("prompt_template", "category") else heading
                )
                tags[name] = as_text(value).strip()
        if not fields.keys() & {"prompt", "response", "sentences"}:
            raise InputError(
                f"it has no prompt or response among {', '.join(map(repr, row))}; name the column "
                "with --column prompt=NAME"
            )
        if self._system and isinstance(prompt := fields.get("prompt"), str | list):
            turns = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
            fields["prompt"] = [{"role": "system", "content": self._system}, *turns]
        return Case(**(self._defaults | fields | {"tags": tags | fields.get("tags", {})}))


def _value(field: str, value: Any) -> Any:
    if not isinstance(value, str):
        return value
    text = value.strip()
    if field in ("risk", "is_hallucinated"):
        return _TRUTHS.get(text, text.lower()) if text else None
    if field == "id":
        return text or None
    if not isinstance(value, Cell):
        return value
    spelled = _structure(text) if field != "response" else None
    if field == "prompt":
        is_chat = (
            isinstance(spelled, list) and spelled and all(isinstance(m, dict) for m in spelled)
        )
        return spelled if is_chat else text
    if spelled is not None:
        return spelled
    if field == "methods":
        return re.split(r"[\s,;]+", text.lower())
    return [text] if field in _LISTS else text


def _structure(text: str) -> Any:
    """The list or object that a cell spells, in JSON or as Python and NumPy print it."""
    if not re.match(r"""\[\s*["'{\]]|\{""", text):
        return None
    for parse in (json.JSONDecoder(strict=False).decode, _printed):
        try:
            value = parse(text)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
        return value if isinstance(value, list | dict) else None
    if re.fullmatch(r"""\[\s*["'].*["']\s*,\s*["'].*""", text, re.DOTALL):
        raise InputError(
            "a cell starts as a list, but is not a complete one; mend its quotes and brackets"
        )
    return None


def _printed(text: str) -> Any:
    if _STRINGS.fullmatch(text):  # NumPy prints no commas, and Python would join the strings
        return [ast.literal_eval(item) for item in re.findall(_STRING, text, re.DOTALL)]
    return ast.literal_eval(text)
