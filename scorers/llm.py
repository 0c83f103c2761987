"""`llm`: a judge reads all claims against the documents, or against each sample, in one call."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from selfcheck.core.case import as_text
from selfcheck.core.errors import FATAL_CODES, ProviderError
from selfcheck.core.result import Stance, Verdict
from selfcheck.core.tasks import gather, in_thread
from selfcheck.scorers.base import Finding, Judge, Probe, Task
from selfcheck.scorers.corpus import Corpus
from selfcheck.scorers.judging import TEXT, Entry, ask_each
from selfcheck.text.passages import Passage
from selfcheck.text.words import terms

_ERROR_TYPES = ("entity", "relation", "number", "logic", "fabrication")
_FIELDS = {
    "quote": TEXT,
    "verdict": {"type": "string", "enum": ["supported", "contradicted", "unsupported"]},
    "error_type": {"type": "string", "enum": ["none", *_ERROR_TYPES]},
}
_WORDS: dict[Verdict, re.Pattern[str]] = {
    "contradicted": re.compile(r"(?:contradict|refute)\w*\b|相?矛盾"),
    "unsupported": re.compile(r"(?:no|false|unsupported|not[ _]\w+|neutral)\b|否|不|未|[无無]"),
    "supported": re.compile(
        r"(?:yes|true|supported|entailed)\b(?!\W+(?:no|false)\b)|是(?!否)|支持|[对對](?!不)"
    ),
}
_STANCES: dict[str, Stance] = {"supported": "supports", "contradicted": "contradicts"}
_SCORES = {"supported": 0.0, "unsupported": 0.75, "contradicted": 1.0}
# Above this many characters the judge reads the selected passages, and not whole documents.
_WHOLE = 60_000


@dataclass(frozen=True)
class Ruling:
    verdict: Verdict
    error_type: str | None
    quote: str | None
    """None in a plain-word reply."""


def read_ruling(_: int, entry: Entry) -> Ruling | None:
    said = str(
        entry.get("plain", entry.get("verdict", entry.get("answer", entry.get("supported", ""))))
    )
    said = re.sub(r"^\W*(?:(?:verdict|answer|答案?|结论)\W+)?", "", said.lower())
    verdict = next((verdict for verdict, words in _WORDS.items() if words.match(said)), None)
    if verdict is None:
        return None
    error_type = entry.get("error_type") if entry.get("error_type") in _ERROR_TYPES else None
    return Ruling(verdict, error_type, None if "plain" in entry else str(entry.get("quote") or ""))


class LlmScorer:
    name = "llm"

    async def score(self, task: Task) -> list[Finding | None]:
        assert task.judge is not None
        if task.method == "consistency":
            return await _against_samples(task, task.judge)
        shared = {"documents": await in_thread(shown_documents, task.probes)}
        rulings = await _ask(task, task.judge, "documents", shared)
        return await in_thread(
            lambda: [
                _on_documents(probe, rulings[i]) if i in rulings else None
                for i, probe in enumerate(task.probes)
            ]
        )


async def _ask(task: Task, judge: Judge, prompt: str, shared: dict[str, Any]) -> dict[int, Ruling]:
    items = {i: {"statement": probe.statement} for i, probe in enumerate(task.probes)}
    shared = shared | ({"question": task.question[-2000:]} if task.question else {})
    return await ask_each(judge, prompt, shared, items, _FIELDS, read_ruling)


def shown_documents(probes: Sequence[Probe]) -> list[Any]:
    corpora = dict.fromkeys(probe.corpus for probe in probes)
    whole = [document.content for corpus in corpora for document in corpus.documents.values()]
    if sum(len(as_text(content)) for content in whole) <= _WHOLE:
        return list({as_text(content): content for content in whole}.values())
    near = (p for probe in probes for excerpt in probe.excerpts for p in excerpt.passages)
    return list(dict.fromkeys(passage.text for passage in near))


def _on_documents(probe: Probe, ruling: Ruling) -> Finding:
    quoted = locate(ruling.quote or "", probe.corpus)
    if ruling.verdict == "supported" and ruling.quote is not None and not quoted:
        why = "the judge's quote is not in the documents"
        return Finding(_SCORES["unsupported"], {"unquoted": 1}, "unsupported", None, why)
    why = (
        "the judge finds nothing that bears it out"
        if ruling.verdict == "unsupported"
        else f"the judge finds it {ruling.verdict}"
    )
    why += f": “{ruling.quote}”" if quoted and ruling.verdict != "unsupported" else ""
    stance = _STANCES.get(ruling.verdict, "neutral")
    evidence = [(passage, stance) for passage in quoted]
    return Finding(
        _SCORES[ruling.verdict],
        {"quoted": bool(quoted)},
        ruling.verdict,
        ruling.error_type,
        why,
        evidence,
    )


def _loose(text: str) -> str:
    return re.sub(r"[\s\"'“”‘’*]+", "", text).casefold()


def locate(quote: str, corpus: Corpus, only: int | None = None) -> list[Passage]:
    """Where each piece of a quote stands. Nothing, unless every piece is really there."""
    found = []
    for piece in filter(str.strip, re.split(r"\.{3}|…+", quote)):
        needle, weights = _loose(piece).rstrip(".。"), corpus.weights(terms(piece))
        holders = [
            index
            for index, document in corpus.documents.items()
            if only in (None, index) and needle in _loose(as_text(document.content))
        ]
        numbers = [n for index in holders for n in corpus.by_document.get(index, ())]
        numbers = numbers or [
            n for n, p in enumerate(corpus.passages) if p.field and needle in _loose(p.text)
        ]
        if not numbers or not weights:
            return []
        covered = corpus.coverage(weights)
        passage = corpus.passages[max(numbers, key=lambda n: covered[n])]
        found.append(_narrowed(passage, piece.strip(), corpus))
    return found


def _narrowed(passage: Passage, piece: str, corpus: Corpus) -> Passage:
    content = corpus.documents[passage.index].content
    if (
        not isinstance(content, str)
        or passage.start is None
        or not content.startswith(passage.text, passage.start)
    ):
        return passage  # data, or a part of a longer document
    start = content.find(piece, max(0, passage.start - len(piece)))
    return (
        passage if start < 0 else replace(passage, text=piece, start=start, end=start + len(piece))
    )


async def _against_samples(task: Task, judge: Judge) -> list[Finding | None]:
    corpus = task.probes[0].corpus
    errors: list[ProviderError] = []

    async def one(index: int) -> dict[int, Ruling]:
        try:
            return await _ask(
                task, judge, "consistency", {"sample": corpus.documents[index].content}
            )
        except ProviderError as error:
            if error.code in FATAL_CODES:
                raise
            errors.append(error)
            return {}

    by_sample = dict(
        zip(corpus.documents, await gather(partial(one, i) for i in corpus.documents), strict=True)
    )
    if len(errors) == len(by_sample):
        raise errors[0]
    return await in_thread(
        lambda: [
            _on_samples(probe, {index: r[i] for index, r in by_sample.items() if i in r})
            for i, probe in enumerate(task.probes)
        ]
    )


def _on_samples(probe: Probe, rulings: dict[int, Ruling]) -> Finding | None:
    if not rulings:
        return None
    votes = Counter(ruling.verdict for ruling in rulings.values())
    verdict: Verdict = "uncertain"
    if votes["contradicted"] > votes["supported"] and votes["contradicted"] * 3 >= len(rulings):
        verdict = "contradicted"
    elif votes["supported"] > 2 * votes["contradicted"] and votes["supported"] * 3 >= len(rulings):
        verdict = "supported"
    elif not votes["supported"]:
        verdict = "unsupported"
    nearest = {e.passages[0].index: e.passages[:1] for e in probe.excerpts}
    evidence = [
        (passage, _STANCES.get(ruling.verdict, "neutral"))
        for index, ruling in rulings.items()
        for passage in locate(ruling.quote or "", probe.corpus, index)[:1] or nearest.get(index, ())
    ]
    why = (
        f"by the judge, {votes['supported']} of {len(rulings)} samples agree and"
        f" {votes['contradicted']} disagree"
    )
    score = sum(_SCORES[ruling.verdict] for ruling in rulings.values()) / len(rulings)
    error_type = next((r.error_type for r in rulings.values() if r.verdict == "contradicted"), None)
    return Finding(score, {}, verdict, error_type, why, evidence)
