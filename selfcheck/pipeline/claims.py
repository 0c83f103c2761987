"""Dividing a response into the claims that are checked."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from selfcheck.core.case import MAX_CLAIMS, Case, question
from selfcheck.core.errors import InputError, one_line
from selfcheck.scorers.base import Judge
from selfcheck.scorers.judging import TEXT, Entry, ask_each, listed, record, texts
from selfcheck.text import statements, units
from selfcheck.text.sentences import Span
from selfcheck.text.units import Unit
from selfcheck.text.words import NEGATION, terms

_FIELDS = {"parts": listed(record(span=TEXT, statement=TEXT))}
_KEPT_WORDS = 0.85


def split(case: Case, *, atomic: bool, nlp: Any = None) -> list[Unit]:
    response = case.response or ""
    if case.sentences:
        return units.given(response, _spans(response, case.sentences), question(case))
    found = units.read(response, question=question(case), atomic=atomic, nlp=nlp)
    if len(found) > MAX_CLAIMS:
        raise InputError(
            f"{len(found):,} claims is past the limit of {MAX_CLAIMS:,}; check it in parts."
        )
    return found


def _spans(response: str, sentences: Sequence[str]) -> list[Span]:
    spans, at = [], 0
    for number, sentence in enumerate(sentences):
        # Splitters often change the white space.
        pattern = r"\s*".join(map(re.escape, sentence.split()))
        found = re.compile(pattern).search(response, at)
        if not pattern or found is None:
            raise InputError(
                f"sentences[{number}] ({one_line(repr(sentence), 60)}) is blank or is not in the "
                "response. Give each as it stands there, in order."
            )
        spans.append(found.span())
        at = found.end()
    return spans


def leaves_out(response: str, given: Sequence[Unit]) -> bool:
    """Whether a whole sentence that states something lies outside the caller's own split."""
    edges = [0, *(edge for unit in given for edge in (unit.start, unit.end)), len(response)]
    gaps = (response[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
    return any(
        unit.checkable and unit.statement.endswith((".", "。", "!", "！"))
        for gap in gaps
        for unit in units.read(gap)
    )


async def decompose(
    case: Case, sentences: list[Unit], by_rule: list[Unit], judge: Judge
) -> list[Unit]:
    """The judge's atomic claims. A sentence of which they lose anything is split by rule."""
    response = case.response or ""
    items = {
        number: {"sentence": response[unit.start : unit.end]}
        for number, unit in enumerate(sentences)
        if unit.kind == "claim" and len(terms(response[unit.start : unit.end])) > 3
    }

    def read(number: int, entry: Entry) -> list[Unit]:
        return _parts(response, sentences[number], entry.get("parts"))

    shared = {"question": question(case)[-2000:]}
    found = await ask_each(judge, "decompose", shared, items, _FIELDS, read, again=False)
    return [
        part
        for number, unit in enumerate(sentences)
        for part in found.get(number) or [u for u in by_rule if unit.start <= u.start < unit.end]
    ]


def _parts(response: str, sentence: Unit, parts: Any) -> list[Unit]:
    found, at = [], sentence.start
    for part in texts(parts, ("span", "statement")) or ():
        span, statement = map(str.strip, part)
        start = response.find(span, at, sentence.end)
        if start < 0 or not span or not statement:
            return []
        at = start + len(span)
        found.append(replace(sentence, start=start, end=at, statement=statements.bare(statement)))
    if not found or not _keeps(statements.bare(response[sentence.start : sentence.end]), found):
        return []
    # The words between two spans go with the later one, so that none is left unmarked.
    starts = [sentence.start, *(unit.end for unit in found[:-1])]
    ends = [*(unit.end for unit in found[:-1]), sentence.end]
    return [
        units.part_of(response, sentence, start, end, unit.statement)
        for unit, start, end in zip(found, starts, ends, strict=True)
    ]


def _keeps(original: str, parts: list[Unit]) -> bool:
    said = " ".join(part.statement for part in parts)
    before, after = set(terms(original)), set(terms(said))
    lost = before - after
    return (
        not any(term.isascii() for term in lost)
        # Pairs of Chinese characters break wherever a sentence is cut.
        and len(lost) <= (1 - _KEPT_WORDS) * len(before) + len(parts) - 1
        and bool(NEGATION.search(original)) == bool(NEGATION.search(said))
    )
