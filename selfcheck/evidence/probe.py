"""A claim beside the evidence that was chosen for it."""

from dataclasses import dataclass, field

from selfcheck.claims.statement import Statement
from selfcheck.evidence.arithmetic import Derivation
from selfcheck.evidence.corpus import Corpus
from selfcheck.evidence.passages import Passage
from selfcheck.text.language import detect
from selfcheck.values.quantities import Quantity


@dataclass(frozen=True, eq=False)
class Excerpt:
    """Passages that are read together, the nearest first, and their joined text."""

    passages: tuple[Passage, ...]
    text: str
    coverage: float
    """The weight of the statement's words that it holds, from 0 to 1."""
    background: tuple[Passage, ...] = ()
    """Also in the text, for the NLI models alone. Values are not compared with these."""


@dataclass(frozen=True, eq=False)
class Probe:
    claim: Statement
    corpus: Corpus
    excerpts: tuple[Excerpt, ...] = ()
    """The nearest evidence, best first. Under consistency there is one for each sample."""
    pooled: Excerpt | None = None
    """Under consistency, the nearest passages of all the samples, read as one."""
    wider: Excerpt | None = None
    """Against documents, the last excerpt with more background, where there is more."""
    similarity: float = 0
    """The cosine between the statement and its nearest passage, where they were embedded."""
    derived: dict[Quantity, Derivation] = field(default_factory=dict)
    """Its amounts that follow from the evidence by arithmetic."""

    @property
    def statement(self) -> str:
        return self.claim.text

    @property
    def is_english(self) -> bool:
        return {detect(self.statement).code, *self.corpus.languages} == {"en"}

    @property
    def is_translated(self) -> bool:
        """Whether the evidence is in another language, so that words cannot match."""
        languages = self.corpus.languages
        return bool(languages) and detect(self.statement).code not in languages
