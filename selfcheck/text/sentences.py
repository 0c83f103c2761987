"""Sentence boundaries in English, Chinese and mixed prose."""

import re
from collections.abc import Iterator
from typing import Any

from selfcheck.text.citations import MARK
from selfcheck.text.words import HAN

Span = tuple[int, int]

_END = re.compile(r"(?P<mark>[.!?…。！？｡]+)(?P<close>[\"'”’」』)）\]*_]*)")
_VERBATIM = re.compile(r"`[^`\n]{1,200}`|https?://[!-~]*[\w/]", re.ASCII)
_LAST_WORD = re.compile(r"[A-Za-z][A-Za-z.]*$")
_NEXT = re.compile(r"\s*(\S{0,20})")
_RUNS_ON = re.compile(rf"[{HAN}]|[A-Z][a-z]+\s")
_OPENER = re.compile(
    r"(?:The|An?|He|She|It|Its|They|We|I|You|This|That|These|There|His|Her|Their|In|On|At|But"
    r"|However|After|When|Today),?$"
)
_ABBREVIATIONS = frozenset(
    """Mr Mrs Ms Messrs Dr Prof Rev Sen Rep Gov Gen Adm Lt Col Capt Sgt Maj Cmdr Fr Hon Pres Jr Sr
    St Mt Ft Ave Blvd Rd Dept Univ Co Corp Inc Ltd Bros Jan Feb Mar Apr Jun Jul Aug Sep Sept Oct Nov
    Dec Calif Fla Mass Conn Mich approx co etc al cf ca esp ft vs v incl excl""".split()
)
_BEFORE_NUMBERS = frozenset("no nos vol fig pp p ch sec art eq est op".split())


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
    masked = MARK.sub(lambda match: "\0" * len(match[0]), masked)
    for match in _END.finditer(masked):
        # Citation marks after the stop stay with their sentence.
        cited = re.compile(r"(?:\0+\.?)?").match(masked, match.end())
        if cited and _is_end(masked, match, cited.end()):
            yield cited.end()


def _is_end(text: str, match: re.Match[str], at: int) -> bool:
    mark = match["mark"]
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
    is_initial = len(word[0]) == 1 or all(len(part) <= 2 for part in word[0].split(".")) * (
        "." in word[0]
    )
    if word[0] not in _ABBREVIATIONS and not is_initial:
        return True
    return bool(_OPENER.match(following)) and word[0] not in ("e.g", "i.e", "vs", "v")
