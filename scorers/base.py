"""The scorer protocol: statements and their evidence in, one score for each statement out."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol, runtime_checkable

from selfcheck.core.case import Method
from selfcheck.core.result import Stance
from selfcheck.samplers.base import Request
from selfcheck.scorers.corpus import Corpus
from selfcheck.text.arithmetic import Derivation
from selfcheck.text.kinds import Kind
from selfcheck.text.language import detect
from selfcheck.text.passages import Passage
from selfcheck.text.quantities import Quantity

Preset = Literal["fast", "default", "accurate"]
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
    derived: dict[Quantity, Derivation] = field(default_factory=dict)
    """Its amounts that follow from the evidence by arithmetic."""
    kind: Kind = "claim"
    span: tuple[int, int] = (0, 0)
    """Where its claim stands in the response."""

    @property
    def is_translated(self) -> bool:
        """Whether the evidence is in another language, so that words cannot match."""
        return detect(self.statement).code not in self.corpus.languages


@dataclass(frozen=True)
class Models:
    nli: tuple[str, ...]
    """From the smallest up. Each reads what the one before leaves open."""
    embedding: str


@dataclass(frozen=True)
class Task:
    method: Method
    question: str
    probes: Sequence[Probe]
    models: Models
    preset: Preset = "default"
    judge: Judge | None = None
    response: str = ""
    logprobs: Sequence[tuple[int, int, float]] | None = None


@dataclass(frozen=True)
class Remark:
    """Something that a scorer saw. It becomes the explanation if the verdict goes its way."""

    stance: Stance
    text: str
    evidence: Sequence[tuple[Passage, Stance]] = ()
    error_type: str | None = None
    words: Sequence[tuple[int, int]] = ()
    """The spans of the statement that it points at."""


@dataclass(frozen=True)
class Finding:
    score: float | None
    """None where the scorer does not apply."""
    signals: dict[str, float] = field(default_factory=dict)
    """What the verdict model reads. One that is absent counts as 0."""
    remarks: Sequence[Remark] = ()


def closer_look(score: float, remark: Remark) -> Finding:
    """A finding of `qa` or `triples`."""
    by_stance = {
        "supports": {"judge_agrees": 1.0, "confirmed": 1},
        "neutral": {"judge_misquotes": 1.0},
        "contradicts": {"judge_rejects": 1.0, "judge_contradicts": 1},
    }
    return Finding(score, by_stance[remark.stance], [remark])


def worst(findings: Sequence[Finding | None]) -> Finding | None:
    """The finding of a claim from those of its parts. One unchecked part leaves it unchecked."""
    known = [finding for finding in findings if finding]
    return max(known, key=lambda found: found.score or 0) if len(known) == len(findings) else None


@runtime_checkable
class Scorer(Protocol):
    name: str

    async def score(self, task: Task) -> Sequence[float | Finding | None]:
        """For each probe, 0 (borne out) to 1 (made up), or None if it could not be checked."""
        ...
