"""Tables and JSON data as rows of labelled values, each row with its owner's name."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from selfcheck.text.language import detect
from selfcheck.values.measures import CURRENCY, unit_named

_NAME = re.compile(r"(?:^| )(?:name|title)$|^(?:名称|名稱|姓名|名字)$")
_SWITCHES = {"true": True, "yes": True, "false": False, "no": False, "none": None}
_SCALE = re.compile(
    r"\b(?:thousand|million|billion)(?=s?\b)|[百千]?[万萬亿億]|千(?=元)|(?<!\d)000(?=s?\b)"
    r"|(?:(?<=[$€£¥])|(?<=[$€£¥] )|(?-i:(?<=[A-Z]{3} )))(?:[kmb]|[mb]n)\b",
    re.IGNORECASE,
)
_SCALES = {"k": "thousand", "0": "thousand", "t": "thousand", "m": "million", "b": "billion"}
_NUMBER = re.compile(r"(?P<loss>\()?(?P<sign>[-−+]?)(?P<money>[$€£¥]?)(?P<digits>\d[\d,.]*)\)?")
_ENTRY = re.compile(rf"([^:：]{{1,60}}[:：] ?)({_NUMBER.pattern})")
_SUM = re.compile(r"(?:amount|price|total|cost|fee|refund|balance|tax|charge|paid|due)$")
_SHORT = 60


class Field(NamedTuple):
    label: str
    value: Any
    """Text, True, False, None for unknown, or () for an empty list."""

    def __str__(self) -> str:
        say = detect(f"{self.label} {self.value if isinstance(self.value, str) else ''}").phrases
        if isinstance(self.value, str):
            return say.fact.format(self.label, self.value) if self.label else self.value
        forms = {True: say.true, False: say.false, None: say.unknown, (): say.empty}
        return forms[self.value].format(self.label)


class Row(NamedTuple):
    owner: str
    fields: tuple[Field, ...]
    table: str = ""
    """Rows that are alike, and can be counted and ranked, share this."""


def sentence(fields: Sequence[Field]) -> str:
    said = [str(field) for field in fields]
    return detect(" ".join(said)).phrases.comma.join(said) + "."


def parsed(content: Any) -> Any:
    """JSON that arrives as a string is data all the same."""
    if isinstance(content, str) and re.match(r'\s*(?:\{|\[\s*[{"])', content):
        try:
            return json.loads(content)
        except (ValueError, RecursionError):
            pass
    return content


def of_table(cells: Sequence[str], columns: Sequence[str], caption: str = "") -> Row:
    """A row about its first cell. Numbers get the unit and scale of their header or caption."""
    labels = [*columns[1:], *[""] * len(cells)]
    fields = (
        field(label, cell, cells[0], columns[0], caption)
        for label, cell in zip(labels, cells[1:], strict=False)
        if cell
    )
    owner = f"{columns[0]} {cells[0]}" if len(cells[0]) < 5 and columns[0] else cells[0]
    return Row(owner, tuple(fields), "|".join(columns))


def is_caption(line: str) -> bool:
    """It names the scale of the figures below it: "All figures in $ millions"."""
    scale = _SCALE.search(line) if len(line) < 2 * _SHORT else None
    return bool(scale and not re.search(r"\d ?$", line[: scale.start()]))


def scaled(line: str, caption: str) -> str:
    """A line such as "Revenue: 742", with its caption's unit and scale."""
    entry = _ENTRY.fullmatch(line) if caption else None
    value = field(entry[1].rstrip(":： "), entry[2], caption).value if entry else ""
    # The scale may not be meant for every line, so the figure also stays as written.
    return f"{line} ({value})" if entry and value != entry[2] else line


def of_data(
    data: Any, owner: str = "", path: tuple[str, ...] = (), table: str = "", unit: str = ""
) -> Iterator[Row]:
    """A row for each object. One in a list of objects also takes in the objects inside it."""
    if isinstance(data, list | tuple) and not _is_leaf(data):
        for item in data:
            yield from of_data(item, owner, path, f"{owner}/{path}", unit)
        return
    items = {words(str(k)): v for k, v in data.items()} if isinstance(data, Mapping) else {"": data}
    texts = [k for k, v in items.items() if isinstance(v, str) and 0 < len(v.strip()) < _SHORT]
    key = next((k for k in texts if _NAME.search(k)), None)
    key = key or next((k for k in texts[:1] if k == next(iter(items)) and table), None)
    scales = (items[k] for k in texts if _SCALE.search(items[k]) and not re.search(r"\d", items[k]))
    unit = next(scales, unit)
    title = " ".join(path[-2:])
    leaves = dict(_leaves(items, deep=bool(table)))
    if leaves.keys() == {"name", "value"} == items.keys():  # a list of names and values
        yield Row(owner, (field(str(leaves["name"]), leaves["value"]),))
        return
    if key:
        leaves.pop(key)
    if isinstance(currency := items.get("currency"), str):
        sums = (k for k, v in leaves.items() if _SUM.search(k) and type(v) in (int, float))
        leaves |= {k: f"{leaves[k]} {currency[:20]}" for k in sums}
    name = (items[key] if _NAME.search(key) else f"{key} {items[key]}") if key else ""
    own = ", ".join(dict.fromkeys(filter(None, [owner.partition(", ")[0], title, name])))
    if leaves or name:
        fields = (field(label, value, unit) for label, value in leaves.items())
        yield Row(own, tuple(f for f in fields if not _is_link(f.value)), table)
    inner = {k: v for k, v in items.items() if not _is_leaf(v) and not (table and _is_flat(v))}
    shapes = [tuple(v) for v in inner.values() if isinstance(v, Mapping)]
    for label, value in inner.items():
        is_keyed = isinstance(value, Mapping) and shapes.count(tuple(value)) > 1 and _is_flat(value)
        below = (
            (", ".join(filter(None, [owner.partition(", ")[0], name])), (label,))
            if name
            else (owner, (*path, label))
        )
        yield from of_data(value, *below, f"{own}/" * is_keyed, unit)


def _is_leaf(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return not any(isinstance(item, Mapping | list | tuple) for item in value)
    return not (isinstance(value, Mapping) and value)


def _is_flat(value: Any) -> bool:
    return isinstance(value, Mapping) and all(map(_is_leaf, value.values()))


def _is_link(value: Any) -> bool:
    return isinstance(value, str) and bool(
        re.fullmatch(r"https?://\S+\.(?:png|jpe?g|svg|gif)", value)
    )


def _leaves(items: Mapping[str, Any], *, deep: bool) -> Iterator[tuple[str, Any]]:
    for label, value in items.items():
        if _is_leaf(value):
            yield label, value
        elif deep and _is_flat(value):
            yield from (
                (f"{label} {words(str(k))}".removesuffix(" name"), v)
                for k, v in value.items()
                if k != "id" and v is not None
            )


def words(key: str) -> str:
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])|_", " ", key).strip()
    return (
        spaced
        if " " in key
        else " ".join(w.lower() if w.istitle() and spaced != key else w for w in spaced.split())
    )


def field(label: str, value: Any, *around: str) -> Field:
    label = label.strip()
    if isinstance(value, list | tuple | Mapping):
        return Field(label, ", ".join(map(str, value)) or ())
    if value is None or isinstance(value, bool):
        return Field(label, value)
    text = " ".join(str(value).split())
    if text.lower() in _SWITCHES or not text:
        return Field(label, _SWITCHES.get(text.lower()))
    if not (number := _NUMBER.fullmatch(text)):
        return Field(label, text)
    # The nearest header that names a unit or a scale is the one that counts.
    measures = (_measure(header, bare=not n) for n, header in enumerate((label, *around)))
    money, unit = next(filter(any, measures), ("", ""))
    if re.fullmatch(r"(?:19|20)\d\d", text) and not any(_measure(label, bare=True)):
        return Field(label, text)
    amount = f"{number['money'] or money}{number['digits']}{unit}"
    is_loss = number["loss"] and text.endswith(")")
    label = re.sub(r"\s?[(（].*[)）]$", "", label) if any(_measure(label, bare=True)) else label
    return Field(label, f"-{amount} (a loss of {amount})" if is_loss else number["sign"] + amount)


def _measure(header: str, *, bare: bool) -> tuple[str, str]:
    """What a header puts before and after a number. If `bare`, its last word may be a unit."""
    money, scale = CURRENCY.search(header.upper()), _SCALE.search(header)
    after = (
        "" if not scale else f" {_SCALES[scale[0][0].lower()]}" if scale[0].isascii() else scale[0]
    )
    bracketed = re.search(r"[(（\[](?:in )?(.{1,20})[)）\]]$|, (\S+)$", header)
    named = (bracketed[1] or bracketed[2]) if bracketed else header.rpartition(" ")[2] * bare
    named = named.removeprefix(scale[0] if scale else "")
    if (
        not money
        and unit_named(named)
        and (bracketed or " " in header or named.endswith("s"))
        and named not in ("min", "day", "year", "month", "week", "hour", "second")
    ):
        after += f" {named}" if named[0].isascii() and named[0].isalpha() else named
    return (money[0] + " " * money[0].isalpha() if money else ""), after
