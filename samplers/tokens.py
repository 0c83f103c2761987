"""Counting tokens without the model's tokenizer."""

import math
import re
from collections.abc import Iterable

from selfcheck.core.case import Message, text_of

# Tokenizers cut at least at spaces and numbers, and CJK tokens average under three characters.
_CJK = r"\u3040-\ud7af"
_PIECE = re.compile(rf"[{_CJK}]{{1,3}}|\d{{1,3}}|[^\W\d_][^\s\d{_CJK}]*")


def about(text: str) -> int:
    """Four bytes a token, which suits both English and Chinese."""
    return math.ceil(len(text.encode(errors="replace")) / 4)


def in_prompt(messages: Iterable[Message]) -> int:
    return sum(about(text_of(message)) for message in messages)


def was_cut(messages: list[Message], read: int) -> bool:
    """Whether a server that says it read `read` tokens cannot have read all of the prompt."""
    if read < 256:  # no context is so small, and some proxies report a made-up count
        return False
    return read < 0.95 * sum(len(_PIECE.findall(text_of(message))) for message in messages)
