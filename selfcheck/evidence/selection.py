"""Choosing the few passages that a statement is held against."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from selfcheck.core.tasks import in_thread
from selfcheck.evidence.corpus import Corpus
from selfcheck.evidence.derived import worked_out
from selfcheck.evidence.passages import Passage, joined
from selfcheck.evidence.probe import Excerpt, Probe
from selfcheck.evidence.trace import outdated
from selfcheck.models.embedding import Embedding, bertscore
from selfcheck.text.language import detect
from selfcheck.text.markdown import plain
from selfcheck.text.words import terms
from selfcheck.values.compare import respell

Scores = NDArray[np.float64]

# Each statement holds a score for every passage meanwhile.
_AT_ONCE = 64
_DENSE_WEIGHT = 0.5
# Only this many passages, the best by their words, are embedded for a statement...
_SHORTLIST = 6
# ...or this many, where none of them holds this share of its words.
_WIDE_SHORTLIST, _FEW_WORDS = 64, 0.3
# BERTScore compares this many sentences of each of this many samples.
_OF_A_SAMPLE, _SAMPLES = 4, 6
# In characters: what is read even if it adds no word, and the most that is read.
_LEAST, _MOST = 300, 700
# Background fills brief evidence up to this length, and any up to that for a second reading.
_OF_BRIEF, _WIDER = 480, 1300
_SUMS_UP = re.compile(
    r"\b(?:all|each|every|none|most|many|several|majority|mixed)\b|每|都|所有|多数", re.I
)


async def select(
    probes: Sequence[Probe], question: str, response: str, model: Embedding | None, *, fast: bool
) -> list[Probe]:
    """Each probe with its evidence. If `fast`, words alone choose from documents where they can."""
    found: list[Probe] = []
    for start in range(0, len(probes), _AT_ONCE):
        choosers: list[_Chooser] = await in_thread(
            list, (_Chooser(probe, fast=fast) for probe in probes[start : start + _AT_ONCE])
        )
        if model and (dense := [chooser for chooser in choosers if chooser.shortlist]):
            await (_by_tokens if probes[0].corpus.is_sampled else _by_meaning)(dense, model)
        found += await in_thread(list, (chooser.choose(question, response) for chooser in choosers))
    return found


async def _by_meaning(choosers: Sequence["_Chooser"], model: Embedding) -> None:
    corpus = choosers[0].corpus
    await corpus.vectors(model, sorted({n for chooser in choosers for n in chooser.shortlist}))
    vectors = await model.vectors([chooser.probe.statement for chooser in choosers])
    for chooser, mine in zip(choosers, vectors, strict=True):
        theirs = await corpus.vectors(model, chooser.shortlist)
        chooser.add(np.einsum("ij,j->i", theirs, mine), _DENSE_WEIGHT)


async def _by_tokens(choosers: Sequence["_Chooser"], model: Embedding) -> None:
    """Samples say the same in other words, which BERTScore sees and shared words do not."""
    for chooser in choosers:
        readings = [chooser.corpus.passages[n].reading for n in chooser.shortlist]
        mine, *theirs = await model.embed([chooser.probe.statement, *readings])
        chooser.add(np.array([bertscore(mine, [each]).mean() for each in theirs]), 2)


def _with(excerpt: Excerpt, facts: Sequence[str]) -> Excerpt:
    return replace(excerpt, text=" ".join([excerpt.text, *facts]))


def _weight(passage: Passage) -> float:
    """How much each character of its language counts towards the length of an excerpt."""
    return min(detect(passage.reading).density, 2)


def cited(probe: Probe) -> list[int]:
    """The keys of the documents that the claim cites, where its marks count documents."""
    given = [d.content for key, d in probe.corpus.documents.items() if key >= 0]
    # In one string that holds "[1] … [2] …", the marks point into it.
    is_numbered = len(given) == 1 and re.match(r"\W*?[\[【]\d+[\]】]", str(given[0])[:100])
    is_context = any(passage.kind == "context" for passage in probe.corpus.passages[:1])
    return [n - 1 for n in probe.claim.citations] if is_context and not is_numbered else []


class _Chooser:
    """Starts at the nearest passage, and adds those that hold what is still uncovered."""

    def __init__(self, probe: Probe, *, fast: bool) -> None:
        self.probe, self.is_fast, said = probe, fast, probe.statement
        self.corpus: Corpus = probe.corpus
        self.weights = self.corpus.weights(
            terms(said) if self.corpus.is_sampled else self.corpus.words(said)
        )
        self.nearness = self.corpus.coverage(self.weights)
        self.allowed = [] if self.corpus.is_sampled else self._allowed()
        is_mixed = probe.is_translated or len(self.corpus.languages) > 1
        if self.corpus.is_sampled:
            size = _WIDE_SHORTLIST if is_mixed else _OF_A_SAMPLE
            samples = [self._best(some, size) for some in self.corpus.by_document.values()]
            samples.sort(key=lambda some: -self.nearness[some[0]])
            self.shortlist = [n for some in samples[:_SAMPLES] for n in some]
        elif fast and self.nearness.any() and not is_mixed:
            self.shortlist = []
        else:
            size = _WIDE_SHORTLIST if self.nearness.max() < _FEW_WORDS else _SHORTLIST
            self.shortlist = self._best(self.allowed, None if is_mixed else size)

    def _allowed(self) -> list[int]:
        """A claim that cites documents is held against those alone."""
        corpus = self.corpus
        if of_cited := [n for key in cited(self.probe) for n in corpus.by_document.get(key, ())]:
            return of_cited
        stale = outdated(corpus.steps, self.probe.statement)
        return [n for n, p in enumerate(corpus.passages) if not p.role and p.step not in stale]

    def _best(self, numbers: list[int], size: int | None) -> list[int]:
        order = np.argsort(-self.nearness[numbers], kind="stable")[:size]
        return [numbers[n] for n in order.tolist()]

    def add(self, similarities: Scores, weight: float) -> None:
        self.nearness[self.shortlist] += weight * similarities.clip(0)
        self.probe = replace(self.probe, similarity=float(similarities.max()))

    def choose(self, question: str, response: str) -> Probe:
        if self.corpus.is_sampled:
            chosen = [self._from_sample(numbers) for numbers in self.corpus.by_document.values()]
            chosen.sort(key=lambda numbers: -self.nearness[numbers[0]])
            pooled = self._excerpt(self._covering(self.shortlist))
            return replace(self.probe, excerpts=tuple(map(self._excerpt, chosen)), pooled=pooled)
        found = self._covering(self.allowed) if self.allowed else []
        if not (found := found + self._from_prompt(found)):
            return self.probe
        found.insert(0, found.pop(int(self.nearness[found].argmax())))
        background = self._background(found, _OF_BRIEF * self.corpus.brevity)
        whole = self._excerpt(found, background)
        before = plain(response[max(0, self.probe.claim.start - _LEAST) : self.probe.claim.start])
        derived, facts = worked_out(
            self.probe.statement, question, before, whole.passages, self.corpus
        )
        nearest = [self._excerpt(found[:1])] * (len(found) > 1)
        probe = replace(self.probe, excerpts=(*nearest, _with(whole, facts)), derived=derived)
        if not self.is_fast and (more := self._background(found, _WIDER)) != background:
            return replace(probe, wider=_with(self._excerpt(found, more), facts))
        return probe

    def _from_sample(self, numbers: list[int]) -> list[int]:
        first = numbers[int(self.nearness[numbers].argmax())]
        lacking = self._lacking([first])

        def gain(number: int) -> tuple[float, float]:
            held = self.corpus.passages[number].terms
            return sum(w for term, w in lacking.items() if term in held), self.nearness[number]

        second = max(numbers, key=gain)
        return [first, second] if gain(second)[0] else [first]

    def _covering(self, allowed: list[int]) -> list[int]:
        said, passages = self.probe.statement, self.corpus.passages
        barred = np.full(len(passages), -np.inf)
        barred[allowed] = 0
        chosen = [int((self.nearness + barred).argmax())]
        size, weight = len(passages[chosen[0]].reading), _weight(passages[chosen[0]])
        # A claim that sums up many passages is read against as many as the model takes.
        least, most = (_MOST, _MOST * 1.5) if _SUMS_UP.search(said) else (_LEAST, _MOST)
        while len(chosen) < len(allowed):
            barred[chosen] = -np.inf
            gains = self.corpus.coverage(self._lacking(chosen))
            best = int((gains + self.nearness / 4 + barred).argmax())
            size += len(passages[best].reading)
            if size * weight > (most if gains[best] or len(chosen) == 1 else least):
                break
            chosen.append(best)
        return chosen

    def _from_prompt(self, chosen: list[int]) -> list[int]:
        """The user's own case if it adds a word, and a system turn if documents are silent."""
        passages, found = self.corpus.passages, list[int]()
        for number in self._best(self._stated(), 2):
            adds = passages[number].terms & self._lacking(chosen + found).keys()
            is_own_case = passages[number].role == "user"
            if any(is_own_case or not term[0].isdigit() for term in adds):
                found.append(number)
        return found

    def _stated(self) -> list[int]:
        """What the prompt says. It is no evidence that something was done."""
        if self.probe.claim.kind in ("action", "inaction", "absence"):
            return []
        return [n for n, passage in enumerate(self.corpus.passages) if passage.role]

    def _background(self, chosen: list[int], length: float) -> list[int]:
        """A paraphrase, or a step of reasoning, may rest on what shares no word with it."""
        if self.corpus.is_reference:
            return []
        passages = self.corpus.passages
        found = self._best([n for n in self._stated() if passages[n].role == "user"], 3)
        room = length / _weight(passages[chosen[0]]) - sum(len(passages[n].reading) for n in chosen)
        rest = [n for n in self.allowed if n not in chosen] if room > 0 else []
        for number in self._best(rest, None):
            if (room := room - len(passages[number].reading)) < 0:
                break
            found.append(number)
        return found

    def _lacking(self, chosen: list[int]) -> dict[str, float]:
        held = frozenset().union(*(self.corpus.passages[n].terms for n in chosen))
        return {term: weight for term, weight in self.weights.items() if term not in held}

    def _excerpt(self, chosen: list[int], background: Sequence[int] = ()) -> Excerpt:
        passages, leads = self.corpus.passages, self.corpus.leads
        led = [n for n in chosen if n in leads and self._needs_lead(n, is_nearest=n == chosen[0])]
        read = list(dict.fromkeys([*chosen, *(leads[n] for n in led)]))
        every = [passages[n] for n in sorted({*read, *background})]
        text = respell(joined(every), self.probe.statement)
        coverage = round(1 - sum(self._lacking(chosen).values()), 9) if self.weights else 0
        behind = tuple(passages[n] for n in background if n not in read)
        return Excerpt(tuple(passages[n] for n in read), text, coverage, behind)

    def _needs_lead(self, number: int, *, is_nearest: bool) -> bool:
        """A result needs its call, and a pronoun its antecedent where the claim may hang on it."""
        passage = self.corpus.passages[number]
        is_named = self.weights.keys() & terms(passage.about)
        return (
            passage.step is not None
            or bool(is_named)
            or (is_nearest and not self.corpus.is_sampled)
        )
