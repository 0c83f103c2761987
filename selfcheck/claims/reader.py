"""A response as statements, each tied to its span. Words decide what asserts, and markup never."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from selfcheck.claims.context import FINAL_ANSWER, in_context, short_answer
from selfcheck.claims.kinds import Kind, kind_of
from selfcheck.claims.statement import Statement
from selfcheck.core.reasoning import reasoning_end
from selfcheck.text import clauses, markdown, sentences
from selfcheck.text.citations import ENTRY, Citations, without_locators
from selfcheck.text.english import FINITE
from selfcheck.text.language import detect
from selfcheck.text.words import terms
from selfcheck.values import records
from selfcheck.values.links import links

_JSON_VALUE = re.compile(r'"(?:\\.|[^"\\])*"(\s*:)?|-?\d[\d.eE+-]*|true|false|null')
_SOURCE_KEY = re.compile(r"sources?|citations?|references?")
_COMPOUND = ("claim", "general", "absence", "action", "inaction", "refusal", "courtesy")


@dataclass(frozen=True)
class Reader:
    text: str
    question: str = ""
    atomic: bool = False
    """Whether sentences are cut into clauses."""
    nlp: Any = None
    citations: Citations = field(default_factory=Citations)
    kind_of: Callable[[str], Kind] = kind_of

    def read(self) -> list[Statement]:
        """Sentences, headings, list items, table rows, code, and the fields of JSON data."""
        start, found = reasoning_end(self.text), list[Statement]()
        if start:
            found.append(Statement(*sentences.trim(self.text, 0, start), "", "reasoning"))
        if fields := list(self._fields(start, self.text[start:])):
            return in_context(found + fields, self.question)
        for block in markdown.blocks(self.text, start):
            found += self._of(block, found)
        if len(found) == 1 and self._is_reply(found[0]):
            found = [replace(found[0], kind="claim")]
        return in_context(found, self.question)

    def given(self, spans: Sequence[sentences.Span]) -> list[Statement]:
        """The caller's own split: one statement for each span."""
        return in_context([self._sentence(start, end) for start, end in spans], self.question)

    def _is_reply(self, only: Statement) -> bool:
        """Nothing follows that it could introduce, and a bare name may look like a greeting."""
        is_bare = only.text[-1:].isalnum()
        if only.kind == "courtesy" and is_bare and self.question:
            return bool(short_answer(only.text, self.question, alone=True))
        is_sentence = only.text.endswith((".", "。")) and detect(only.text).subject(only.text)
        return only.kind == "transition" and bool(is_bare or is_sentence)

    def _of(self, block: markdown.Block, before: Sequence[Statement]) -> Iterator[Statement]:
        body = self.text[block.start : block.end]
        if block.kind == "code":
            data = markdown.fenced(body)
            # In an open answer, JSON after the explanation is an example.
            is_data = self.citations.has_documents or not any(s.asserts for s in before)
            fields = list(self._fields(block.start + body.find(data), data)) if is_data else []
            yield from fields or [self._statement(block.start, block.end, body, "code")]
        elif block.kind in ("row", "header"):
            cells = [self.citations.unmarked(cell) for cell in markdown.cells(body)]
            if block.kind == "header":
                said = ", ".join(filter(None, cells))
                asserts = any(
                    self.kind_of(cell) == "claim" for cell in cells if len(terms(cell)) > 1
                )
                yield self._statement(
                    block.start, block.end, said, "claim" if asserts else "transition"
                )
            else:
                row = records.of_table(cells, block.columns)
                said = f"{row.owner}: {records.sentence(row.fields)}" if row.fields else row.owner
                yield self._statement(block.start, block.end, said, "claim")
        else:
            for start, end in sentences.split(body, self.nlp):
                if any(character.isalnum() for character in body[start:end]):
                    found = self._sentence(block.start + start, block.start + end)
                    # An item of a list is a claim, however short, unless it is set as a label.
                    is_item = block.kind == "item" and not re.search(r"[:：*]$", body[start:end])
                    if is_item and found.kind == "transition":
                        found = replace(found, kind="claim")
                    yield from self._clauses(found) if self.atomic else [found]

    def _statement(self, start: int, end: int, text: str, kind: Kind) -> Statement:
        written = self.text[start:end]
        cited = () if kind == "code" else self.citations.cited(written)
        return Statement(start, end, text, kind, cited, tuple(links(written)))

    def _sentence(self, start: int, end: int) -> Statement:
        written = self.text[start:end]
        if entry := ENTRY.match(written):
            return self._entry(start, end, written[entry.end() :])
        said = self.citations.unmarked(written)
        kind = self._kind(said) if any(map(str.isalnum, said)) else "citation"
        said = " ".join(links(written)) if kind == "citation" else self.citations.bare(written)
        return self._statement(start, end, said, kind)

    def _entry(self, start: int, end: int, rest: str) -> Statement:
        """A footnote, or a line in a list of sources, may say more than where to look."""
        said = self.citations.unmarked(rest)
        title = without_locators(said)
        kind = self._kind(title.rstrip(" ,，.。")) if any(map(str.isalnum, title)) else "transition"
        if kind == "transition" and self.citations.has_documents:
            return self._statement(start, end, title, "citation")
        return self._statement(start, end, said, kind)

    def _kind(self, said: str) -> Kind:
        kind = self.kind_of(said)
        if FINAL_ANSWER.search(said) and kind != "refusal" and said[-1] not in ":：":
            return "answer"
        # "Sale items are refundable, so here are the steps:"
        parts = clauses.phrases(said)[:-1] if kind == "transition" else ()
        stated = (said[a:b].rstrip(",， ") for a, b in parts)
        if any(
            (FINITE.search(s) or not s.isascii()) and self.kind_of(s) == "claim" for s in stated
        ):
            return "claim"
        return kind

    def _clauses(self, whole: Statement) -> list[Statement]:
        written = self.text[whole.start : whole.end]
        is_compound = whole.kind in _COMPOUND and not ENTRY.match(written)
        found = []
        for start, end, clause in clauses.split(written) if is_compound else ():
            said = self.citations.bare(clause)
            part = self._statement(whole.start + start, whole.start + end, said, self.kind_of(said))
            # A mark later in the sentence covers a clause that has none of its own.
            cited = part.citations or self.citations.cited(written[end:])
            found.append(replace(part, citations=cited, within=whole.sentence))
        return found if len(found) > 1 and any(part.asserts for part in found) else [whole]

    def _fields(self, start: int, text: str) -> Iterator[Statement]:
        """Each value of JSON data, with its key and its record's name."""
        if isinstance(data := records.parsed(text), str):
            return
        owners = {each.value: row.owner for row in records.of_data(data) for each in row.fields}
        key = ""
        for token in _JSON_VALUE.finditer(text):
            if token[1]:
                key = records.words(json.loads(token[0][: -len(token[1])]))
                continue
            value, first, last = json.loads(token[0]), start + token.start(), start + token.end()
            if isinstance(value, str) and value.endswith((".", "。")) and "\\" not in token[0]:
                for a, b in sentences.split(value):
                    yield self._sentence(first + 1 + a, first + 1 + b)
            elif _SOURCE_KEY.fullmatch(key):
                yield self._entry(first, last, str(value))
            elif value is not None and key != "confidence":
                named = records.field(key, value)
                said = ": ".join(filter(None, (owners.get(named.value), f"{named}.")))
                yield self._statement(first, last, said, "claim")
