"""The parts of a sentence: its clauses as self-contained statements, and its phrases.

A cut is made only where both sides are plainly clauses. A sentence that stays whole is still
checked, so a missed cut costs precision and hides nothing.
"""

import re
from itertools import pairwise
from typing import NamedTuple

from selfcheck.text.citations import Citations
from selfcheck.text.language import detect
from selfcheck.text.sentences import Span, trim

_OPEN, _CLOSE = "(（“「[", ")）”」]"
_PAUSE = re.compile(r"[,;:](?:\s|$)|[，；：、]|\s(?=(?:and|but|while|whereas|although|though) )")


class Clause(NamedTuple):
    start: int
    end: int
    text: str
    """Without its conjunction, and with the subject that it shares."""


def split(sentence: str) -> list[Clause]:
    """Together the clauses span the sentence."""
    language, found = detect(sentence), list[Clause]()
    start = body = 0
    carried = ""

    def close(end: int) -> None:
        text = language.space.join(filter(None, (carried, sentence[body:end].rstrip(",;，；"))))
        found.append(
            Clause(*trim(sentence, start, end), text[:1].upper() + text[1:] if start else text)
        )

    for joint in language.joint.finditer(sentence) if len(sentence) <= 1000 else ():
        left, right = sentence[body : joint.start()], sentence[joint.end() :]
        unclosed = (
            sum(map(left.count, _OPEN)) != sum(map(left.count, _CLOSE)) or left.count('"') % 2
        )
        if unclosed or not left.strip():
            continue
        left = Citations().bare(left)
        shared = language.shared_subject(joint, left, right, carried or language.subject(left))
        if shared is not None:
            close(cut := joint.start() + (joint[0][0] in ",;，；"))
            start, body, carried = cut, joint.end(), shared
    close(len(sentence))
    return found


def phrases(sentence: str) -> list[Span]:
    """The stretches between commas and conjunctions."""
    edges = [0, *(pause.end() for pause in _PAUSE.finditer(sentence)), len(sentence)]
    return list(pairwise(edges))
