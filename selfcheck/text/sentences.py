"""Sentence boundaries in English, Chinese and mixed prose."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from selfcheck.text.language import HAN

Span = tuple[int, int]

_CITED = (
    r"(?:\s?[\[【]\^?\d{1,3}(?:\s?[,，、–-]\s?\d{1,3}){0,20}[\]】](?!\()"
    r"|\s?[(\[](?i:(?:source: |see )?(?:passage|document|source)s? \d[\w ,&]{0,30})[)\]]\.?)*"
)
_END = re.compile(rf"(?P<mark>[.!?…。！？｡]+)(?P<close>[\"'”’」』)）\]*_]*){_CITED}")
_VERBATIM = re.compile(r"`[^`\n]{1,200}`|https?://[!-~]*[\w/]", re.ASCII)
_LAST_WORD = re.compile(r"[A-Za-z][A-Za-z.]*$")
_NEXT = re.compile(r"\s*(\S{0,20})")
_RUNS_ON = re.compile(rf"[{HAN}]|[A-Z][a-z]+\s")
_OPENER = re.compile(
    r"(?:The|An?|He|She|It|Its|They|We|I|You|This|That|These|There|His|Her|Their|In|On|At|But"
    r"|However|After|When|Today),?$"
)
# Beyond those that spaCy knows.
_ABBREVIATIONS = frozenset(
    """approx sr lt col capt sgt maj cmdr fr hon pres ave blvd rd ft dept univ etc al cf ca
    esp""".split()
)
_BEFORE_NUMBERS = frozenset("no nos vol fig pp p ch sec art eq est op".split())


@cache
def _tokenizer() -> Any:
    import spacy

    return spacy.blank("en").tokenizer


def _abbreviates(word: str) -> bool:
    """spaCy keeps the full stop on a word that it takes for an abbreviation."""
    # Its rules are asked directly: `explain` is slow, and tokenising keeps every word for good.
    tokenizer, written = _tokenizer(), f"{word}."
    return (
        word.lower() in _ABBREVIATIONS
        or len(tokenizer.rules.get(written, ())) == 1
        or not tokenizer.suffix_search(written)
    )


def split(text: str, nlp: Any = None) -> list[Span]:
    """The spans of the sentences of one block of prose, by `nlp` if the user has a pipeline."""
    ends = [s.end_char for s in nlp(text).sents] if nlp is not None else list(_ends(text))
    spans = (trim(text, a, b) for a, b in zip([0, *ends], [*ends, len(text)], strict=True))
    return [(start, end) for start, end in spans if start < end]


def trim(text: str, start: int, end: int) -> Span:
    piece = text[start:end]
    start += len(piece) - len(piece.lstrip())
    return start, start + len(piece.strip())


def _ends(text: str) -> Iterator[int]:
    masked = _VERBATIM.sub(lambda match: "0" * len(match[0]), text)
    for match in _END.finditer(masked):
        if _is_end(masked, match):
            yield match.end()


def _is_end(text: str, match: re.Match[str]) -> bool:
    mark, at = match["mark"], match.end()
    before = text[max(0, match.start() - 16) : match.start()]
    if mark[-1] in "。！？｡":
        return not (match["close"] and text[at : at + 1] in ("，", "、", "的"))
    if at < len(text) and not text[at].isspace():
        after_han = re.search(f"[{HAN}]$", before) and mark[-1] in "!?"
        after_word = re.search(rf"(?:[a-z]{{3}}|\d\d|[{HAN})\"])$", before)
        return bool(after_han or (after_word and _RUNS_ON.match(text, at) and "…" not in mark))
    following = found[1] if (found := _NEXT.match(text, at)) else ""
    if mark != "." or match["close"]:
        return not following[:1].islower()
    if (word := _LAST_WORD.search(before)) is None or at > match.end("close"):
        return True
    if word[0].lower() in _BEFORE_NUMBERS and following[:1].isdigit():
        return False
    if before[: word.start()].rstrip()[-1:].isdigit() and word[0] in ("g", "m", "s", "h", "l", "V"):
        return not following[:1].islower()  # a unit, not an initial
    if not _abbreviates(word[0]):
        return True
    return bool(_OPENER.match(following)) and word[0] not in ("e.g", "i.e", "vs", "v")
