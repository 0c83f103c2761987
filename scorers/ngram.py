"""`ngram`: how much of a statement's wording the evidence lacks."""

import math

from selfcheck.core.tasks import in_thread
from selfcheck.scorers.base import Finding, Probe, Task
from selfcheck.text.words import terms


class NgramScorer:
    """Stemmed words in English, and character pairs in Chinese."""

    name = "ngram"

    async def score(self, task: Task) -> list[Finding]:
        check = _against_samples if task.method == "consistency" else _against_documents
        return await in_thread(lambda: [check(probe) for probe in task.probes])


def _against_samples(probe: Probe) -> Finding:
    """A word that one sample in four uses is far from unknown, hence the square root."""
    words = dict.fromkeys(terms(probe.statement))
    shares = [probe.corpus.spread(word) / len(probe.excerpts) for word in words]
    rare = 1 - sum(map(math.sqrt, shares)) / len(shares) if shares else 1
    return Finding(rare)


def _against_documents(probe: Probe) -> Finding:
    words = dict.fromkeys(probe.corpus.words(probe.statement))
    unseen = sum(word not in probe.corpus.postings for word in words)
    share = unseen / len(words) if words else 1
    uncovered = 1 - probe.excerpts[0].coverage
    signals = {"rare_words": share, "unseen_words": math.log1p(unseen), "uncovered": uncovered}
    return Finding(share, signals)
