"""A response as the units that are checked, each tied to its span."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from selfcheck.text import clauses, markdown, sentences, statements
from selfcheck.text.grammar import FINITE, Referents
from selfcheck.text.kinds import Kind, kind_of


@dataclass(frozen=True)
class Unit:
    start: int
    end: int
    statement: str
    kind: Kind
    citations: tuple[int, ...] = ()

    @property
    def checkable(self) -> bool:
        return self.kind in ("claim", "advice")


def read(text: str, *, question: str = "", atomic: bool = False, nlp: Any = None) -> list[Unit]:
    """Sentences, list items and table rows; with `atomic`, the clauses of the sentences."""
    units = [unit for block in markdown.blocks(text) for unit in _of(text, block, atomic, nlp)]
    if units and all(unit.kind == "heading" for unit in units):  # an answer that is all in bold
        units = [replace(unit, kind=kind_of(unit.statement)) for unit in units]
    return _in_context(units, question)


def given(text: str, spans: Sequence[sentences.Span], question: str = "") -> list[Unit]:
    """The caller's own split: one unit for each span."""
    return _in_context([_sentence(text, start, end) for start, end in spans], question)


def _sentence(text: str, start: int, end: int) -> Unit:
    written = text[start:end]
    kind = kind_of(markdown.plain(written))
    return Unit(start, end, statements.bare(written), kind, statements.citations(written))


def _of(text: str, block: markdown.Block, atomic: bool, nlp: Any) -> Iterator[Unit]:
    body = text[block.start : block.end]
    if block.kind == "code":
        yield Unit(block.start, block.end, body, "code")
    elif block.kind == "row":
        row = statements.of_row(body, block.columns)
        yield Unit(block.start, block.end, row, "claim", statements.citations(body))
    elif block.kind == "header" or (block.kind == "heading" and not _asserts(body)):
        yield Unit(block.start, block.end, markdown.plain(body), "heading")
    else:
        for start, end in sentences.split(body, nlp):
            if not any(character.isalnum() for character in body[start:end]):
                continue
            unit = _sentence(text, block.start + start, block.start + end)
            yield from _clauses(text, unit) if atomic and unit.kind == "claim" else [unit]


def _asserts(heading: str) -> bool:
    verb = FINITE.search(heading) and not re.match(r"\W*(?:What|How|Why|Who|Whe)", heading)
    return bool(verb or re.search(r"[.。]\**$|\d%|[$€£¥]\d|[:：]\W*\d", heading))


def _clauses(text: str, unit: Unit) -> Iterator[Unit]:
    sentence = text[unit.start : unit.end]
    parts = clauses.split(sentence)
    if len(parts) == 1:
        yield unit
        return
    for number, (start, end, carried) in enumerate(parts):
        statement = statements.bare(sentence[start:end]).rstrip(",;，；")
        statement = clauses.statement(statement, carried) if number else statement
        part = part_of(text, unit, unit.start + start, unit.start + end, statement)
        yield replace(part, kind=kind_of(statement))


def part_of(text: str, sentence: Unit, start: int, end: int, statement: str) -> Unit:
    """A citation mark later in the sentence covers a part that has none of its own."""
    cited = statements.citations(text[start:end]) or statements.citations(text[end : sentence.end])
    return Unit(*sentences.trim(text, start, end), statement, sentence.kind, cited)


def _in_context(units: list[Unit], question: str) -> list[Unit]:
    referents = Referents()
    units = [
        replace(u, statement=referents.resolve(u.statement)) if u.checkable else u for u in units
    ]
    checkable = [i for i, unit in enumerate(units) if unit.checkable]
    if question and checkable:
        first = units[checkable[0]]
        if statements.is_short_answer(first.statement, alone=len(checkable) == 1):
            statement = statements.with_question(first.statement, question)
            units[checkable[0]] = replace(first, statement=statement)
    return units
