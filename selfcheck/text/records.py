"""JSON data put into words, `false` and `null` included."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from selfcheck.text.language import has_han

_NAME_KEYS = ("name", "title", "名称", "名稱", "姓名")
_SWITCHES = {"true": True, "yes": True, "false": False, "no": False, "none": None}
_PROSE = 100


@dataclass(frozen=True)
class Field:
    text: str
    label: str
    """The last key, in words."""
    value: Any
    is_prose: bool = False
    """A long text that is read sentence by sentence."""


def fields(data: Any, owner: str = "", path: tuple[str, ...] = ()) -> Iterator[Field]:
    if isinstance(data, Mapping) and data:
        named = (v for k, v in data.items() if str(k).lower() in _NAME_KEYS and isinstance(v, str))
        if (name := next(named, None)) and len(name) < _PROSE:
            owner, path = name, ()
        for key, value in data.items():
            yield from fields(value, owner, (*path, _words(str(key))))
    elif isinstance(data, list | tuple) and any(
        isinstance(v, Mapping | list | tuple) for v in data
    ):
        if path and not has_han(path[-1]):
            yield Field(f"There are {len(data)} entries of {path[-1]}.", path[-1], len(data))
        for item in data:
            yield from fields(item, owner, path)
    else:
        yield _field(data, owner, path or ("value",))


def _words(key: str) -> str:
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])(?<!^Wi)|_", " ", key).strip()
    return " ".join(word.lower() if word.istitle() else word for word in spaced.split())


def _field(value: Any, owner: str, path: tuple[str, ...]) -> Field:
    if isinstance(value, list | tuple | Mapping):
        value = ", ".join(map(str, value)) or None
    elif isinstance(value, str):
        value = _SWITCHES.get(value.strip().lower(), value.strip() or None)
    label = path[-1]
    if isinstance(value, str) and len(value) > _PROSE:
        return Field(value, label, value, is_prose=True)
    if has_han(label):
        what = "".join(path[-2:])
        forms = f"{owner}有{what}。", f"{owner}没有{what}。", f"{owner}的{what}未知。".lstrip("的")
        stated = f"{owner}的{what}是{value}。".lstrip("的")
    else:
        parent = path[-2] if len(path) > 1 else ""
        repeats = parent and set(parent.split()) & set(label.split())
        what = label if repeats or not parent else f"{label} ({parent})"
        who, of = owner or "It", f" of {owner}" if owner else ""
        forms = f"{who} has {what}.", f"{who} does not have {what}.", f"The {what}{of} is unknown."
        stated = f"The {what}{of} is {value}."
    text = (
        forms[0]
        if value is True
        else forms[1]
        if value is False
        else forms[2]
        if value is None
        else stated
    )
    return Field(text, label, value)
