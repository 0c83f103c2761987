"""The scorer protocol: statements and their evidence in, one score for each statement out."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol, runtime_checkable

from selfcheck.core.case import Method
from selfcheck.core.result import Stance
from selfcheck.evidence.passages import Passage
from selfcheck.evidence.probe import Probe
from selfcheck.text.sentences import Span

Preset = Literal["fast", "default", "accurate"]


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
    response: str = ""
    logprobs: Sequence[tuple[int, int, float]] | None = None
    is_own_judge: bool = False
    """Whether the judge is the model that wrote the response."""


@dataclass(frozen=True)
class Remark:
    """Something that a reader saw. It becomes the explanation if the verdict goes its way."""

    stance: Stance
    text: str
    evidence: Sequence[tuple[Passage, Stance]] = ()
    error_type: str | None = None
    words: Sequence[Span] = ()
    """The spans of the statement that it points at."""


@dataclass(frozen=True)
class Finding:
    """What one reader makes of one claim."""

    score: float | None
    """None where the reader does not apply."""
    features: dict[str, float] = field(default_factory=dict)
    """What the verdict model weighs. One that is absent counts as 0."""
    remarks: Sequence[Remark] = ()
    facts: Sequence[str] = ()
    """What is certain, and so a matter for `verdict.rules`."""


FAILED = Finding(None, facts=["failed"])


def closer_look(score: float, remark: Remark) -> Finding:
    """A second look at a doubted claim may flag it, and never clears it."""
    found = {
        "closer_rejects": float(remark.stance != "supports"),
        "closer_contradicts": float(remark.stance == "contradicts"),
        "confirmed": float(remark.stance == "supports"),
    }
    return Finding(score, found, [remark])


def worst(findings: Sequence[Finding]) -> Finding:
    return max(findings, key=lambda finding: finding.score or 0, default=Finding(None))


@runtime_checkable
class Scorer(Protocol):
    name: str

    async def score(self, task: Task) -> Sequence[float | Finding | None]:
        """For each probe, 0 (borne out) to 1 (made up), or None if it could not be checked."""
        ...
