"""Other answers to the same prompt, by the model and by its peers."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import zip_longest

from selfcheck.claims.context import final_answer, short_answer
from selfcheck.claims.kinds import kind_of
from selfcheck.core.case import Case, Document, question
from selfcheck.core.result import Origin
from selfcheck.evidence.corpus import Corpus
from selfcheck.evidence.passages import Passage, passages


def of_samples(case: Case, peers: Sequence[str] = ()) -> Corpus:
    """Empty samples and refusals are left out. The rest keep their indexes.

    `peers` names the model of each peer sample, as far as that is known.
    """
    asked, theirs = question(case), case.peer_samples or []
    named = zip_longest(theirs, peers[: len(theirs)])
    read = [
        (text, answer(text, "sample", n, None, asked)) for n, text in enumerate(case.samples or ())
    ]
    read += [(text, answer(text, "peer", n, name, asked)) for n, (text, name) in enumerate(named)]
    usable = [(text, found) for text, found in read if not _declines(found)]
    items = [passage for _, found in usable for passage in found]
    return Corpus(items, {found[0].key: Document(text) for text, found in usable})


@lru_cache(maxsize=128)
def answer(text: str, kind: Origin, index: int, name: str | None, asked: str) -> list[Passage]:
    """An answer's passages, with a short or final answer set in its question."""
    found = passages(text, kind, index, name)
    if found and (final := final_answer(found[-1].reading, asked)):
        return [*found[:-1], replace(found[-1], reading=final)]
    first = found[0].reading if asked and found else ""
    short = first and short_answer(first, asked, alone=len(found) == 1)
    if short and kind_of(first) != "refusal":
        return [replace(found[0], reading=short), *found[1:]]
    return found


def _declines(found: Sequence[Passage]) -> bool:
    return all(kind_of(p.reading) in ("refusal", "absence", "courtesy", "question") for p in found)
