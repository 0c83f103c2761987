"""Asking the judge about numbered items, and reading whatever it sends back."""

import json
import re
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import suppress
from functools import cache, partial
from importlib.resources import files
from typing import Any, Literal, TypeVar, get_args, get_origin

from pydantic import BaseModel, ValidationError

from selfcheck.core.tasks import gather
from selfcheck.samplers.base import Reply, Request

Judge = Callable[[Request, Callable[[str], object]], Awaitable[Reply]]
"""Its second argument says whether a reply is usable, and so worth caching."""
Entry = TypeVar("Entry", bound=BaseModel)

_ITEMS_A_CALL = 60
_NUMBERED_LINE = re.compile(r"^\W*(?:[a-z]+ )?(\d{1,4})\W+(.+)$", re.MULTILINE | re.IGNORECASE)
_OBJECT = re.compile(r'\{\s*"')
_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean"}


@cache
def instructions(name: str) -> str:
    return (files("selfcheck.scorers.judge") / "prompts" / f"{name}.txt").read_text("utf-8")


def _object(**fields: Any) -> dict[str, Any]:
    closed = {"required": [*fields], "additionalProperties": False}
    return {"type": "object", "properties": fields, **closed}


def _schema(kind: Any) -> dict[str, Any]:
    """In the strict form that providers demand: no reference, default or optional field."""
    if get_origin(kind) is list:
        return {"type": "array", "items": _schema(*get_args(kind))}
    if get_origin(kind) is Literal:
        return {"type": "string", "enum": [*get_args(kind)]}
    if kind in _TYPES:
        return {"type": _TYPES[kind]}
    fields = kind.model_fields.items()
    return _object(**{name: _schema(f.annotation) for name, f in fields if not f.exclude})


async def ask_each(
    judge: Judge,
    prompt: str,
    shared: Mapping[str, Any],
    items: Mapping[int, Mapping[str, Any]],
    kind: type[Entry],
) -> dict[int, Entry]:
    """One call for all `items`, and one more for those that its reply leaves out.

    Users' text travels only as JSON values, apart from the instructions.
    """
    entry = _object(id=_schema(int), **_schema(kind)["properties"])
    schema = _object(claims={"type": "array", "items": entry})

    def parse(asked: list[int], reply: str) -> dict[int, Entry]:
        found: dict[int, list[Entry]] = {}
        for number, fields in _entries(reply, asked):
            with suppress(ValidationError):
                value = kind.model_validate(fields)
                found.setdefault(number, []).append(value)
        return {n: values[0] for n, values in found.items() if all(v == values[0] for v in values)}

    async def ask(asked: list[int], attempt: int = 0) -> dict[int, Entry]:
        data = {**shared, "claims": [{"id": number, **items[number]} for number in asked]}
        messages = [
            {"role": "system", "content": instructions(prompt)},
            {"role": "user", "content": json.dumps(data, ensure_ascii=False)},
        ]
        request = Request(messages, temperature=0, schema=schema, number=attempt)
        reply = await judge(request, lambda text: len(parse(asked, text)) == len(asked))
        # Only JSON shows where an entry ends: a "Yes" that was cut off may have had a "but".
        text = reply.text if reply.finish == "complete" or _OBJECT.search(reply.text) else ""
        found = parse(asked, text)
        if not attempt and (missing := [number for number in asked if number not in found]):
            # A judge that answers in one word can still judge one claim at a time.
            one_word = not found and "{" not in text and parse(asked[:1], text)
            groups = [[number] for number in missing] if one_word else [missing]
            for more in await gather(partial(ask, group, 1) for group in groups):
                found |= more
        return found

    numbers = list(items)
    chunks = [numbers[i : i + _ITEMS_A_CALL] for i in range(0, len(numbers), _ITEMS_A_CALL)]
    replies = await gather(partial(ask, chunk) for chunk in chunks)
    return {number: value for found in replies for number, value in found.items()}


def _entries(reply: str, asked: list[int]) -> Iterator[tuple[int, dict[str, Any]]]:
    """Entries by id. A reply in plain words comes as {"plain": its text}."""
    if _OBJECT.search(reply):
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


def _objects(reply: str) -> Iterator[dict[str, Any]]:
    """The whole entries of a reply that may be fenced, followed by prose, or broken.

    In a broken one an object may be a part of an entry, whose other parts are lost.
    """
    decoder, at, found, is_broken = json.JSONDecoder(strict=False), 0, [], False
    while start := _OBJECT.search(reply, at):
        try:
            value, at = decoder.raw_decode(reply, start.start())
        except (ValueError, RecursionError):
            at, is_broken = start.end(), True
            continue
        is_entry = value.keys() & {"id", "facts"} or not any(
            isinstance(each, list | dict) for each in value.values()
        )
        found += [value] if is_entry else []
        at = at if is_entry else start.end()
    is_split = is_broken and '"facts"' in reply
    for value in found:
        if not is_broken or ("id" in value and ("facts" in value or not is_split)):
            yield value
