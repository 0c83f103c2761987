"""The values of the evidence that are a claimed one, or that stand where it would."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from selfcheck.evidence.passages import Passage
from selfcheck.evidence.probe import Probe
from selfcheck.text.clauses import phrases
from selfcheck.text.words import terms
from selfcheck.values.compare import matches, rivals, within
from selfcheck.values.quantities import Quantity, find

# The share of a statement's other words that must stand around a value for it to be a rival.
SAME_MATTER = 0.4
# Two values this few characters apart are quoted as one: "5 to 7 days", "$3 from $4".
_LINK = 6


class Stated(NamedTuple):
    closeness: float
    """How much of the rest of the statement stands around it, from 0 to 1."""
    agrees: bool
    quantity: Quantity
    written: str
    passage: Passage
    beside: dict[str, float]
    """The statement's words in its own phrase or its owner's name, with their weights."""


class _Place(NamedTuple):
    is_spoken_for: bool
    """Whether the statement gives this value too, for something else."""
    before: set[str]
    beside: set[str]


@lru_cache(maxsize=64)
def _places(passage: Passage, said: str) -> list[_Place]:
    text, mine, spans, found = passage.reading, find(said), phrases(passage.reading), []
    for value in passage.quantities:
        start, end = spans[bisect_right(spans, value.start, key=lambda span: span[1])]
        found.append(
            _Place(
                any(
                    matches(value, q) or (value.kind == "date" and matches(q, value)) for q in mine
                ),
                set(terms(text[max(start, value.start - 60) : value.start])[-2:]),
                set(terms(f"{passage.owner} {text[start:end]}")),
            )
        )
    return found


def stated(probe: Probe, claimed: Quantity, passages: Sequence[Passage]) -> Iterator[Stated]:
    said, label = probe.statement, set(terms(claimed.label))
    weights = probe.corpus.weights(terms(f"{said[: claimed.start]} {said[claimed.end :]}"))
    # Data leaves the unit to its key, so the other values of that key are rivals.
    keys = [
        place.before
        for passage in passages
        for value, place in zip(passage.quantities, _places(passage, said), strict=True)
        if passage.fields and not value.dimension and matches(value, claimed)
    ]
    for passage in passages:
        found, shared = passage.quantities, {t: w for t, w in weights.items() if t in passage.terms}
        for value, place in zip(found, _places(passage, said), strict=True):
            agrees = matches(value, claimed) or within(value, claimed)
            if not agrees and (place.is_spoken_for or passage.role == "user"):
                continue
            # "Employees: 80" counts what "12 employees" does.
            is_named = label & place.before and not value.label
            is_rival = rivals(replace(value, label=claimed.label) if is_named else value, claimed)
            if not (agrees or is_rival or (place.before and place.before in keys)):
                continue
            beside = {term: weight for term, weight in shared.items() if term in place.beside}
            closeness = 0.7 * sum(shared.values()) + 0.3 * sum(beside.values()) if weights else 1
            if probe.is_translated:  # there the nearest passage goes by its meaning
                closeness = probe.similarity * (passage is passages[0] and probe.similarity >= 0.5)
            is_pair = len(found) == 2 and 0 < found[1].start - value.end <= _LINK
            last = found[1] if is_pair and rivals(found[1], claimed) else value
            written = passage.reading[value.start : last.end]
            yield Stated(closeness, agrees, value, written, passage, beside)
