"""Every rule that may overrule the verdict model. Each moves the score, so the two still agree.

None guesses at language: each keeps a promise of the product, or does what the user set up.
"""

from collections.abc import Collection, Mapping

from selfcheck.pipeline.weights import Band, Signals
from selfcheck.scorers.base import Probe
from selfcheck.text.words import names

OWN_FLAG, _OWN_DOUBT = 0.6, 0.5
# Samples that share less than half of their words differ by nature.
_DIFFER = 0.5


def facts_of(probe: Probe, signals: Signals) -> list[str]:
    """All that the rules know of a claim. A result keeps them, so it can be decided again."""
    holding = {
        # Shared words, or the lack of a contradiction, are no support: something must read it.
        "unconfirmed": not signals.get("confirmed") and not _is_verbatim(probe),
        "may_differ": may_differ(probe, signals),
        "judge_skips": signals.get("judge_skips"),
    }
    return [fact for fact, holds in holding.items() if holds]


def overruled(score: float, facts: Collection[str], own: Mapping[str, float], band: Band) -> float:
    low, high = band
    if "unconfirmed" in facts:
        score = max(score, low)
    if "may_differ" in facts:
        score = min(score, low)
    # A user's scorer flags a claim alone, and otherwise costs the others nothing.
    worst = max(own.values(), default=0)
    if worst >= OWN_FLAG:
        return max(score, worst, high)
    return max(score, low) if worst >= _OWN_DOUBT else score


def may_differ(probe: Probe, signals: Signals) -> bool:
    """There are many ways to give sound advice, so samples need only not dispute it."""
    if not probe.corpus.is_sampled:
        return False
    is_general = probe.corpus.discord >= _DIFFER and (
        probe.kind == "general" or (probe.corpus.advises and not names(probe.statement))
    )
    is_loose = probe.kind == "advice" or is_general
    disputed = max(
        signals.get(name, 0) for name in ("disputed", "other_value", "judge_contradicts")
    )
    return is_loose and disputed <= 0.5


def _is_verbatim(probe: Probe) -> bool:
    def squashed(text: str) -> str:
        return "".join(text.split()).casefold().rstrip(".。!！")

    said = squashed(probe.statement)
    return any(squashed(p.reading) == said for excerpt in probe.excerpts for p in excerpt.passages)
