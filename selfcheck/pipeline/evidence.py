"""Choosing the few passages that a statement is held against."""

from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray

from selfcheck.core.case import Method
from selfcheck.core.tasks import in_thread
from selfcheck.scorers.base import Excerpt, Probe
from selfcheck.scorers.corpus import Corpus
from selfcheck.scorers.runtime.embedding import Embedding
from selfcheck.text.language import detect, has_han
from selfcheck.text.values import respell
from selfcheck.text.words import terms

Scores = NDArray[np.float64]

# Embedding every sentence of many samples costs as much as NLI, and words choose as well.
_EMBEDDED_SAMPLE_PASSAGES = 64
_DENSE_WEIGHT = 0.5
_JOINED_PASSAGES = 5
_JOINED_CHARACTERS = 700


async def select(
    statements: Sequence[str],
    corpus: Corpus,
    method: Method,
    embedding: Embedding | None,
    within: Sequence[Collection[int]] | None = None,
) -> list[Probe]:
    """`within` names, for each statement, the only documents that it may draw on."""
    if method == "consistency" and len(corpus.passages) > _EMBEDDED_SAMPLE_PASSAGES:
        translated = corpus.languages != {detect(" ".join(statements)[:2000])}
        embedding = embedding if translated else None
    mine = theirs = None
    if embedding and corpus.passages:
        mine, theirs = await embedding.vectors(statements), await corpus.vectors(embedding)

    def probe(i: int) -> Probe:
        cosines = np.zeros(len(corpus.passages))
        if mine is not None and theirs is not None:
            cosines += np.einsum("ij,j->i", theirs, mine[i])
        words = (terms if method == "consistency" else corpus.words)(statements[i])
        chooser = _Chooser(statements[i], words, corpus, cosines)
        if method == "consistency":
            excerpts = [chooser.from_sample(numbers) for numbers in corpus.by_document.values()]
            excerpts.sort(key=lambda excerpt: -excerpt.coverage)
        else:
            allowed = within[i] if within else corpus.by_document
            numbers = [n for index in allowed for n in corpus.by_document.get(index, ())]
            excerpts = chooser.from_documents(numbers) if numbers else []
        return Probe(statements[i], tuple(excerpts), corpus, float(cosines.max(initial=0)))

    return await in_thread(lambda: [probe(i) for i in range(len(statements))])


class _Chooser:
    """Starts at the nearest passage, and adds those that hold what is still uncovered."""

    def __init__(self, statement: str, words: list[str], corpus: Corpus, cosines: Scores) -> None:
        self.statement, self.corpus = statement, corpus
        self.weights = corpus.weights(words)
        self.nearness = corpus.coverage(self.weights) + _DENSE_WEIGHT * cosines

    def from_sample(self, numbers: list[int]) -> Excerpt:
        first = numbers[int(self.nearness[numbers].argmax())]
        lacking = self._lacking([first])

        def gain(number: int) -> tuple[float, float]:
            held = self.corpus.passages[number].terms
            return sum(w for term, w in lacking.items() if term in held), self.nearness[number]

        second = max(numbers, key=gain)
        return self._excerpt([first, second] if gain(second)[0] else [first])

    def from_documents(self, numbers: list[int]) -> list[Excerpt]:
        """The nearest passage alone, and joined with others."""
        allowed = np.full(len(self.nearness), -np.inf)
        allowed[numbers] = 0
        chosen = [int((self.nearness + allowed).argmax())]
        room = _JOINED_CHARACTERS // (2 if has_han(self.corpus.passages[chosen[0]].reading) else 1)
        while len(chosen) < min(_JOINED_PASSAGES, len(numbers)):
            allowed[chosen] = -np.inf
            gains = self.corpus.coverage(self._lacking(chosen))
            best = int((gains + self.nearness / 4 + allowed).argmax())
            size = sum(len(self.corpus.passages[n].reading) for n in (*chosen, best))
            if size > room or (not gains[best] and len(chosen) > 1):
                break
            chosen.append(best)
        return [self._excerpt(chosen[:1]), *([self._excerpt(chosen)] if len(chosen) > 1 else [])]

    def _lacking(self, chosen: list[int]) -> dict[str, float]:
        held = frozenset().union(*(self.corpus.passages[n].terms for n in chosen))
        return {term: weight for term, weight in self.weights.items() if term not in held}

    def _excerpt(self, chosen: list[int]) -> Excerpt:
        passages = self.corpus.passages
        text = " ".join(passages[n].reading for n in sorted(chosen))
        coverage = round(1 - sum(self._lacking(chosen).values()), 9) if self.weights else 0
        return Excerpt(tuple(passages[n] for n in chosen), respell(text, self.statement), coverage)
