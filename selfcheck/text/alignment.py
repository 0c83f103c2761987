"""Carrying spans from one wording of a sentence to another."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher

from selfcheck.text.sentences import Span
from selfcheck.text.words import HAN

_WORD = re.compile(rf"[$€£¥]?\d+(?:[.,:]\d+)*%?|[{HAN}]|[^\W\d{HAN}]+(?:['’][a-z]+)?")


def aligned(spans: Iterable[Span], source: str, target: str) -> list[Span]:
    """The runs of whole words of `target` that match the words of `source` that `spans` touch."""
    spans, theirs, mine = list(spans), list(_WORD.finditer(source)), list(_WORD.finditer(target))
    one, other = ([word[0].lower() for word in words] for words in (theirs, mine))
    matcher = SequenceMatcher(None, one, other, autojunk=False)
    found: list[Span] = []
    last = -3
    for a, b, size in matcher.get_matching_blocks():
        for n, word in enumerate(theirs[a : a + size], b):
            if any(start < word.end() and word.start() < end for start, end in spans):
                # One word between two at fault goes with them.
                found.append((found.pop()[0] if n - last <= 2 else mine[n].start(), mine[n].end()))
                last = n
    return found
