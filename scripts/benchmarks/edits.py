"""Making a true sentence false by changing one thing. The edits are made by rule."""

import random
import re
from collections.abc import Callable

from selfcheck.text.words import names

_NAMES = "Hartley Okafor Lindqvist Moreno Tanaka Brennan Kowalski Dubois".split()
_PAIRS = """more/less higher/lower before/after increase/decrease first/last large/small high/low
    won/lost many/few always/never most/least""".split()
_OPPOSITES = dict(pair.split("/")[::step] for pair in _PAIRS for step in (1, -1))


def number(sentence: str) -> str | None:
    found = re.search(r"(?<![\w,.])\d+\b", sentence)
    step = random.Random(sentence).choice((1, 2, 3, 7))
    return found and f"{sentence[: found.start()]}{int(found[0]) + step}{sentence[found.end() :]}"


def name(sentence: str) -> str | None:
    chance = random.Random(sentence)
    found = names(sentence)
    return (
        sentence.replace(chance.choice(found).split()[-1], chance.choice(_NAMES), 1)
        if found
        else None
    )


def negation(sentence: str) -> str | None:
    changed = re.sub(
        r"\b(is|are|was|were|can|will)( not)? ",
        lambda m: f"{m[1]} " if m[2] else f"{m[1]} not ",
        sentence,
        count=1,
    )
    return changed if changed != sentence else None


def opposite(sentence: str) -> str | None:
    changed = re.sub(
        rf"\b(?:{'|'.join(_OPPOSITES)})\b", lambda m: _OPPOSITES[m[0]], sentence, count=1
    )
    return changed if changed != sentence else None


KINDS: dict[str, Callable[[str], str | None]] = {
    "number": number,
    "name": name,
    "negation": negation,
    "opposite word": opposite,
}
