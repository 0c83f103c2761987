"""The little grammar that rules need: finite verbs, subjects and pronouns."""

import re

from selfcheck.text.language import has_han
from selfcheck.text.words import STOP_WORDS

_VERBS = """is are was were has have had does do did will would can could may might must should
    cannot became began built bought brought came chose drew drove fell felt flew fought found gave
    got grew held kept knew led left lost made meant met paid ran rose said sang saw sent sold spent
    spoke stood struck taught thought threw told took went won wore wrote
    accepts allows appears becomes boasts carries causes comes consists contains costs covers
    employs features gives helps holds improves includes lacks lies lives makes means offers opens
    operates owns produces provides reduces remains requires runs says sells serves shows stands
    supports takes uses weighs works"""
VERB = rf"(?:{'|'.join(_VERBS.split())}|[a-z]{{2,}}[a-df-z]ed(?<!hundred)|used|died|[a-z]+n['’]t)\b"
FINITE = re.compile(rf"\b{VERB}")
_ADVERB = re.compile(r"(?:\s+(?:also|later|then|now|first|still|never|[a-z]+ly))+$")
_OPENING = re.compile(
    r"(?:(?:In|On|At|During|After|Before|By|Since|From|As|With|Despite|While|Although|Under|For"
    r"|Located|Founded|Born)\b[^,]{1,60}|\w+ly|However|Today|Overall), "
)
_PRONOUN = re.compile(r"(He|She|It|They|His|Her|Its|Their)\b(?!['’])", re.IGNORECASE)
_EMPTY_IT = re.compile(
    r"it (?:(?:is|was|can be|may be|would be|should be|has been) (?:\w+"
    r" ){1,2}(?:to|that|whether|if)\b"
    r"|seems|appears|takes|depends)",
    re.IGNORECASE,
)
_ZH_SUBJECT = re.compile(
    r"([^，。：；、"
    r"“”]{2,12}?)(?:（|\(|是|为|為|在|于|於|位于|位於|出生|成立|拥有|擁有|有|已|将|將|可以|支持|提供|采用)"
)
_ZH_PRONOUN = re.compile("[他她它][们們]?")


def subject(sentence: str) -> str | None:
    """The noun phrase before the first verb, where that is short and plain."""
    if found := _ZH_SUBJECT.match(sentence):
        return found[1] if not found[1].isascii() else None
    start = opening.end() if (opening := _OPENING.match(sentence)) else 0
    if (verb := FINITE.search(sentence, start, start + 200)) is None:
        return None
    phrase = _ADVERB.sub("", re.split(r"\s?[(,]", sentence[start : verb.start()])[0].rstrip())
    words = phrase.split()
    if not 1 <= len(words) <= 7 or re.search(r"[:;\"“]|\b(?:who|which|that|if|when)\b", phrase):
        return None
    opens_well = words[0].lower() in ("the", "a", "an") and len(words) > 1
    return (
        phrase
        if opens_well or words[0].lower() not in STOP_WORDS or _PRONOUN.match(phrase)
        else None
    )


class Referents:
    """Reads sentences in order, and puts the subject back where one opens with a pronoun."""

    def __init__(self) -> None:
        self._latest: str | None = None
        self._person: str | None = None

    def resolve(self, sentence: str) -> str:
        if pronoun := _ZH_PRONOUN.match(sentence):
            return (self._latest or pronoun[0]) + sentence[pronoun.end() :]
        start = opening.end() if (opening := _OPENING.match(sentence)) else 0
        if (pronoun := _PRONOUN.match(sentence, start)) is None:
            self._note(subject(sentence))
            return sentence
        word = pronoun[1].lower()
        referent = self._person if word in ("he", "she", "his", "her") else self._latest
        if referent is None or _EMPTY_IT.match(sentence, start):
            return sentence
        if word in ("they", "their") and not referent.endswith("s"):
            return sentence
        owner = "'s" if word in ("his", "her", "its", "their") else ""
        return sentence[:start] + referent + owner + sentence[pronoun.end() :]

    def _note(self, phrase: str | None) -> None:
        self._latest = phrase
        if phrase is None or has_han(phrase) or phrase.lower().startswith("the "):
            return
        words = phrase.split()
        is_name = words[0][0].isupper() and not words[-1][0].islower()
        if not is_name:  # "Street parking is free. It also has a bar."
            self._latest = None
        if is_name and phrase not in (self._person or ""):
            self._person = phrase
