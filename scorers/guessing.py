"""Whether samples differ as guesses do, or only in what they cover and how they word it."""

from functools import lru_cache

from selfcheck.evidence.corpus import Corpus
from selfcheck.values.compare import rivals

# In distinct words. Short samples differ by what each has room for, so their silence says little.
_SHORT, _FULL = 30, 60
_COMPARED = 40


@lru_cache(maxsize=4)
def features(corpus: Corpus) -> dict[str, float]:
    size = sum(map(len, corpus.postings.values()))
    room = (_FULL - size / len(corpus.by_document)) / (_FULL - _SHORT)
    return {
        "conflicts": _conflicts(corpus),
        "brevity": min(1, max(0, room)),
        "other_words": max(_disagreement(corpus), 0.45) - 0.55,
    }


def _disagreement(corpus: Corpus) -> float:
    """The share of one sample's words that another lacks."""
    counts = [corpus.spread(word) for word in corpus.postings]
    pairs = sum(counts) * (len(corpus.by_document) - 1)
    return 1 - sum(n * (n - 1) for n in counts) / pairs if pairs else 0


def _conflicts(corpus: Corpus) -> float:
    """How often two samples that speak of the same thing give it different values."""
    valued = [p for p in corpus.passages if p.quantities][:_COMPARED]
    agreed = disputed = 0
    for passage in valued:
        words = {term for term in passage.terms if not term[0].isdigit()}
        alike = [
            p
            for p in valued
            if p.key != passage.key and 3 * len(words & p.terms) >= max(3, len(words))
        ]
        for value in passage.quantities[:3]:
            for other in alike if not value.soft else ():
                if corpus.values_by_document[other.key].hold(value):
                    agreed += 1
                elif any(rivals(q, value) for q in other.quantities[:6]):
                    disputed += 1
    return disputed / (agreed + disputed + 4)
