"""The passages that claims are held against, indexed once."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from selfcheck.core.case import Document
from selfcheck.scorers.runtime.embedding import Embedding, Vectors
from selfcheck.text import quantities
from selfcheck.text.language import detect
from selfcheck.text.passages import Origin, Passage, passages
from selfcheck.text.values import Values
from selfcheck.text.words import terms


class Corpus:
    """Build it in a thread: everything but the vectors is computed up front."""

    def __init__(self, items: Sequence[Passage], documents: dict[int, Document]) -> None:
        self.passages, self.documents = list(items), documents
        postings: defaultdict[str, list[int]] = defaultdict(list)
        self.by_document: defaultdict[int, list[int]] = defaultdict(list)
        for number, passage in enumerate(self.passages):
            self.by_document[passage.index].append(number)
            for term in passage.terms:
                postings[term].append(number)
        self.postings = dict(postings)
        self.languages = {
            detect(" ".join(self.passages[n].reading for n in numbers[:: 1 + len(numbers) // 50]))
            for numbers in self.by_document.values()
        }
        self._vectors: dict[str, Vectors] = {}

    @classmethod
    def of(cls, documents: dict[int, Document], kind: Origin) -> "Corpus":
        found = [p for i, d in documents.items() for p in passages(d.content, kind, i, d.id)]
        return cls(found, documents)

    def words(self, statement: str) -> list[str]:
        """A statement's terms, less those of values that stand here in another spelling."""
        rest = statement
        for q in reversed(quantities.find(statement)):
            spelled = terms(statement[q.start : q.end])
            if not all(term in self.postings for term in spelled) and self.values.bear(q):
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

    def spread(self, term: str) -> int:
        """How many documents hold the term."""
        return len({self.passages[n].index for n in self.postings.get(term, ())})

    async def vectors(self, model: Embedding) -> Vectors:
        if model.name not in self._vectors:
            self._vectors[model.name] = await model.vectors([p.reading for p in self.passages])
        return self._vectors[model.name]

    @cached_property
    def values(self) -> Values:
        return self._values(range(len(self.passages)))

    @cached_property
    def values_by_document(self) -> dict[int, Values]:
        return {index: self._values(numbers) for index, numbers in self.by_document.items()}

    def _values(self, numbers: Sequence[int]) -> Values:
        return Values(q for n in numbers for q in quantities.find(self.passages[n].reading))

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
    def switches(self) -> dict[str, list[Passage]]:
        """The fields of JSON data that are true, false or null, by label."""
        found: defaultdict[str, list[Passage]] = defaultdict(list)
        for passage in self.passages:
            if passage.field and (
                passage.field.value is None or isinstance(passage.field.value, bool)
            ):
                found[passage.field.label].append(passage)
        return dict(found)
