"""Names, their order, and the true-or-false fields of data, looked up without a model."""

import re
from collections import Counter
from collections.abc import Iterator

from selfcheck.evidence.corpus import Corpus
from selfcheck.evidence.probe import Probe
from selfcheck.scorers.base import Remark
from selfcheck.text.citations import SOURCE_NUMBER
from selfcheck.text.clauses import phrases
from selfcheck.text.english import FINITE
from selfcheck.text.words import NEGATION, names, terms, tokens

_DENIED_AFTER = re.compile(
    r"\b(?:is|are)(?: not|n['’]t| unavailable)\b|^\W*:\W*(?:no|not|none|false)\b", re.I
)


def absent_names(probe: Probe, question: str) -> Iterator[tuple[float, Remark]]:
    """Each name that the evidence and the question lack, with the share of it that they lack."""
    corpus, asked = probe.corpus, set(terms(question))
    for name in (
        names(SOURCE_NUMBER.sub("it", probe.statement))
        if len(corpus.languages) == 1 and not probe.is_translated
        else ()
    ):
        parts = [term for term in terms(name) if len(term) > 1]
        lacking = [t for t in parts if t not in asked and not _holds(corpus, t)]
        joined = terms(re.sub("[ -]", "", name))  # "Wi-Fi" and "WiFi"
        is_alias = f"({name})" in probe.statement or any(t in corpus.postings for t in joined)
        if lacking and not is_alias and not _is_abbreviated(name, corpus):
            at = max(0, probe.statement.find(name))
            remark = Remark(
                "neutral", f"“{name}” is not in the sources", (), "entity", [(at, at + len(name))]
            )
            yield len(lacking) / len(parts), remark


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


def swapped(probe: Probe) -> Remark | None:
    """Two parties on either side of the same words, in the other order than the source's."""
    mine, passage = tokens(probe.statement), probe.excerpts[0].passages[0]
    if passage.fields:  # their order means nothing
        return None
    theirs = tokens(passage.reading)
    places = {word: n for n, word in enumerate(theirs)}
    # Runs of the statement that the source has too, each with its place there.
    runs: list[list[int]] = []
    for n, word in enumerate(mine):
        if runs and runs[-1][1] == n and theirs[runs[-1][3] : runs[-1][3] + 1] == [word]:
            runs[-1][1], runs[-1][3] = n + 1, runs[-1][3] + 1
        elif word in places and theirs.count(word) == 1:
            runs.append([n, n + 1, places[word], places[word] + 1])
    for left, pivot, right in zip(runs, runs[1:], runs[2:], strict=False):
        between = mine[pivot[0] : pivot[1]]
        is_mutual = {"and", "or", "with", "is", "are", "was", "和", "与", "是"} & set(between)
        is_tight = (
            pivot[0] - left[1] + right[0] - pivot[1] + pivot[2] - right[3] + left[2] - pivot[3] <= 1
        )
        if right[2] < pivot[2] < left[2] and is_tight and not is_mutual:
            why = "the source has the two roles the other way round"
            return Remark("contradicts", why, [(passage, "contradicts")], "relation")
    return None


def switches(probe: Probe) -> Iterator[Remark]:
    """What the data holds for each true, false or null field that the statement speaks of."""
    near = probe.excerpts[-1].passages
    fields = [
        (f, p) for p in near for f in p.fields if f.value is None or isinstance(f.value, bool)
    ]
    # A word that opens several keys only says what the record is about.
    openers = Counter(label.split()[0] for label in {f.label for f, _ in fields} if " " in label)
    seen = set()
    for field, passage in fields:
        words = field.label.split()
        words = words[1:] if len(words) > 1 and openers[words[0]] > 1 else words
        if (
            field.label in seen
            or not terms(" ".join(words))
            or not (found := _mention(words, probe.statement))
        ):
            continue
        seen.add(field.label)
        said = f"the data says: {field}"
        if field.value is None:
            yield Remark("neutral", said, [(passage, "neutral")], "fabrication", [found.span()])
        elif field.value is _is_denied(probe.statement, found):
            yield Remark("contradicts", said, [(passage, "contradicts")], "logic", [found.span()])
        else:
            yield Remark("supports", said, [(passage, "supports")])


def _is_denied(statement: str, mention: re.Match[str]) -> bool:
    """A negation reaches over a list, but not past a contrast or into another clause."""
    spans = phrases(statement)
    at = first = last = next(n for n, (_, end) in enumerate(spans) if mention.start() < end)

    def is_clause(n: int) -> bool:
        return bool(
            FINITE.search(statement, *spans[n])
            or re.match("but|while|wh|though|alth|但", statement[spans[n][0] :])
        )

    while first and not is_clause(first) and statement[spans[first][0] - 1] not in "，；":
        first -= 1
    while last + 1 < len(spans) and not FINITE.search(statement, spans[first][0], spans[last][1]):
        last += 1
    after = statement[mention.end() : spans[max(at, last)][1]]
    return bool(
        NEGATION.search(statement, spans[first][0], mention.start()) or _DENIED_AFTER.search(after)
    )


def _mention(words: list[str], statement: str) -> re.Match[str] | None:
    if not words[0].isascii():
        return re.search(re.escape("".join(words)), statement)
    # Either side may join, hyphenate or inflect the words: "take out", "takeout", "Wi-Fi".
    spelled = ("-?".join(map(re.escape, word.removesuffix("s") or word)) for word in words)
    found = re.search(r"\b" + "s?[ -]?".join(spelled) + r"s?\b(?! of\b)", statement, re.IGNORECASE)
    in_name = (
        found and found.start() and found[0].istitle() and words[0].islower() and len(words) == 1
    )
    return None if in_name else found
