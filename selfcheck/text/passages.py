"""A document or a sample as the short passages that evidence is chosen from."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from selfcheck.text import markdown, records, sentences, statements
from selfcheck.text.grammar import Referents
from selfcheck.text.windows import windows
from selfcheck.text.words import terms

Origin = Literal["sample", "context", "knowledge", "prompt"]

_MARKS = re.compile(r"\s?[\[【]\d{1,3}[\]】]\s?|^passage \d+:", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Passage:
    kind: Origin
    index: int
    document_id: str | None
    text: str
    start: int | None
    end: int | None
    reading: str
    """What the models read: no markup, and an opening pronoun resolved."""
    field: records.Field | None = None

    @cached_property
    def terms(self) -> frozenset[str]:
        return frozenset(terms(self.reading))


def passages(
    content: Any, kind: Origin, index: int, document_id: str | None = None
) -> list[Passage]:
    if isinstance(content := _as_data(content), str):
        return [
            Passage(kind, index, document_id, content[start:end], start, end, reading)
            for start, end, reading in _read(content)
        ]
    found = []
    for field in records.fields(content):
        if field.is_prose:
            found += [
                Passage(kind, index, document_id, field.text[start:end], None, None, reading)
                for start, end, reading in _read(field.text)
            ]
        else:
            found += [
                Passage(kind, index, document_id, text, None, None, text, field)
                for text in (field.text[start:end] for start, end in windows(field.text))
            ]
    return found


def _as_data(content: Any) -> Any:
    """A JSON object that arrives as a string is data all the same."""
    if isinstance(content, str) and content.lstrip().startswith("{"):
        try:
            return json.loads(content)
        except (ValueError, RecursionError):
            pass
    return content


def _read(text: str) -> Iterator[tuple[int, int, str]]:
    referents = Referents()
    for block in markdown.blocks(text):
        body = text[block.start : block.end]
        whole = block.kind in ("row", "header", "code")
        for first, last in [(0, len(body))] if whole else sentences.split(body):
            sentence, at = body[first:last], block.start + first
            spans = windows(sentence)
            for start, end in spans:
                piece = sentence[start:end]
                if block.kind == "row" and len(spans) == 1:
                    piece = statements.of_row(piece, block.columns)
                if any(character.isalnum() for character in piece):
                    piece = markdown.plain(_MARKS.sub(" ", piece)) or piece
                    yield at + start, at + end, referents.resolve(piece) if not start else piece
