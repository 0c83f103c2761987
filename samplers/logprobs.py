"""Where in a reply's text each token lies."""

from collections.abc import Sequence

Logprobs = list[tuple[int, int, float]]

# OpenAI's mark for "very unlikely". It also stands in for minus infinity, which JSON lacks.
_LEAST = -9999.0


def located(text: str, tokens: Sequence[tuple[bytes, float | None]]) -> Logprobs | None:
    """Tokens, as UTF-8 and a log-probability, with their offsets. None if they spell another text.

    The tokens may run past the text at either end, as when a server has moved the reasoning to a
    field of its own. One that holds part of a character, or no bytes yet, covers that character.
    """
    core = text.rstrip("\ufffd").strip()  # a cap can fall inside the last character
    sizes = [len(character.encode(errors="replace")) for character in core]
    owners = [n for n, size in enumerate(sizes, text.index(core)) for _ in range(size)]
    found = b"".join(piece for piece, _ in tokens).rfind(core.encode(errors="replace"))
    if found < 0:
        return None
    spans, at = [], -found
    for piece, logprob in tokens:
        if covered := owners[max(at, 0) : max(at + (len(piece) or 1), 0)]:
            bounded = min(logprob, 0.0) if logprob is not None and logprob > _LEAST else _LEAST
            spans.append((covered[0], covered[-1] + 1, bounded))
        at += len(piece)
    return spans or None


def from_offset(logprobs: Logprobs | None, offset: int) -> Logprobs | None:
    """The same for `text[offset:]`."""
    kept = [(max(a - offset, 0), b - offset, p) for a, b, p in logprobs or () if b > offset]
    return kept or None
