"""`llm`: a judge reads all claims against the documents, or against each sample, in one call."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from selfcheck.core.case import as_text
from selfcheck.core.errors import FATAL_CODES, ProviderError
from selfcheck.core.result import Stance
from selfcheck.core.tasks import gather, in_thread
from selfcheck.scorers.base import Finding, Judge, Probe, Remark, Task
from selfcheck.scorers.corpus import Corpus
from selfcheck.scorers.judging import TEXT, Entry, ask_each, listed, record
from selfcheck.text.alignment import carried
from selfcheck.text.passages import Passage
from selfcheck.text.quantities import find
from selfcheck.text.words import terms

_ERROR_TYPES = ("entity", "relation", "number", "logic", "fabrication")
# From best to worst.
_SCORES = {"no_claim": 0.0, "supported": 0.0, "unsupported": 0.75, "contradicted": 1.0}
_FACT = record(
    words=TEXT,
    quote=TEXT,
    reason=TEXT,
    verdict={"type": "string", "enum": [*_SCORES]},
    error_type={"type": "string", "enum": ["none", *_ERROR_TYPES]},
)
_WORDS = {
    "no_claim": re.compile(r"no[_ ]claim|not a claim"),
    "contradicted": re.compile(r"(?:contradict|refute)\w*\b|相?矛盾"),
    "unsupported": re.compile(
        r"(?:no|false|unsupported|not[ _]\w+|neutral|partly|partially)\b|否|不|未|[无無]|部分"
        r"|(?:yes|true|supported)(?=\W+(?:and no|but|part|mostly|in part|only|except|to some))"
        r"|是的?\W*(?:但|部分|也不)"
    ),
    "supported": re.compile(
        r"(?:yes|true|supported|entailed)\b(?!\W+(?:or )?(?:no|false)\b)|是(?!否)|支持|[对對](?!不)"
    ),
}
_STANCES: dict[str, Stance] = {"supported": "supports", "contradicted": "contradicts"}
# Above this many characters the judge reads the selected passages, and not whole documents.
_WHOLE = 60_000
_ANSWER = 20_000


class Fact(NamedTuple):
    """The judge's ruling on one part of a claim."""

    verdict: str
    error_type: str | None
    quote: str | None
    """None in a plain-word reply."""
    words: str
    reason: str


def read_facts(_: int, entry: Entry) -> list[Fact] | None:
    """The worst first. A judge that does not split a claim gives its one fact in the entry."""
    parts = entry["facts"] if isinstance(entry.get("facts"), list) else [entry]
    facts = [_fact(part) if isinstance(part, dict) else None for part in parts]
    known = [fact for fact in facts if fact]
    return (
        sorted(known, key=lambda f: -list(_SCORES).index(f.verdict))
        if known and known == facts
        else None
    )


def _fact(entry: Entry) -> Fact | None:
    said = next(
        (str(entry[key]) for key in ("plain", "verdict", "answer", "supported") if key in entry), ""
    )
    said = re.sub(r"^\W*(?:(?:verdict|answer|答案?|结论)\W+)?", "", said.lower())
    if (verdict := next((v for v, words in _WORDS.items() if words.match(said)), None)) is None:
        return None
    error_type = entry.get("error_type") if entry.get("error_type") in _ERROR_TYPES else None
    quote, words, reason = (str(entry.get(key) or "") for key in ("quote", "words", "reason"))
    return Fact(verdict, error_type, None if "plain" in entry else quote, words, reason[:300])


class LlmScorer:
    name = "llm"

    async def score(self, task: Task) -> list[Finding | None]:
        assert task.judge is not None
        if task.probes[0].corpus.is_sampled:
            return await _against_samples(task, task.judge)
        shared = {"documents": await in_thread(shown_documents, task.probes)}
        rulings = await _ask(task, task.judge, "documents", shared)
        return await in_thread(
            lambda: [
                _on_documents(p, rulings[i]) if i in rulings else None
                for i, p in enumerate(task.probes)
            ]
        )


async def _ask(
    task: Task, judge: Judge, prompt: str, shared: dict[str, Any]
) -> dict[int, list[Fact]]:
    """Claims go as they were written, beside the whole answer."""
    written = (task.response[slice(*probe.span)] for probe in task.probes)
    items = {
        i: {"text": text if len(text) <= 1000 else task.probes[i].statement}
        for i, text in enumerate(written)
    }
    shared = shared | ({"question": task.question[-2000:]} if task.question else {})
    shared["answer"] = task.response[:_ANSWER]
    return await ask_each(judge, prompt, shared, items, {"facts": listed(_FACT)}, read_facts)


def shown_documents(probes: Sequence[Probe]) -> list[Any]:
    corpora = dict.fromkeys(probe.corpus for probe in probes)
    whole = [document.content for corpus in corpora for document in corpus.documents.values()]
    if sum(len(as_text(content)) for content in whole) <= _WHOLE:
        return list({as_text(content): content for content in whole}.values())
    near = (p for probe in probes for excerpt in probe.excerpts for p in excerpt.passages)
    return list(dict.fromkeys(passage.text for passage in near))


def _words(fact: Fact, probe: Probe) -> list[tuple[int, int]]:
    return carried([(0, len(fact.words))], fact.words, probe.statement)


def _on_documents(probe: Probe, facts: Sequence[Fact]) -> Finding:
    fact, score = facts[0], _SCORES[facts[0].verdict]
    if fact.verdict == "no_claim":
        return Finding(0, {"judge_skips": 1})
    backed = [(f, locate(f.quote or "", probe.corpus)) for f in facts if f.verdict == fact.verdict]
    stance = _STANCES.get(fact.verdict, "neutral")
    evidence = list({(p.key, p.text): (p, stance) for _, quoted in backed for p in quoted}.values())
    why = f"the judge finds it {fact.verdict}"
    why += f": {fact.reason}" if fact.reason else f": “{fact.quote}”" if backed[0][1] else ""
    if fact.verdict != "supported":
        words = [span for f in facts if _SCORES[f.verdict] for span in _words(f, probe)]
        signals = {"judge_rejects": 1.0, "judge_contradicts": float(fact.verdict == "contradicted")}
        return Finding(score, signals, [Remark(stance, why, evidence, fact.error_type, words)])
    # Nothing can be quoted for what the documents do not say.
    is_silence = probe.kind == "absence" or all(f.quote == "(silent)" for f, _ in backed)
    if not is_silence and any(
        f.quote is not None and f.quote != "(silent)" and not quoted for f, quoted in backed
    ):
        remark = Remark("neutral", "the judge's quote is not in the documents", (), "fabrication")
        return Finding(_SCORES["unsupported"], {"judge_misquotes": 1}, [remark])
    # A quote with no number in it cannot account for one, unless it is a count.
    counts = any(not q.soft for q in find(probe.statement))
    is_grounded = is_silence or (
        evidence and (not counts or any(f.reason or find(f.quote or "") for f, _ in backed))
    )
    signals = {"judge_quotes" if is_grounded else "judge_agrees": 1, "confirmed": 1}
    return Finding(0, signals, [Remark(stance, why, evidence)])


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
            n for n, p in enumerate(corpus.passages) if p.fields and needle in _loose(p.text)
        ]
        if not numbers or not weights:
            return []
        covered = corpus.coverage(weights)
        passage = corpus.passages[max(numbers, key=lambda n: covered[n])]
        found.append(_narrowed(passage, piece.strip(), corpus))
    return found


def _narrowed(passage: Passage, piece: str, corpus: Corpus) -> Passage:
    content = corpus.documents[passage.key].content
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

    async def one(index: int) -> dict[int, list[Fact]]:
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
            _on_samples(probe, {index: r[i][0] for index, r in by_sample.items() if i in r})
            for i, probe in enumerate(task.probes)
        ]
    )


def _on_samples(probe: Probe, rulings: dict[int, Fact]) -> Finding | None:
    if not rulings:
        return None
    votes, total = Counter(fact.verdict for fact in rulings.values()), len(rulings)
    nearest = {e.passages[0].index: e.passages[:1] for e in probe.excerpts}
    evidence = [
        (passage, _STANCES.get(fact.verdict, "neutral"))
        for index, fact in rulings.items()
        for passage in locate(fact.quote or "", probe.corpus, index)[:1] or nearest.get(index, ())
    ]
    agree, disagree = votes["supported"], votes["contradicted"]
    why = f"by the judge, {agree} of {total} samples agree and {disagree} disagree"
    against = next((fact for fact in rulings.values() if fact.verdict == "contradicted"), None)
    remarks = [Remark("supports", why, evidence)] * bool(votes["supported"]) + [
        Remark("neutral", why, evidence)
    ]
    remarks += (
        [Remark("contradicts", why, evidence, against.error_type, _words(against, probe))]
        if against
        else []
    )
    signals = {
        "judge_confirms": votes["supported"] / total,
        "judge_contradicts": votes["contradicted"] / total,
        "judge_silent": votes["unsupported"] / total,
        "judge_skips": float(votes["no_claim"] == total),
        "confirmed": float(bool(votes["supported"])),
    }
    return Finding(
        sum(_SCORES[fact.verdict] for fact in rulings.values()) / total, signals, remarks
    )
