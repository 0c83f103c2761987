"""Telling English from Chinese from anything else."""

import re
from typing import Literal

Language = Literal["en", "zh", "other"]

HAN = "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0002fa1f"
_HAN = re.compile(f"[{HAN}]")
_KANA_OR_HANGUL = re.compile("[\u3041-\u30fa\uac00-\ud7af]")
_WORD = re.compile(rf"[^\W\d_{HAN}]+")
_NON_LATIN = re.compile("[\u0370-\u1dff]")
_ENGLISH = frozenset(
    "the a an of and is are was were to in it that for with on by at from has have he she".split()
)
# Frequent words of other languages in Latin letters that English does not share.
_FOREIGN = frozenset(
    """le la les est une et du des dans avec pour il elle été el los las es una y en que del por
    fue está der das und ist ein eine nicht mit von wurde im sie è di che della nel é não uma com
    os em foi het een van zijn och är att yang dan adalah jest się na ve bir là của de un""".split()
)


def has_han(text: str) -> bool:
    return _HAN.search(text) is not None


def detect(text: str) -> Language:
    """The language of `text`. A foreign name in an English text leaves it English."""
    han, words = len(_HAN.findall(text)), _WORD.findall(text)
    if len(_KANA_OR_HANGUL.findall(text)) > max(han, len(words)) / 5:
        return "other"
    if han > len(words) / 2:
        return "zh"
    if sum(_NON_LATIN.search(word) is not None for word in words) > len(words) / 3:
        return "other"
    foreign = sum(word in _FOREIGN for word in words)
    english = sum(word.lower() in _ENGLISH for word in words)
    return "other" if foreign > english and foreign >= max(1, len(words) / 10) else "en"
