"""Overlapping windows over text that is too long for a model to read at once."""

from selfcheck.text.clauses import phrases
from selfcheck.text.language import detect
from selfcheck.text.sentences import Span, trim


def windows(text: str, size: int = 480) -> list[Span]:
    """Spans of at most `size` characters (fewer in a denser language) that cover `text`.

    Each shares a third or more with the next, so any short statement stands whole in one.
    """
    size //= detect(text[:2000]).density if len(text) * 3 > size else 1
    spans, start = [], 0
    while len(text) - start > size:
        end = _break(text, start + size * 5 // 6, start + size)
        spans.append(trim(text, start, end))
        start = _break(text, start + size // 3, start + size // 2)
    return [span for span in (*spans, trim(text, start, len(text))) if span[0] < span[1]]


def _break(text: str, earliest: int, latest: int) -> int:
    piece = text[earliest:latest]
    return earliest + (phrases(piece)[-1][0] or piece.rfind(" ") + 1 or len(piece))
