"""Overlapping windows over text that is too long for a model to read at once."""

import re

from selfcheck.text.language import has_han
from selfcheck.text.sentences import Span, trim

_PAUSE = re.compile(r"[,;:]\s|[，；：、]")
_SPACE = re.compile(r"\s")


def windows(text: str, size: int = 480) -> list[Span]:
    """Spans of at most `size` characters (a third of that in Chinese) that cover `text`.

    Each shares a third or more with the next, so any short statement stands whole in one.
    """
    size = size // 3 if has_han(text) else size
    spans, start = [], 0
    while len(text) - start > size:
        end = _break(text, start + size * 5 // 6, start + size)
        spans.append(trim(text, start, end))
        start = _break(text, start + size // 3, start + size // 2)
    return [span for span in (*spans, trim(text, start, len(text))) if span[0] < span[1]]


def _break(text: str, earliest: int, latest: int) -> int:
    found = list(_PAUSE.finditer(text, earliest, latest) or ()) or list(
        _SPACE.finditer(text, earliest, latest)
    )
    return found[-1].end() if found else latest
