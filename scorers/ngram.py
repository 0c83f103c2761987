"""`ngram`: how much of a statement's wording the evidence lacks."""

import math
from statistics import fmean, pstdev

from selfcheck.core.tasks import in_thread
from selfcheck.scorers.base import Finding, Probe, Task
from selfcheck.text.words import terms

# Samples that are more alike than any that were fitted on make a claim no safer.
_LEAST_DISCORD, _USUAL_DISCORD = 0.45, 0.55
# Samples of fewer words than this differ by what each has room for, and not only by guessing.
_FULL = 50


class NgramScorer:
    """Stemmed words in English, and character pairs in Chinese."""

    name = "ngram"

    async def score(self, task: Task) -> list[Finding]:
        return await in_thread(lambda: [_check(probe) for probe in task.probes])


def _check(probe: Probe) -> Finding:
    if probe.is_translated:
        return Finding(None, {"translated": 1})
    return _against_samples(probe) if probe.corpus.is_sampled else _against_documents(probe)


def _against_samples(probe: Probe) -> Finding:
    """A word that one sample in four uses is far from unknown, hence the square root."""
    corpus, covered = probe.corpus, [excerpt.coverage for excerpt in probe.excerpts]
    shares = [corpus.spread(word) / len(covered) for word in set(terms(probe.statement))]
    rare = 1 - fmean(map(math.sqrt, shares or [0]))
    fullness = min(1, corpus.size / len(covered) / _FULL)
    signals = {
        "rare_words": rare,
        "uncovered": 1 - fmean(covered),
        "spread": pstdev(covered),
        "discord": fullness**2 * (max(corpus.discord, _LEAST_DISCORD) - _USUAL_DISCORD),
        "number_discord": corpus.number_discord - 0.5,
        "refusals": corpus.refusals / (corpus.refusals + len(covered)),
    }
    return Finding(rare, signals)


def _against_documents(probe: Probe) -> Finding:
    derived = {t for q in probe.derived for t in terms(probe.statement[q.start : q.end])}
    words = set(probe.corpus.words(probe.statement)) - derived
    unseen = sum(word not in probe.corpus.postings for word in words)
    share = unseen / len(words) if words else float(not derived)
    nearest, joined = probe.excerpts[0].coverage, probe.excerpts[-1].coverage
    signals = {
        "rare_words": share,
        "unseen_words": math.log1p(unseen),
        "uncovered": 1 - joined,
        "scattered": joined - nearest,
        "distant": 1 - probe.similarity if probe.similarity else 0,
    }
    return Finding(share, signals)
