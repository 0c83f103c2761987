"""The passages that claims are held against, indexed once."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from selfcheck.core.case import Document, Step
from selfcheck.core.result import Origin
from selfcheck.evidence.passages import SAMPLED, Passage, passages
from selfcheck.models.embedding import Embedding, Vectors
from selfcheck.text.language import detect
from selfcheck.text.words import terms
from selfcheck.values import quantities
from selfcheck.values.compare import Values
from selfcheck.values.links import links


class Corpus:
    """Build it in a thread."""

    def __init__(
        self,
        items: Sequence[Passage],
        documents: dict[int, Document],
        steps: Sequence[Step] = (),
        kind: Origin = "context",
    ) -> None:
        """`documents` go by `Passage.key`, and `steps` by `Passage.step`."""
        self.passages, self.documents, self.steps = list(items), documents, steps
        kind = items[0].kind if items else kind
        self.is_sampled, self.is_reference = kind in SAMPLED, kind == "reference"
        self.by_document: defaultdict[int, list[int]] = defaultdict(list)
        self.leads: dict[int, int] = {}
        """The passage without which another cannot be read: its antecedent, or its tool call."""
        postings: defaultdict[str, list[int]] = defaultdict(list)
        for number, passage in enumerate(self.passages):
            if own := self.by_document[passage.key]:
                before = self.passages[own[-1]]
                if passage.step == before.step and (passage.about or passage.step is not None):
                    self.leads[number] = self.leads.get(own[-1], own[-1])
            own.append(number)
            for term in passage.terms:
                postings[term].append(number)
        self.postings = dict(postings)
        self.languages = {
            detect(" ".join(self.passages[n].reading for n in some[:: 1 + len(some) // 50])).code
            for some in self.by_document.values()
            if not self.passages[some[0]].role
        }

    @classmethod
    def of(cls, documents: dict[int, Document], kind: Origin) -> "Corpus":
        found = [p for i, d in documents.items() for p in passages(d.content, kind, i, d.id)]
        return cls(found, documents)

    def words(self, statement: str) -> list[str]:
        """A statement's terms, less those of values that stand here in another spelling."""
        rest = statement
        for q in reversed(quantities.find(statement)):
            spelled = terms(statement[q.start : q.end])
            if not all(term in self.postings for term in spelled) and self.values.hold(q):
                rest = f"{rest[: q.start]} {rest[q.end :]}"
        return terms(rest) or terms(statement)

    def weights(self, terms: Sequence[str]) -> dict[str, float]:
        """Each term's share of a statement's content: the rarer in the corpus, the greater."""
        size = len(self.passages) or 1
        rarity = {t: math.log(1 + size / (1 + len(self.postings.get(t, ())))) for t in terms}
        total = sum(rarity.values())
        return {term: value / total for term, value in rarity.items()}

    def coverage(self, weights: dict[str, float]) -> NDArray[np.float64]:
        """For each passage, the weight of the terms that it holds."""
        covered = np.zeros(len(self.passages))
        for term, weight in weights.items():
            if term in self.postings:
                covered[self.postings[term]] += weight
        return covered

    def holds(self, statement: str, document: int | None = None) -> float:
        """The most of a statement's words that one passage holds, of all or of one document."""
        covered = self.coverage(self.weights(terms(statement)))
        return float(
            (covered if document is None else covered[self.by_document.get(document, [])]).max(
                initial=0
            )
        )

    def may_hold(self, statement: str, document: int | None = None) -> bool:
        """Across languages, words cannot tell."""
        return (
            bool(self.languages - {detect(statement).code})
            or self.holds(statement, document) >= 0.15
        )

    def spread(self, term: str) -> int:
        """How many documents hold the term."""
        return len({self.passages[n].key for n in self.postings.get(term, ())})

    async def vectors(self, model: Embedding, numbers: Sequence[int]) -> Vectors:
        wanted = [self.passages[n] for n in numbers]
        new = [passage for passage in wanted if model.name not in passage.vectors]
        for passage, vector in zip(new, await model.vectors([p.reading for p in new]), strict=True):
            passage.vectors[model.name] = vector
        return np.array([passage.vectors[model.name] for passage in wanted])

    @cached_property
    def links(self) -> set[str]:
        """Those of the documents' ids and metadata too, which answers cite."""
        return {
            link
            for d in self.documents.values()
            for link in links(d.model_dump_json().replace("\\n", " "))
        }

    @cached_property
    def values(self) -> Values:
        return self._values(range(len(self.passages)))

    @cached_property
    def values_by_document(self) -> dict[int, Values]:
        return {index: self._values(numbers) for index, numbers in self.by_document.items()}

    def _values(self, numbers: Sequence[int]) -> Values:
        # A caption's scale may not be meant for every column, so a row counts as written too.
        chosen = [self.passages[n] for n in numbers]
        written = (q for p in chosen if p.table for q in quantities.find(p.text))
        return Values([*(q for passage in chosen for q in passage.quantities), *written])

    @cached_property
    def initials(self) -> str:
        """The first letters of each run of capitalised words, in which acronyms are looked up."""
        runs = (
            re.findall(r"\b[A-Z]", run)
            for passage in self.passages
            for run in re.findall(
                r"(?:\b[A-Z][\w.]*(?:[ -](?:of|and|for|the|&))*[ -]?){2,}", passage.reading
            )
        )
        return " ".join(dict.fromkeys("".join(run) for run in runs))

    @cached_property
    def acronyms(self) -> set[str]:
        found = (a for p in self.passages for a in re.findall(r"\b(?:[A-Z]\.?){2,6}\b", p.reading))
        return {acronym.replace(".", "") for acronym in found}

    @cached_property
    def prefixes(self) -> set[str]:
        return {term[:4] for term in self.postings}

    @cached_property
    def tables(self) -> dict[tuple[int, str], list[Passage]]:
        found: defaultdict[tuple[int, str], list[Passage]] = defaultdict(list)
        for passage in self.passages:
            if passage.table:
                found[passage.key, passage.table].append(passage)
        return dict(found)

    @cached_property
    def brevity(self) -> float:
        """From 1 where a model reads nearly all of it for a claim, to 0 where it reads little."""
        size = sum(
            len(p.reading) * detect(p.reading).density for p in self.passages[:200] if not p.role
        )
        return min(1, max(0, (1200 - size) / 500))
