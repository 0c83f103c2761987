"""Counting tokens without the model's tokenizer."""

import math
import re
from collections.abc import Iterable

from selfcheck.core.case import Message, text_of

# Tokenizers cut at least at these borders, and their CJK tokens average under three characters.
_PIECE = re.compile(r"[\u3040-\ud7af]{1,3}|\d{1,3}|[^\W\d_\u3040-\ud7af]+|[^\w\s]{2,}")


def about(text: str) -> int:
    """Four bytes a token, which suits both English and Chinese."""
    return math.ceil(len(text.encode(errors="replace")) / 4)


def in_prompt(messages: Iterable[Message]) -> int:
    return sum(about(text_of(message)) for message in messages)


def was_cut(messages: list[Message], read: int) -> bool:
    """Whether a server that says it read `read` tokens cannot have read all of the prompt."""
    if read < 256:  # no context is so small, and some proxies report a made-up count
        return False
    full = read >= 2047 and 1 in (read.bit_count(), (read + 1).bit_count())
    if full and in_prompt(messages) > read:
        return True
    return read < 0.95 * sum(len(_PIECE.findall(text_of(message))) for message in messages)
