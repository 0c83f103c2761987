"""The passages that claims are held against, indexed once."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from selfcheck.core.case import Document
from selfcheck.scorers.runtime.embedding import Embedding, Vectors
from selfcheck.text import quantities
from selfcheck.text.kinds import kind_of
from selfcheck.text.language import detect
from selfcheck.text.passages import Origin, Passage, passages
from selfcheck.text.values import Values
from selfcheck.text.words import terms


class Corpus:
    """Build it in a thread: everything but the vectors is computed up front."""

    def __init__(
        self, items: Sequence[Passage], documents: dict[int, Document], refusals: int = 0
    ) -> None:
        """`documents` go by `Passage.key`. `refusals` counts the samples that were left out."""
        self.passages, self.documents, self.refusals = list(items), documents, refusals
        self.is_sampled = bool(items) and items[0].kind == "sample"
        postings: defaultdict[str, list[int]] = defaultdict(list)
        self.by_document: defaultdict[int, list[int]] = defaultdict(list)
        for number, passage in enumerate(self.passages):
            self.by_document[passage.key].append(number)
            for term in passage.terms:
                postings[term].append(number)
        self.postings = dict(postings)
        self.languages = {
            detect(
                " ".join(self.passages[n].reading for n in numbers[:: 1 + len(numbers) // 50])
            ).code
            for numbers in self.by_document.values()
        }
        self._vectors: dict[tuple[str, int], Vectors] = {}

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
        return len({self.passages[n].index for n in self.postings.get(term, ())})

    async def vectors(self, model: Embedding, numbers: Sequence[int]) -> Vectors:
        new = [n for n in numbers if (model.name, n) not in self._vectors]
        found = await model.vectors([self.passages[n].reading for n in new])
        self._vectors.update(zip(((model.name, n) for n in new), found, strict=True))
        return np.array([self._vectors[model.name, n] for n in numbers])

    @cached_property
    def values(self) -> Values:
        return self._values(range(len(self.passages)))

    @cached_property
    def values_by_document(self) -> dict[int, Values]:
        return {index: self._values(numbers) for index, numbers in self.by_document.items()}

    def _values(self, numbers: Sequence[int]) -> Values:
        # A caption's scale may not be meant for every column, so a row counts as written too.
        chosen = [self.passages[n] for n in numbers]
        texts = [p.reading for p in chosen] + [p.text for p in chosen if p.table]
        return Values(q for text in texts for q in quantities.find(text))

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
        size = sum(len(p.reading) * detect(p.reading).density for p in self.passages[:200])
        return min(1, max(0, (1200 - size) / 500))

    @cached_property
    def discord(self) -> float:
        """The share of a sample's words that another lacks: high where a model is guessing."""
        return self._discord(self.postings, 0)

    @cached_property
    def number_discord(self) -> float:
        return self._discord((term for term in self.postings if term[0].isdigit()), 0.5)

    def _discord(self, terms: Iterable[str], unknown: float) -> float:
        counts = [self.spread(term) for term in terms]
        pairs = sum(counts) * (len(self.by_document) - 1)
        return 1 - sum(n * (n - 1) for n in counts) / pairs if pairs else unknown

    @cached_property
    def size(self) -> int:
        """In terms."""
        return sum(map(len, self.postings.values()))

    @cached_property
    def advises(self) -> bool:
        """Whether a third or more of its sentences give advice."""
        kinds = [kind_of(passage.reading) for passage in self.passages[:100]]
        return 3 * kinds.count("advice") >= len(kinds)
