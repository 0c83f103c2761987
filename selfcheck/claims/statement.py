"""A claim as it was read, before any evidence."""

from dataclasses import dataclass

from selfcheck.claims.kinds import ASSERTING, Kind
from selfcheck.text.sentences import Span
from selfcheck.values.quantities import find, is_count


@dataclass(frozen=True)
class Statement:
    start: int
    end: int
    text: str
    """Self-contained, and without markup."""
    kind: Kind
    citations: tuple[int, ...] = ()
    """The numbers of the documents that it cites, from 1."""
    links: tuple[str, ...] = ()
    within: Span | None = None
    """The whole sentence, where this is one of its clauses."""

    @property
    def sentence(self) -> Span:
        return self.within or (self.start, self.end)

    @property
    def asserts(self) -> bool:
        return self.kind in ASSERTING

    @property
    def holds_value(self) -> bool:
        return bool(self.links) or not all(map(is_count, find(self.text)))
