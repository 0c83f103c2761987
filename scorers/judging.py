"""Asking the judge about numbered items, and reading whatever it sends back."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from importlib.resources import files
from typing import Any, TypeVar

from selfcheck.core.tasks import gather
from selfcheck.samplers.base import Request
from selfcheck.scorers.base import Judge

T = TypeVar("T")
Entry = dict[str, Any]

_ITEMS_A_CALL = 60
_NUMBERED_LINE = re.compile(r"^\W*(?:[a-z]+ )?(\d{1,4})\W+(.+)$", re.MULTILINE | re.IGNORECASE)
_FLAT_OBJECT = re.compile(r'\{\s*"')


@cache
def instructions(name: str) -> str:
    return (files("selfcheck.scorers") / "prompts" / f"{name}.txt").read_text(encoding="utf-8")


def record(**fields: Any) -> dict[str, Any]:
    """The schema of an object in the strict form that providers demand."""
    return {
        "type": "object",
        "properties": fields,
        "required": [*fields],
        "additionalProperties": False,
    }


def listed(item: dict[str, Any]) -> dict[str, Any]:
    return {"type": "array", "items": item}


TEXT = {"type": "string"}


def texts(value: Any, keys: Sequence[str]) -> list[tuple[str, ...]] | None:
    """A list of objects as tuples of their text fields, or None if it is anything else."""
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        return None
    rows = [tuple(item.get(key) for key in keys) for item in value]
    return rows if all(isinstance(cell, str) for row in rows for cell in row) else None


async def ask_each(
    judge: Judge,
    prompt: str,
    shared: Mapping[str, Any],
    items: Mapping[int, Mapping[str, Any]],
    fields: dict[str, Any],
    read: Callable[[int, Entry], T | None],
) -> dict[int, T]:
    """One call for all `items`, and one more for those that its reply leaves out.

    Users' text travels only as JSON values, apart from the instructions.
    """
    schema = record(claims=listed(record(id={"type": "integer"}, **fields)))

    def parse(asked: list[int], reply: str) -> dict[int, T]:
        found: dict[int, list[T]] = {}
        for number, entry in entries(reply, asked):
            if (value := read(number, entry)) is not None:
                found.setdefault(number, []).append(value)
        return {n: values[0] for n, values in found.items() if all(v == values[0] for v in values)}

    async def ask(asked: list[int], attempt: int = 0) -> dict[int, T]:
        data = {**shared, "claims": [{"id": number, **items[number]} for number in asked]}
        messages = [
            {"role": "system", "content": instructions(prompt)},
            {"role": "user", "content": json.dumps(data, ensure_ascii=False)},
        ]
        request = Request(messages, temperature=0, schema=schema, number=attempt)
        reply = await judge(request, lambda text: len(parse(asked, text)) == len(asked))
        found = parse(asked, reply)
        if not attempt and (missing := [number for number in asked if number not in found]):
            # A judge that answers in one word can still judge one claim at a time.
            one_word = not found and "{" not in reply and parse(asked[:1], reply)
            groups = [[number] for number in missing] if one_word else [missing]
            for more in await gather(partial(ask, group, 1) for group in groups):
                found |= more
        return found

    numbers = list(items)
    chunks = [numbers[i : i + _ITEMS_A_CALL] for i in range(0, len(numbers), _ITEMS_A_CALL)]
    return {
        n: v for found in await gather(partial(ask, c) for c in chunks) for n, v in found.items()
    }


def entries(reply: str, asked: list[int]) -> Iterator[tuple[int, Entry]]:
    """Entries by id. A reply in plain words comes as {"plain": its text}."""
    if _FLAT_OBJECT.search(reply):
        for entry in _objects(reply):
            number = str(entry.get("id", asked[0] if len(asked) == 1 else None))
            if number.isdecimal() and len(number) < 6 and int(number) in asked:
                yield int(number), entry
    elif len(asked) == 1:
        yield asked[0], {"plain": re.sub(r"^\W*\d+\W+", "", reply)}
    else:
        lines = [(int(number), text) for number, text in _NUMBERED_LINE.findall(reply)]
        if all(number in asked for number, _ in lines):  # or it has numbered them its own way
            yield from ((number, {"plain": text}) for number, text in lines)


def _objects(reply: str) -> Iterator[Entry]:
    """The complete objects of a reply that may be fenced, followed by prose, or cut off."""
    decoder, at = json.JSONDecoder(strict=False), 0
    while found := _FLAT_OBJECT.search(reply, at):
        try:
            value, end = decoder.raw_decode(reply, found.start())
        except (ValueError, RecursionError):
            at = found.end()
            continue
        wraps = "id" not in value and any(isinstance(v, list | dict) for v in value.values())
        at = found.end() if wraps else end
        if not wraps:
            yield value
