"""A response as the units that are checked, each tied to its span."""

import json
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from selfcheck.core.reasoning import reasoning_end
from selfcheck.text import citations, clauses, markdown, records, sentences
from selfcheck.text.english import FINITE
from selfcheck.text.kinds import Kind, kind_of
from selfcheck.text.language import detect
from selfcheck.text.words import names, terms

_FINAL_ANSWER = re.compile(
    r"\b(?:final answer|answer is)\b|^\W*answer\W*:|\\boxed|答案[是为為：]", re.I
)
_REFERS_BACK = re.compile(r"^(?:Yes|No)\b|\b(?:it|them|they|its)\b|^(?:[该該此这這]|是的)")
_JSON_VALUE = re.compile(r'"(?:\\.|[^"\\])*"(\s*:)?|-?\d[\d.eE+-]*|true|false|null')
# What a structured answer says of itself.
_SELF_REPORT = re.compile(r"confidence|sources?|citations?|references?")


@dataclass(frozen=True)
class Unit:
    start: int
    end: int
    statement: str
    kind: Kind
    citations: tuple[int, ...] = ()
    sentence: str = ""
    """The whole sentence, where this is one of its clauses."""

    @property
    def checkable(self) -> bool:
        return self.kind in ("claim", "general", "advice", "absence", "answer")


@dataclass(frozen=True)
class Reader:
    text: str
    question: str = ""
    atomic: bool = False
    """Whether sentences are cut into clauses."""
    nlp: Any = None
    arrays: Collection[str] = ()
    """Names after which `[1]` is an index, and no citation."""
    kind_of: Callable[[str], Kind] = kind_of

    def read(self) -> list[Unit]:
        """Sentences, list items, table rows and the fields of a JSON answer."""
        start, units = reasoning_end(self.text), list[Unit]()
        if start:
            units.append(Unit(*sentences.trim(self.text, 0, start), "", "reasoning"))
        if fields := list(self._fields(start, self.text[start:])):
            return self._in_context(units + fields)
        for block in markdown.blocks(self.text, start):
            units += self._of(block, units)
        if units and all(unit.kind == "heading" for unit in units):  # an answer all in bold
            units = [replace(unit, kind=self.kind_of(unit.statement)) for unit in units]
        if len(units) == 1 and self._is_reply(units[0]):
            units = [replace(units[0], kind="claim")]
        return self._in_context(units)

    def _is_reply(self, only: Unit) -> bool:
        """Nothing follows that it could introduce, and a bare name may look like a greeting."""
        is_bare = self.question and only.statement[-1:].isalnum()
        if is_bare and only.kind in ("transition", "courtesy"):
            return bool(short_answer(only.statement, self.question, alone=True))
        return only.kind == "transition" and _is_sentence(only.statement)

    def given(self, spans: Sequence[sentences.Span]) -> list[Unit]:
        """The caller's own split: one unit for each span."""
        return self._in_context([self._sentence(start, end) for start, end in spans])

    def _sentence(self, start: int, end: int) -> Unit:
        written = self.text[start:end]
        said = citations.unmarked(written, self.arrays)
        is_source = citations.REFERENCE.match(written) and not FINITE.search(said)
        is_mark = not any(character.isalnum() for character in said) and citations.MARK.search(
            written
        )
        kind = "citation" if is_source or is_mark else self.kind_of(said)
        if kind == "transition" and len(parts := clauses.phrases(said)) > 1:
            # "Sale items are refundable, so here are the steps:"
            stated = (said[a:b].rstrip(",， ") for a, b in parts[:-1])
            if any(
                (FINITE.search(s) or not s.isascii()) and self.kind_of(s) == "claim" for s in stated
            ):
                kind = "claim"
        kind = (
            "answer"
            if _FINAL_ANSWER.search(said) and kind != "refusal" and said[-1] not in ":："
            else kind
        )
        return Unit(
            start,
            end,
            citations.bare(written, self.arrays),
            kind,
            citations.cited(written, self.arrays),
        )

    def _of(self, block: markdown.Block, before: Sequence[Unit]) -> Iterator[Unit]:
        body = self.text[block.start : block.end]
        if block.kind == "code":
            is_answer = not any(unit.checkable or unit.kind == "code" for unit in before)
            data = markdown.fenced(body) * is_answer
            fields = list(self._fields(block.start + body.find(data), data))
            yield from fields or [Unit(block.start, block.end, body, "code")]
        elif block.kind == "row":
            row = records.of_table(markdown.cells(citations.MARK.sub("", body)), block.columns)
            said = f"{row.owner}: {records.sentence(row.fields)}" if row.fields else row.owner
            yield Unit(block.start, block.end, said, "claim", citations.cited(body))
        elif block.kind == "header" or (block.kind == "heading" and not _asserts(body)):
            yield Unit(block.start, block.end, markdown.plain(body), "heading")
        else:
            for start, end in sentences.split(body, self.nlp):
                if any(character.isalnum() for character in body[start:end]):
                    unit = self._sentence(block.start + start, block.start + end)
                    # An item of a list is no heading, however short, unless it is set as one.
                    is_item = block.kind == "item" and not re.search(r"[:：*]$", body[start:end])
                    unit = (
                        replace(unit, kind="claim")
                        if is_item and unit.kind == "transition"
                        else unit
                    )
                    yield from self._clauses(unit) if self.atomic else [unit]

    def _clauses(self, unit: Unit) -> list[Unit]:
        written = self.text[unit.start : unit.end]
        parts = (
            clauses.split(written)
            if unit.kind in ("claim", "general", "absence", "refusal", "courtesy")
            else []
        )
        found = [
            Unit(
                unit.start + start,
                unit.start + end,
                statement := citations.bare(clause, self.arrays),
                self.kind_of(statement),
                # A mark later in the sentence covers a clause that has none of its own.
                citations.cited(written[start:end], self.arrays)
                or citations.cited(written[end:], self.arrays),
                unit.statement,
            )
            for start, end, clause in parts
        ]
        return found if len(found) > 1 and any(part.checkable for part in found) else [unit]

    def _fields(self, start: int, text: str) -> Iterator[Unit]:
        """Each value of a JSON answer, with its key and its record's name."""
        if isinstance(data := records.parsed(text), str):
            return
        owners = {field.value: row.owner for row in records.of_data(data) for field in row.fields}
        key = ""
        for token in _JSON_VALUE.finditer(text):
            if token[1]:
                key = records.words(json.loads(token[0][: -len(token[1])]))
                continue
            value, first, last = json.loads(token[0]), start + token.start(), start + token.end()
            if isinstance(value, str) and value.endswith((".", "。")) and "\\" not in token[0]:
                for a, b in sentences.split(value):
                    yield self._sentence(first + 1 + a, first + 1 + b)
            elif value is not None and not _SELF_REPORT.fullmatch(key):
                field = records.field(key, value)
                yield Unit(
                    first,
                    last,
                    ": ".join(filter(None, (owners.get(field.value), f"{field}."))),
                    "claim",
                )

    def _in_context(self, units: list[Unit]) -> list[Unit]:
        """Pronouns get what they stand for, and a short answer its question."""
        checkable = [i for i, unit in enumerate(units) if unit.checkable]
        named: list[str | None] = [None, None]
        for i in checkable:
            said, language = units[i].statement, detect(units[i].statement)
            if final := final_answer(said, self.question):
                units[i] = replace(units[i], statement=final)
            elif self.question and i == checkable[0]:
                asked = _last_sentence(self.question)
                language = detect(asked + said)
                if short := short_answer(said, asked, alone=len(checkable) == 1):
                    units[i] = replace(units[i], statement=short, kind="answer")
                    named[:] = [language.topic(asked, "")] * 2
                    continue
                named[:] = [topic := language.topic(asked, said)] * 2
                said = language.resolve(said, named)
                # "You can cancel it at any time" is about the plan that was asked about.
                named_by = " ".join(names(f"of {topic}")) if topic and topic.isascii() else topic
                unnamed = not names(said) and not set(terms(named_by or "")) <= set(terms(said))
                if unnamed and _REFERS_BACK.search(said):
                    said = language.phrases.about.format(topic, said[0].lower() + said[1:])
                units[i] = replace(units[i], statement=said)
            else:
                units[i] = replace(units[i], statement=language.resolve(said, named))
        return units


def short_answer(text: str, question: str, *, alone: bool) -> str | None:
    """An opening sentence that means nothing without its question, set in that question."""
    asked = _last_sentence(question)
    return detect(f"{asked} {text}").answer(text, asked, alone)


def final_answer(text: str, question: str) -> str | None:
    """What follows "the answer is", set in its question."""
    found = _FINAL_ANSWER.search(text) if question else None
    rest = text[found.end() :].removeprefix(" is").strip(":： {}$") if found else ""
    return short_answer(rest, question, alone=True) if any(map(str.isalnum, rest)) else None


def _last_sentence(text: str) -> str:
    return text[-400:][slice(*sentences.split(text[-400:])[-1])]


def _is_sentence(text: str) -> bool:
    return text.endswith((".", "。")) and detect(text).subject(text) is not None


def _asserts(heading: str) -> bool:
    verb = FINITE.search(heading) and not re.match(r"\W*(?:What|How|Why|Who|Whe)", heading)
    return bool(verb or re.search(r"[.。]\**$|\d%|[$€£¥]\d|[:：]\W*\d", heading))
