"""Names, their roles, and the true-or-false fields of JSON data, looked up without a model."""

import re
from collections import Counter
from collections.abc import Iterator

from selfcheck.scorers.base import Probe
from selfcheck.scorers.corpus import Corpus
from selfcheck.text.grammar import FINITE
from selfcheck.text.language import detect, has_han
from selfcheck.text.passages import Passage
from selfcheck.text.words import NEGATION, names, terms

# A negation reaches no further than these.
_CONTRAST = re.compile(
    r"\b(?:but|while|although|though|however|whereas|yet)\b|[;；，]|但"
    r"|(?:,| and) (?=(?:it|its|they|there|the|a|offers|has|provides)\b|(?:\S+ ){1,4}does\b)"
)
_NEW_SUBJECT = re.compile(r"(?:,| and) (?=(?:\w+ ){1,2}(?:is|are)\b)")
_HEDGED = re.compile(
    r"information|unknown|unclear|specif|mention|listed|\bdata\b|未知", re.IGNORECASE
)
_DENIED_AFTER = re.compile(
    r"\b(?:is|are)(?: not|n['’]t| unavailable)\b|^\W*:\W*(?:no|not|none|false)\b", re.I
)

_PARTY = r"[A-Z][\w&'-]*(?: [A-Z][\w&'-]*){0,3}"
_ROLES = re.compile(rf"({_PARTY}) ((?:[a-z]+ ){{0,3}}[a-z]+) ({_PARTY})")
_MUTUAL = re.compile(
    r"\b(?:and|or|with|met|meets|married|divorced|borders?|near|played|faced|vs)\b|(?:is|was|are|were)$"
)
_ZH_ROLES = re.compile(
    r"(\w{2,10}?)(?:[于於在][\d年月日]+)?"
    r"((?:收[购購]|并购|起[诉訴]|击败|擊敗|打败|战胜|投[资資]|取代|超[过過])了?)(\w{2,10})。?$"
)


def absent_names(probe: Probe, question: str) -> list[tuple[str, float]]:
    """Each name that the evidence and the question lack, with the share of it that they lack."""
    corpus = probe.corpus
    if corpus.languages - {detect(probe.statement)}:
        return []  # it may be there in translation
    asked, found = set(terms(question)), []
    for name in names(probe.statement):
        parts = [term for term in terms(name) if len(term) > 1]
        lacking = [t for t in parts if t not in asked and not _holds(corpus, t)]
        joined = terms(re.sub("[ -]", "", name))  # "Wi-Fi" and "WiFi"
        is_alias = f"({name})" in probe.statement or any(t in corpus.postings for t in joined)
        if lacking and not is_alias and not _is_abbreviated(name, corpus):
            found.append((name, len(lacking) / len(parts)))
    return found


def _holds(corpus: Corpus, term: str) -> bool:
    # "Canadian" is borne by "Canada".
    derived = len(term) > 5 and term.endswith(("an", "es", "ish", "ic", "i"))
    return term in corpus.postings or (derived and term[:4] in corpus.prefixes)


def _is_abbreviated(name: str, corpus: Corpus) -> bool:
    if name.isupper():
        return name in corpus.initials
    initials = "".join(word[0] for word in name.split())
    if len(initials) > 1:
        return any(acronym.startswith(initials) for acronym in corpus.acronyms)
    return any(name[0] + letter.upper() in corpus.acronyms for letter in name[1] + name[-1])


def switches(probe: Probe) -> Iterator[tuple[Passage, bool]]:
    """Each true, false or null field that the statement speaks of, and whether it affirms it."""
    fields = probe.corpus.switches
    if not fields or _HEDGED.search(probe.statement):
        return
    # A word that opens several keys only says what the record is about.
    openers = Counter(label.split()[0] for label in fields if " " in label)
    near = {passage for excerpt in probe.excerpts for passage in excerpt.passages}
    for label, passages in fields.items():
        words = label.split()
        words = words[1:] if len(words) > 1 and openers[words[0]] > 1 else words
        holders = passages if len(passages) == 1 else [p for p in passages if p in near]
        if len(holders) != 1 or not terms(" ".join(words)):
            continue
        for clause in _clauses(probe.statement):
            if found := _mention(words, clause):
                denied = NEGATION.search(clause, 0, found.start()) or _DENIED_AFTER.search(
                    clause[found.end() :]
                )
                yield holders[0], not denied
                break


def _clauses(statement: str) -> Iterator[str]:
    for part in _CONTRAST.split(statement):
        start = 0
        for joint in _NEW_SUBJECT.finditer(part):
            # With no verb before it, this is one subject: "Tea and coffee are not served."
            if FINITE.search(part, start, joint.start()):
                yield part[start : joint.start()]
                start = joint.end()
        yield part[start:]


def _mention(words: list[str], clause: str) -> re.Match[str] | None:
    if has_han(words[0]):
        return re.search(re.escape("".join(words)), clause)
    # Either side may join, hyphenate or inflect the words: "take out", "takeout", "Wi-Fi".
    spelled = ("-?".join(map(re.escape, word.removesuffix("s") or word)) for word in words)
    found = re.search(r"\b" + "s?[ -]?".join(spelled) + r"s?\b(?! of\b)", clause, re.IGNORECASE)
    in_name = (
        found and found.start() and found[0].istitle() and words[0].islower() and len(words) == 1
    )
    return None if in_name else found


def swaps_roles(statement: str, source: str) -> bool:
    """Whether it is "A bought B" against "B bought A", which NLI models often take for the same."""
    if has_han(statement):
        found = _ZH_ROLES.match(statement)
        # The source may call the other party "the company", so the subject's place decides.
        return bool(found and found[2] + found[1] in source and found[2] + found[3] not in source)
    found = _ROLES.match(statement)
    if not found or _MUTUAL.search(found[2]):
        return False
    first, verb, second = (re.escape(part.removeprefix("The ")) for part in found.groups())
    return bool(re.search(rf"\b{second} {verb} (?:the )?{first}\b", source, re.IGNORECASE)) and (
        found[0].casefold() not in source.casefold()
    )
