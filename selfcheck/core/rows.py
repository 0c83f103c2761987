"""From the columns of a file's or a data frame's row to the fields of a Case."""

import ast
import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from selfcheck.core.case import Case
from selfcheck.core.errors import InputError

_ALIASES = {
    "prompt": ("question", "user_input", "input", "messages", "user_query"),
    "response": ("answer", "actual_output", "chatgpt_response"),
    "context": ("contexts", "retrieved_contexts", "retrieval_context"),
    "methods": ("method",),
    "reference": ("expected", "expected_output", "ground_truth"),
}
FIELDS = {name: name for name in Case.model_fields} | {
    alias: name for name, aliases in _ALIASES.items() for alias in aliases
}
_LISTS = ("sentences", "samples", "peer_samples", "methods")
_TRUTHS = {"1.0": True, "0.0": False, "是": True, "否": False}
_STRING = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_STRINGS = re.compile(rf"\[\s*(?:{_STRING}[\s,]*)+\]", re.DOTALL)


def key_of(heading: str) -> str:
    return re.sub(r"[\s-]+", "_", heading.strip().casefold())


class Cell(str):
    """Text from a table, which may spell a list or an object."""


class Unreadable(Cell):
    """A cell without a value. The text says why."""


def header(headings: Iterable[object], source: str) -> list[str]:
    """The names of a table's columns."""
    names = [str(heading).strip() for heading in headings]
    counts = Counter(key_of(name) if key_of(name) in FIELDS else name for name in names if name)
    if twice := [name for name, count in counts.items() if count > 1]:
        raise InputError(f"{source} has two columns called {twice[0]!r}. Rename one.")
    return [name or f"column_{n}" for n, name in enumerate(names, 1)]


def record(names: Sequence[str], cells: Iterable[Any]) -> dict[str, Any]:
    """A row of a table, whether it is text, a workbook or a frame. A blank cell is None."""
    return dict.fromkeys(names) | dict(zip(names, map(_cell, cells), strict=False))


def _cell(value: Any) -> Any:
    if not isinstance(value, str) or isinstance(value, Unreadable):
        return value
    return Cell(value) if value.strip() else None


class Faulty(dict[str, Any]):
    """A row that is no case, with the id under which it fails."""

    def __init__(self, name: Any, error: InputError) -> None:
        super().__init__(id=name)
        self.error = error


def fields_of(row: Mapping[str, Any], names: Mapping[str, str] = FIELDS) -> dict[str, Any]:
    """`names` gives the field for a heading's key. Columns without one become tags."""
    keys = {heading: key_of(heading) for heading in row}
    # DeepEval has both: `context` is its ideal, and `retrieval_context` what the model saw.
    has_both = any(key == "retrieval_context" and row[heading] for heading, key in keys.items())
    fields: dict[str, Any] = {}
    tags = {}
    for heading, value in row.items():
        key = keys[heading]
        field = None if has_both and key == "context" else names.get(key)
        if value is None:
            continue
        if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
            value = int(value)  # one blank makes floats of a frame's whole column
        if field == "reference":  # it stays a tag, and data in such a column is no answer
            given = _value(field, value) if not isinstance(value, Unreadable) else None
            listed = given if isinstance(given, list) else [given]
            if all(isinstance(each, str | int | float) for each in listed):
                fields[field] = [*fields.get(field, ()), *listed]
            field = None
        if field in fields:
            raise InputError(
                f"two columns hold the {field}; drop one, or choose with --column {field}={heading}"
            )
        if field is not None:
            if isinstance(value, Unreadable):
                raise InputError(f"its {heading} cell has no value: {value}")
            fields[field] = _value(field, value)
        if field is None or (field == "tags" and not isinstance(fields[field], dict)):
            fields.pop(field or "", None)
            tags[key if key in ("prompt_template", "category") else heading] = _tag(value)
    if not fields.keys() & {"prompt", "response", "sentences"}:
        filled = ", ".join(repr(heading) for heading, value in row.items() if value is not None)
        raise InputError(
            f"it has no prompt or response among its filled columns ({filled}); fill one in, or"
            " name the column with --column prompt=NAME"
        )
    own = {name: value for name, value in fields.get("tags", {}).items() if value is not None}
    return fields | {"tags": tags | own}


def _tag(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    return text.strip()


def _value(field: str, value: Any) -> Any:
    if not isinstance(value, str):
        return value
    text = value.strip()
    if field in ("risk", "is_hallucinated"):
        return _TRUTHS.get(text, text.lower()) if text else None
    if field == "id":
        return text or None
    if not isinstance(value, Cell) or field == "response":
        return value
    spelled = _structure(text)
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
