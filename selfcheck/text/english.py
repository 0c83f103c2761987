"""The little English grammar that reading needs: subjects, clauses, pronouns and short answers."""

import re
from typing import NamedTuple

from selfcheck.text.words import STOP_WORDS, terms


class Phrases(NamedTuple):
    comma: str = ", "
    fact: str = "{} is {}"
    true: str = "{}: yes"
    false: str = "{}: no"
    unknown: str = "{} is unknown"
    empty: str = "there are no {}"
    about: str = "As for {}, {}"
    total: str = "There are {} in all."
    matching: str = "There are {} with {}."
    highest: str = "{} has the highest {}."
    lowest: str = "{} has the lowest {}."
    each: str = "Each of {} is {}."
    between: str = "Each of {} is between {}."
    sum: str = "Together, {} come to {}."
    difference: str = "The difference between {} is {}."
    mean: str = "The average of {} is {}."
    product: str = "With {}, it comes to {}."
    ratio: str = "The ratio of {} is {}."
    change: str = "The change between {} is {}."
    conjunction: str = " and "


PHRASES = Phrases()

_VERBS = """is are was were has have had does do did will would can could may might must should
    cannot became began built bought brought came chose drew drove fell felt flew fought found gave
    got grew held kept knew led left lost made meant met paid ran rose said sang saw sent sold spent
    spoke stood struck taught thought threw told took went won wore wrote
    accepts allows appears becomes boasts carries causes comes consists contains costs covers
    employs features gives helps holds improves includes lacks lies lives makes means offers opens
    operates owns produces provides reduces remains requires runs says sells serves shows stands
    supports takes uses weighs works"""
_VERB = (
    rf"(?:{'|'.join(_VERBS.split())}|[a-z]{{2,}}[a-df-z]ed(?<!hundred)|used|died|[a-z]+n['’]t)\b"
)
FINITE = re.compile(rf"\b{_VERB}")
_ADVERB = r"(?:also|later|then|now|first|still|never|[a-z]+ly)"
_OPENING = re.compile(
    r"(?:(?:In|On|At|During|After|Before|By|Since|From|As|With|Despite|While|Although|Under|For"
    r"|Located|Founded|Born|Known)\b[^,]{1,60}|\w+), "
)
_PRONOUN = re.compile(
    r"(He|She|It|They|His|Her|Its|Their|Th(?:at|is) one)\b(['’](?:s|re|ll)\b)?", re.IGNORECASE
)
_EMPTY_IT = re.compile(
    r"it(?:(?:['’]s| is| was| \w+ be| has been) (?:\w+ ){1,2}(?:to|that|whether|if)\b"
    r"| seems| appears| takes| depends| looks like)",
    re.IGNORECASE,
)
JOINT = re.compile(
    r"; (?:and |but |however, )?|, (?:and|but|while|whereas) "
    r"|(?<!,) (?:and|but) (?=(?:it|he|she|they) |the (?:\w+ ){1,2}(?:is|are|was|were|has) )"
    rf"|,? (?:and|but) (?=(?:{_ADVERB} )?{_VERB})"
)
# What follows these depends on what came before, so a cut would change the meaning.
_SCOPE = re.compile(
    r"\b(?:if|unless|when|whether|that|who|which|because|either|between|said|says)\b", re.I
)
_PARTICIPLE = re.compile(r"\b(?:is|are|was|were|been|has|have|had) (?=(?:\w+ly )?\w+e[dn]\b)")
_QUESTION_WORD = re.compile(r"\b(?:what|which|who|whom|where|when|how (?:many|much|\w+))\b", re.I)
_AUXILIARY = r"is|are|was|were|does|do|did|can|has|have|will"
_POLAR = re.compile(rf"({_AUXILIARY}) ((?:the |an? )\S+|\S+)((?: (?-i:[A-Z])\S*| and)*) (.+)", re.I)


def subject(sentence: str) -> str | None:
    """The noun phrase before the first verb, where that is short and plain."""
    start = opening.end() if (opening := _OPENING.match(sentence)) else 0
    if (verb := FINITE.search(sentence, start, start + 200)) is None:
        return None
    phrase = re.split(r"\s?[(,]", sentence[start : verb.start()])[0].rstrip()
    words = re.sub(rf"(?:\s+{_ADVERB})+$", "", phrase).split()
    if not 1 <= len(words) <= 7 or re.search(r"[:;\"“]|\b(?:who|which|that|if|when)\b", phrase):
        return None
    opens_well = words[0].lower() in ("the", "a", "an") and len(words) > 1
    is_plain = opens_well or words[0].lower() not in STOP_WORDS or _PRONOUN.match(phrase)
    return " ".join(words) if is_plain else None


def shared_subject(joint: re.Match[str], left: str, right: str, so_far: str | None) -> str | None:
    so_far = so_far or ("I" if re.match(r"I [a-z]+ed\b", left) else None)  # an agent's report
    if _SCOPE.search(left) or not FINITE.search(left) or len(right.split()) < 2:
        return None
    if not re.match(rf"(?:{_ADVERB} )?{_VERB}", right):
        lists = joint[0].startswith(", and") and ", " in left
        own = subject(right[0].upper() + right[1:])
        return "" if own and (not lists or _PRONOUN.fullmatch(own)) else None
    # "was born in Oslo and raised in Rome" shares more than its subject, and after a present
    # tense "-ed" is an adjective: "is clean and relaxed".
    shares_more = _PARTICIPLE.search(left) or re.search(
        r"(?:ed|,.*)$|\b(?:is|are|has|have|covers|offers|serves|includes)\b", left
    )
    return (
        None
        if shares_more and re.match(rf"(?:{_ADVERB} )?(?:\w+ed|lost|paid|made|sold|built)\b", right)
        else so_far
    )


def topic(question: str, answer: str) -> str | None:
    """The noun phrase after the question's first auxiliary, or else its last one with a name."""
    echoed = set(terms(answer))
    found = re.search(
        rf"(?i)(?:\b(?P<verb>{_AUXILIARY}|about)|['’]s) (?!(?:i|we|you|it|there)\b)([^?,]+)",
        question,
    )
    named = re.findall(
        r"(?:\b(?:the|your|my) |(?<=[a-z] ))[A-Z][\w-]+(?: [A-Z\d][\w-]*)*(?: [a-z]{3,}\b)?",
        question,
    )
    if not found and (not named or re.search(r"\bit\b", question)):  # "How warm is it in Rome?"
        return None
    words = (found[2] if found else named[-1]).split()
    if owner := next((n + 1 for n, word in enumerate(words) if word.endswith(("'s", "’s"))), 0):
        return " ".join(words[:owner])[:-2]
    capitals = [n for n, word in enumerate(words) if not word.islower()]
    has_article = words[0] in ("the", "a", "an", "your", "my")
    if capitals:  # "the Basic plan renew", "Omar Sy work"
        end = capitals[-1] + 1 + has_article
    else:
        end = next((n for n, w in enumerate(words) if n and w in STOP_WORDS), len(words))
    is_followed = found and (found["verb"] or "is").lower() not in ("about", "is", "are", "was")
    is_followed = is_followed or (found and not found.start())
    end = min(end, len(words) - bool(is_followed))
    while end > 1 and (words[end - 1] in STOP_WORDS or echoed & set(terms(words[end - 1]))):
        end -= 1
    phrase = re.sub("^my ", "your ", " ".join(words[:end]).rstrip("."))
    return phrase if terms(phrase) and end <= 8 else None


def resolve(sentence: str, named: list[str | None]) -> str:
    start = opening.end() if (opening := _OPENING.match(sentence)) else 0
    if (pronoun := _PRONOUN.match(sentence, start)) is None:
        named[1] = phrase = subject(sentence)
        if phrase and not phrase.lower().startswith("the "):
            words = phrase.split()
            if not words[0][0].isupper() or words[-1][0].islower():
                named[1] = None  # "Street parking is free. It also has a bar."
            elif phrase not in (named[0] or ""):
                named[0] = phrase
        return sentence
    word = pronoun[1].lower()
    referent = named[word not in ("he", "she", "his", "her")]
    if referent is None or _EMPTY_IT.match(sentence, start):
        return sentence
    if word in ("they", "their") and not referent.endswith("s"):
        return sentence
    verbs = {"s": " is", "re": " are", "ll": " will"}
    tail = "'s" if word in ("his", "her", "its", "their") else verbs.get((pronoun[2] or "")[1:], "")
    referent = referent if start else referent[0].upper() + referent[1:]
    return sentence[:start] + referent + tail + sentence[pronoun.end() :]


def answer(text: str, question: str, alone: bool) -> str | None:
    words, short, asked = text.split(), text.rstrip(".。! "), question.rstrip("?？。. ")
    if short.lower() in ("yes", "no"):
        if parts := _POLAR.fullmatch(asked):
            verb = parts[1].lower() + " not" * (short.lower() == "no")
            return f"{parts[2][0].upper()}{parts[2][1:]}{parts[3]} {verb} {parts[4]}."
    # With a full stop, a few words in lower case are a sentence whose verb is not on our list.
    elif (
        not alone
        or len(words) > 8
        or FINITE.search(text)
        or _PRONOUN.match(text)
        or (text.endswith(".") and len(words) > 2 and words[1].islower() and words[1].endswith("s"))
    ):
        return None
    elif asking := list(_QUESTION_WORD.finditer(asked)):
        # Past a question's opening, an earlier "who" or "which" only starts a relative clause.
        found = asking[0] if asked[: asking[0].start()].count(" ") <= 1 else asking[-1]
        after = re.sub(r"[,:] [^,]+,? or [^,]+$", "", asked[found.end() :])
        if found.start() or FINITE.search(after):
            short = (
                short.lower() if words[0].lower() in STOP_WORDS and short[1:].islower() else short
            )
            return _fill(asked[: found.start()], found[0].lower(), after, short)
    return f"{asked}? {short}." if question.endswith(("?", "？")) else f"{short}."


def _fill(before: str, word: str, after: str, short: str) -> str:
    verb = FINITE.search(after)
    if verb is None or (word in ("what", "which") and before):
        return f"{before}{short}{after[verb.start() - 1 :] if verb else ''}."
    noun, rest = after[: verb.start()].strip(), after[verb.end() :].strip()
    inverted = verb[0] in ("did", "does", "do")
    if inverted or (
        verb[0] in ("is", "was", "are", "were") and word not in ("who", "which", "what")
    ):
        is_placed = word in ("when", "where") and not re.match(r"(?i)(in|on|at) ", short)
        copula = "" if inverted or rest.endswith(("ed", "born", "built")) else f" {verb[0]}"
        return f"{before}{rest[:1].upper()}{rest[1:]}{copula}{' in' * is_placed} {short}."
    if noun in ("year", "city", "country", "date", "state") and rest.endswith(
        ("ed", "born", " in")
    ):
        return f"{before}{rest.removesuffix(' in')} in {short}."
    counted = f" {noun}" if word == "how many" and noun not in short else ""
    return f"{before}{short}{counted} {verb[0]} {rest}."
