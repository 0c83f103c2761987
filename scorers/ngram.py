"""`ngram`: how much of a statement's wording the evidence lacks."""

import math
import re
from dataclasses import replace
from statistics import fmean, pstdev

from selfcheck.core.tasks import in_thread
from selfcheck.evidence.probe import Probe
from selfcheck.scorers import guessing
from selfcheck.scorers.base import Finding, Task
from selfcheck.text.words import terms
from selfcheck.values.compare import Values
from selfcheck.values.quantities import find

_POLAR = re.compile(r"(?i)(?:yes|no|true|false)\b|[是对對不否能会會有没沒可]")


class NgramScorer:
    """Stemmed words in English, and character pairs in Chinese."""

    name = "ngram"

    async def score(self, task: Task) -> list[Finding]:
        return await in_thread(lambda: [_check(probe, task) for probe in task.probes])


def _check(probe: Probe, task: Task) -> Finding:
    if probe.is_translated:
        return Finding(None, {"translated": 1})
    if task.method == "reference":
        return _against_reference(
            probe, task.response[probe.claim.start : probe.claim.end], task.question[-2000:]
        )
    if probe.corpus.is_sampled:
        return _against_samples(probe)
    found = _against_documents(probe)
    return replace(found, facts=["unconfirmed"]) if _is_new_answer(probe, task) else found


def _is_new_answer(probe: Probe, task: Task) -> bool:
    """A bare name that nothing holds. Set in its question, it looks much like the evidence."""
    written = task.response[probe.claim.start : probe.claim.end].strip("*.。!！ ")
    if probe.claim.kind != "answer" or _POLAR.match(written) or find(written):
        return False
    words = set(terms(written))
    return bool(words) and words.isdisjoint([*probe.corpus.postings, *terms(task.question[-2000:])])


def _against_samples(probe: Probe) -> Finding:
    """A word that one sample in four uses is far from unknown, hence the square root."""
    corpus, covered = probe.corpus, [excerpt.coverage for excerpt in probe.excerpts]
    shares = [corpus.spread(word) / len(covered) for word in set(terms(probe.statement))]
    rare = 1 - fmean(map(math.sqrt, shares or [0]))
    features = {"rare_words": rare, "spread": pstdev(covered)}
    return Finding(rare, features | guessing.features(corpus))


def _against_documents(probe: Probe) -> Finding:
    derived = {t for q in probe.derived for t in terms(probe.statement[q.start : q.end])}
    words = set(probe.corpus.words(probe.statement)) - derived
    unseen = sum(word not in probe.corpus.postings for word in words)
    share = unseen / len(words) if words else float(not derived)
    nearest, joined = probe.excerpts[0].coverage, probe.excerpts[-1].coverage
    distant = 1 - probe.similarity if probe.similarity else 0
    features = {
        "rare_words": share,
        "unseen_words": math.log1p(unseen),
        "uncovered": 1 - joined,
        "scattered": joined - nearest,
        "unrelated": (distant * (1 - joined)) ** 3,
    }
    return Finding(share, features)


def _against_reference(probe: Probe, written: str, question: str) -> Finding:
    """Here the statement must hold the evidence's words, as far as they are not the question's."""
    said, asked, shares = set(terms(written)), set(terms(question)), []
    claimed = Values(find(probe.statement))
    for document in probe.corpus.documents.values():
        text = str(document.content)
        spelled = {t for q in find(text) if claimed.hold(q) for t in terms(text[q.start : q.end])}
        words = set(terms(text)) - asked or set(terms(text))
        shares.append(len(words & (said | spelled)) / len(words) if words else 0)
    lacking = 1 - max(shares)
    return Finding(
        lacking,
        {
            "lacks_reference": lacking,
            "lacks_some": float(lacking > 0),
            "lacks_all": float(lacking == 1),
            "confirmed": float(lacking < 1),
        },
    )
