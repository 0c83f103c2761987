"""Choosing the few passages that a statement is held against."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from selfcheck.core.tasks import in_thread
from selfcheck.pipeline.derived import worked_out
from selfcheck.scorers.base import Excerpt, Probe
from selfcheck.scorers.runtime.embedding import Embedding
from selfcheck.text.language import detect
from selfcheck.text.passages import joined
from selfcheck.text.values import respell
from selfcheck.text.words import terms

Scores = NDArray[np.float64]

# Each statement holds a score for every passage meanwhile.
_AT_ONCE = 64
_DENSE_WEIGHT = 0.5
# Only this many passages, the best by their words, are embedded for a statement...
_SHORTLIST = 6
# ...or this many, where none of them holds this share of its words.
_WIDE_SHORTLIST, _FEW_WORDS = 64, 0.3
# In characters: what is read even if it adds no word, and the most that is read.
_LEAST, _MOST = 300, 700
_SUMS_UP = re.compile(
    r"\b(?:all|each|every|none|most|many|several|majority|mixed)\b|每|都|所有|多数", re.I
)


async def select(
    probes: Sequence[Probe],
    question: str,
    embedding: Embedding | None,
    within: Sequence[Collection[int]] | None = None,
) -> list[Probe]:
    """Each probe with its evidence. `within` names, for each, the only documents to draw on."""
    if len(probes) > _AT_ONCE:
        starts = range(0, len(probes), _AT_ONCE)
        parts = [slice(start, start + _AT_ONCE) for start in starts]
        return [
            p
            for part in parts
            for p in await select(probes[part], question, embedding, within and within[part])
        ]
    corpus = probes[0].corpus
    choosers = await in_thread(
        lambda: [_Chooser(p, within[i] if within else None) for i, p in enumerate(probes)]
    )
    # Against samples, words choose as well as embeddings and cost far less.
    dense = [c for c in choosers if c.allowed and (c.probe.is_translated or not corpus.is_sampled)]
    if embedding and dense:
        await corpus.vectors(embedding, sorted({n for chooser in dense for n in chooser.shortlist}))
        for chooser, mine in zip(
            dense, await embedding.vectors([c.probe.statement for c in dense]), strict=True
        ):
            theirs = await corpus.vectors(embedding, chooser.shortlist)
            chooser.add_meaning(np.einsum("ij,j->i", theirs, mine))
    return [await in_thread(chooser.choose, question) for chooser in choosers]


class _Chooser:
    """Starts at the nearest passage, and adds those that hold what is still uncovered."""

    def __init__(self, probe: Probe, documents: Collection[int] | None) -> None:
        self.probe, self.corpus, said = probe, probe.corpus, probe.statement
        self.weights = self.corpus.weights(
            terms(said) if self.corpus.is_sampled else self.corpus.words(said)
        )
        self.nearness = self.corpus.coverage(self.weights)
        self.allowed = (
            range(len(self.nearness))
            if documents is None
            else [n for index in documents for n in self.corpus.by_document.get(index, ())]
        )
        best = np.asarray(self.allowed, int)[
            np.argsort(-self.nearness[self.allowed], kind="stable")
        ]
        size = _WIDE_SHORTLIST if self.nearness.max() < _FEW_WORDS else _SHORTLIST
        is_mixed = probe.is_translated or len(self.corpus.languages) > 1
        self.shortlist: list[int] = (best if is_mixed else best[:size]).tolist()

    def add_meaning(self, cosines: Scores) -> None:
        self.nearness[self.shortlist] += _DENSE_WEIGHT * cosines.clip(0)
        self.probe = replace(self.probe, similarity=float(cosines.max()))

    def choose(self, question: str) -> Probe:
        if self.corpus.is_sampled:
            excerpts = map(self._from_sample, self.corpus.by_document.values())
            return replace(self.probe, excerpts=tuple(sorted(excerpts, key=lambda e: -e.coverage)))
        if not self.allowed:
            return self.probe
        chosen = self._from_documents()
        whole = self._excerpt(chosen)
        derived, facts = worked_out(self.probe.statement, question, whole.passages, self.corpus)
        whole = replace(whole, text=" ".join([whole.text, *facts]))
        nearest = [self._excerpt(chosen[:1])] * (len(chosen) > 1)
        return replace(self.probe, excerpts=(*nearest, whole), derived=derived)

    def _from_sample(self, numbers: list[int]) -> Excerpt:
        first = numbers[int(self.nearness[numbers].argmax())]
        lacking = self._lacking([first])

        def gain(number: int) -> tuple[float, float]:
            held = self.corpus.passages[number].terms
            return sum(w for term, w in lacking.items() if term in held), self.nearness[number]

        second = max(numbers, key=gain)
        return self._excerpt([first, second] if gain(second)[0] else [first])

    def _from_documents(self) -> list[int]:
        said, passages = self.probe.statement, self.corpus.passages
        barred = np.full(len(passages), -np.inf)
        barred[self.allowed] = 0
        chosen = [int((self.nearness + barred).argmax())]
        density, size = (
            detect(passages[chosen[0]].reading).density,
            len(passages[chosen[0]].reading),
        )
        # A claim that sums up many passages is read against as many as the model takes.
        least, most = (_MOST, _MOST * 1.5) if _SUMS_UP.search(said) else (_LEAST, _MOST)
        while len(chosen) < len(self.allowed):
            barred[chosen] = -np.inf
            gains = self.corpus.coverage(self._lacking(chosen))
            best = int((gains + self.nearness / 4 + barred).argmax())
            size += len(passages[best].reading)
            if size * min(density, 2) > (most if gains[best] or len(chosen) == 1 else least):
                break
            chosen.append(best)
        return chosen

    def _lacking(self, chosen: list[int]) -> dict[str, float]:
        held = frozenset().union(*(self.corpus.passages[n].terms for n in chosen))
        return {term: weight for term, weight in self.weights.items() if term not in held}

    def _excerpt(self, chosen: list[int]) -> Excerpt:
        passages = self.corpus.passages
        text = respell(joined([passages[n] for n in sorted(chosen)]), self.probe.statement)
        coverage = round(1 - sum(self._lacking(chosen).values()), 9) if self.weights else 0
        return Excerpt(tuple(passages[n] for n in chosen), text, coverage)
