"""The scorer protocol: statements and their evidence in, one score for each statement out."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from statistics import pstdev
from typing import Literal, Protocol, runtime_checkable

from selfcheck.core.case import Method
from selfcheck.core.result import Stance, Verdict
from selfcheck.samplers.base import Request
from selfcheck.scorers.corpus import Corpus
from selfcheck.text.passages import Passage

Preset = Literal["fast", "default"]
Judge = Callable[[Request, Callable[[str], object]], Awaitable[str]]
"""Takes a request and a test of whether a reply is usable."""


@dataclass(frozen=True, eq=False)
class Excerpt:
    """Passages that are read together, the nearest first, and their joined text."""

    passages: tuple[Passage, ...]
    text: str
    coverage: float
    """The weight of the statement's words that it holds, from 0 to 1."""


@dataclass(frozen=True, eq=False)
class Probe:
    statement: str
    excerpts: tuple[Excerpt, ...]
    """The nearest evidence, best first. Under consistency there is one for each sample."""
    corpus: Corpus
    """All the evidence that this statement may be held against."""
    similarity: float = 0
    """The cosine between the statement and its nearest passage, where they were embedded."""

    @property
    def is_near_in_meaning(self) -> bool:
        """Stands in for shared words across languages. A changed number alone lowers it much."""
        return self.similarity >= 0.5

    @property
    def spread(self) -> float:
        """How much the samples differ in what they hold of the statement."""
        return pstdev(excerpt.coverage for excerpt in self.excerpts)


@dataclass(frozen=True)
class Models:
    nli: str
    confirming_nli: str | None
    """A larger model for a second opinion."""
    embedding: str


@dataclass(frozen=True)
class Task:
    method: Method
    question: str
    probes: Sequence[Probe]
    models: Models
    preset: Preset = "default"
    judge: Judge | None = None


@dataclass(frozen=True)
class Finding:
    """A score with its grounds."""

    score: float
    signals: dict[str, float] = field(default_factory=dict)
    """What the fitted weights read."""
    verdict: Verdict | None = None
    error_type: str | None = None
    explanation: str = ""
    evidence: Sequence[tuple[Passage, Stance]] = ()


def worst(findings: Sequence[Finding | None]) -> Finding | None:
    """The finding of a claim from those of its parts. One unchecked part leaves it unchecked."""
    known = [finding for finding in findings if finding]
    return max(known, key=lambda finding: finding.score) if len(known) == len(findings) else None


@runtime_checkable
class Scorer(Protocol):
    name: str

    async def score(self, task: Task) -> Sequence[float | Finding | None]:
        """For each probe, 0 (borne out) to 1 (made up), or None if it could not be checked."""
        ...
