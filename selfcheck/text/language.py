"""Telling English from Chinese from anything else, and all that differs between them.

A new language is one file like `english.py`, and one entry here.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from selfcheck.text import chinese, english
from selfcheck.text.words import HAN, STOP_WORDS


@dataclass(frozen=True)
class Language:
    code: str
    space: str
    density: int
    """How many characters of English one of its own is worth."""
    phrases: english.Phrases
    """How data and arithmetic are put into words."""
    joint: re.Pattern[str]
    """Where a sentence may be cut into clauses."""
    shared_subject: Callable[[re.Match[str], str, str, str | None], str | None]
    """For a cut, its two sides and the subject so far: what the right side lacks. None: no cut."""
    subject: Callable[[str], str | None]
    topic: Callable[[str, str], str | None]
    """What a question asks about, given the answer's first sentence."""
    resolve: Callable[[str, list[str | None]], str]
    """A sentence with its opening pronoun replaced. The list keeps who and what was last named."""
    answer: Callable[[str, str, bool], str | None]
    """A short answer set in its question, if it is short. The flag says that it stands alone."""


ENGLISH = Language(
    "en", " ", 1, english.PHRASES, english.JOINT, english.shared_subject, english.subject,
    english.topic, english.resolve, english.answer,
)  # fmt: skip
CHINESE = Language(
    "zh", "", 3, chinese.PHRASES, chinese.JOINT, chinese.shared_subject, chinese.subject,
    chinese.topic, chinese.resolve, chinese.answer,
)  # fmt: skip
OTHER = replace(ENGLISH, code="other")

_HAN = re.compile(f"[{HAN}]")
_KANA_OR_HANGUL = re.compile("[\u3041-\u30fa\uac00-\ud7af]")
_WORD = re.compile(rf"[^\W\d_{HAN}]+")
_NON_LATIN = re.compile("[\u0370-\u1dff]")
# Titles, and the small words of names: "van der Maaten et al."
_NAMED = re.compile(r'"[^"]{1,200}"|“[^”]{1,200}”|\b(?:[a-z]{2,3} ){2}(?=[A-Z])|\bet al\b')
# Frequent words of other languages in Latin letters that English does not share.
_FOREIGN = frozenset(
    """le la les est une et du des dans avec pour il elle été el los las es una y en que del por
    fue está der das und ist ein eine nicht mit von wurde im sie è di che della nel é não uma com
    os em foi het een van zijn och är att yang dan adalah jest się na ve bir là của de un""".split()
)


def detect(text: str) -> Language:
    """The language of `text`. Foreign names and titles in an English text leave it English."""
    han, words = len(_HAN.findall(text)), _WORD.findall(text)
    if len(_KANA_OR_HANGUL.findall(text)) > max(han, len(words)) / 5:
        return OTHER
    if han > len(words) / 2:
        return CHINESE
    if sum(_NON_LATIN.search(word) is not None for word in words) > len(words) / 3:
        return OTHER
    words = _WORD.findall(_NAMED.sub("", text))
    # One such word proves little, and before a capital it may be part of a name: "de Gaulle".
    foreign = sum(
        0.5 if following[:1].isupper() else 1
        for word, following in zip(words, [*words[1:], ""], strict=False)
        if word in _FOREIGN
    )
    own = sum(word.lower() in STOP_WORDS for word in words if len(word) > 1)
    return OTHER if foreign > max(1, own) and foreign >= len(words) / 8 else ENGLISH
