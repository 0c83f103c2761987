"""Sentence boundaries in English, Chinese and mixed prose, by spaCy."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import pairwise
from typing import Any

from selfcheck.core.tasks import process_lock
from selfcheck.text.citations import MARK
from selfcheck.text.words import HAN

Span = tuple[int, int]

_STOPS = ".!?…。！？｡"
_MAY_END = re.compile(rf"[{_STOPS}][^\w{_STOPS}]*\w")
# Code, addresses and long runs of signs hold no boundary, and would slow the tokenizer.
_VERBATIM = re.compile(r"`[^`\n]{1,200}`|https?://[!-~]*[\w/]|(?<=[!-/]{6})[!-/]+", re.ASCII)
_EMOJI = re.compile(
    rf"[\U0001f300-\U0001faff\u2600-\u27bf\ufe0f\u200d]{{1,12}}(?= +\**[A-Z]| *[{HAN}])"
    rf"|(?<=[^\d\s])[～~](?= +[A-Z]| *[{HAN}])"
)
_OPENERS = frozenset(
    """The A An He She It Its They We I You This That These There His Her Their In On At But
    However After When Today""".split()
)
_ABBREVIATIONS = """Lt Col Capt Sgt Maj Cmdr Fr Hon Pres Sr Ft Ave Blvd Rd Dept Univ approx etc al
    cf ca esp ft incl excl""".split()
_BEFORE_NUMBERS = frozenset("no nos vol fig pp p ch sec art eq est op".split())


@cache
def splitter() -> Any:
    """spaCy's English tokenizer and its sentencizer, which need no download."""
    from spacy.lang.en import English
    from spacy.util import compile_infix_regex

    nlp = English()
    # "5 g." ends a sentence more often than a small letter is an initial.
    rules = {k: v for k, v in nlp.tokenizer.rules.items() if not re.fullmatch(r"[a-uw-z]\.", k)}
    nlp.tokenizer.rules = rules | {f"{a}.": [{"ORTH": f"{a}."}] for a in _ABBREVIATIONS}
    chinese = rf"[。！？｡]|(?<=[{HAN}])[!?]|(?<=[{HAN}])\.(?=[{HAN}A-Z])|(?<=[。！？｡])[”’」』）]"
    nlp.tokenizer.infix_finditer = compile_infix_regex([chinese, *nlp.Defaults.infixes]).finditer
    nlp.tokenizer.url_match = None
    nlp.max_length = 10**8
    nlp.add_pipe("sentencizer", config={"punct_chars": [*_STOPS, "..."]})
    return nlp


@lru_cache(maxsize=1024)
def split(text: str, nlp: Any = None) -> list[Span]:
    """The spans of the sentences of one block of prose, by `nlp` if the user has a pipeline."""
    starts = [s.start_char for s in nlp(text).sents][1:] if nlp is not None else _starts(text)
    spans = (trim(text, a, b) for a, b in pairwise([0, *starts, len(text)]))
    return [(start, end) for start, end in spans if start < end]


def trim(text: str, start: int, end: int) -> Span:
    piece = text[start:end]
    start += len(piece) - len(piece.lstrip())
    return start, start + len(piece.strip())


def _starts(text: str) -> list[int]:
    masked = _VERBATIM.sub(lambda match: "0" * len(match[0]), text)
    # Citation marks after a stop stay with their sentence, as closing brackets do.
    masked = MARK.sub(lambda match: ")".rjust(len(match[0])), masked)
    masked = _EMOJI.sub(lambda match: "！" * len(match[0]), masked)
    masked = masked.encode(errors="replace").decode()
    if not _MAY_END.search(masked):
        return []
    # Outside a memory zone, spaCy keeps every word that it has ever seen.
    with process_lock(splitter), splitter().memory_zone():
        return sorted(set(_boundaries(splitter()(masked), masked)))


def _boundaries(doc: Any, text: str) -> Iterator[int]:
    """spaCy's own, mended around abbreviations, quotations and Markdown."""
    words = [token for token in doc if not token.is_space]
    start = 0
    for token in doc:
        start = token.idx if token.is_sent_start else start
        if start and not (token.is_space or token.is_punct):
            start = 0
            if not _goes_on(text[max(0, token.idx - 16) : token.idx], token.text):
                yield _with_opening_signs(text, token.idx)
    for before, token in pairwise(words):
        is_abbreviation = len(before) > 1 and before.text[-1] == "." and before.text[0].isalpha()
        if is_abbreviation and token.text in _OPENERS and before.text not in ("e.g.", "vs.", "v."):
            yield token.idx


def _goes_on(before: str, word: str) -> bool:
    last = re.search(r"([A-Za-z]+)\. ?$", before)
    if word[0].isdigit() and last:
        return last[1].lower() in _BEFORE_NUMBERS
    if before.endswith(".") and word.isascii():
        return not word.istitle()  # pandas.DataFrame
    is_quoted = re.search("[”」』）][，、]?$", before) and (before[-1] in "，、" or word[0] == "的")
    return bool(is_quoted) or (
        word[0].islower() and not re.search(r"[^.]\.\s+$|[。！？]\s*$", before)
    )


def _with_opening_signs(text: str, at: int) -> int:
    """The sentencizer leaves all punctuation with the sentence before."""
    signs = re.search(r"(?<=\s)[^\w\s)]+ ?$|[“「『（【《]+$", text[max(0, at - 8) : at])
    return at - len(signs[0]) if signs and not set(signs[0]) & set(_STOPS) else at
