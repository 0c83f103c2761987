"""`nli`: does the nearest evidence entail a statement, or contradict it?"""

import math
from collections.abc import Sequence
from statistics import fmean

from selfcheck.core.result import Stance, Verdict
from selfcheck.scorers.base import Excerpt, Finding, Probe, Task
from selfcheck.scorers.runtime.entailment import Relation, entailment
from selfcheck.text.language import detect
from selfcheck.text.passages import Passage
from selfcheck.text.words import terms

Readings = dict[Excerpt, Relation]

# How many samples are read at first, and how many where those leave the matter open.
_SAMPLES = {"fast": (2, 2), "default": (3, 6)}
_REREAD = 3
_MOST_FITTED = 20
_CLEAR = 0.5
_AGREED = 0.75
_CONTRADICTS = 0.8
# Log-odds beyond this say nothing more.
_SURE = 8


class NliScorer:
    name = "nli"

    async def score(self, task: Task) -> list[Finding]:
        return await (_against_samples if task.method == "consistency" else _against_documents)(
            task
        )


async def _read(
    model: str, probes: Sequence[Probe], chosen: Sequence[Sequence[Excerpt]]
) -> list[Readings]:
    pairs = [
        (e.text, probe.statement) for probe, some in zip(probes, chosen, strict=True) for e in some
    ]
    relations = iter(await entailment(model).relate(pairs) if pairs else ())
    return [{excerpt: next(relations) for excerpt in some} for some in chosen]


def _odds(against: float, favour: float) -> float:
    """Log-odds, scaled to lie between -1 and 1."""
    return max(-1, min(1, math.log((against + 1e-9) / (favour + 1e-9)) / _SURE))


def _lean(relation: Relation) -> float:
    # A model with two labels cannot tell contradiction from silence.
    return _odds(relation.contradicts or relation.neutral, relation.entails)


def _doubt(relation: Relation) -> float:
    return _odds(1 - relation.entails, relation.entails)


def _is_about(excerpt: Excerpt, probe: Probe) -> bool:
    """NLI models call unrelated text a contradiction, so one must be about the same matter."""
    if detect(excerpt.text) != detect(probe.statement):
        return probe.is_near_in_meaning
    words = set(terms(probe.statement))
    shared = len(words & set(terms(excerpt.text))) / len(words) if words else 0
    return shared >= 0.5 or (shared > 0 and probe.similarity >= 0.6)


async def _against_samples(task: Task) -> list[Finding]:
    probes, small, large = task.probes, task.models.nli, task.models.confirming_nli
    first, most = _SAMPLES[task.preset]
    readings = await _read(small, probes, [probe.excerpts[:first] for probe in probes])
    unclear = [not _is_clear(found) for found in readings]
    more = [p.excerpts[first:most] * is_open for p, is_open in zip(probes, unclear, strict=True)]
    readings = [a | b for a, b in zip(readings, await _read(small, probes, more), strict=True)]
    # Where the samples run out with the matter still open, the larger model reads the nearest.
    spare = min(_REREAD, max(0, most - len(probes[0].excerpts)))
    counts = [spare * is_open for is_open in unclear]
    again = [p.excerpts[:n] if large else () for p, n in zip(probes, counts, strict=True)]
    seconds = await _read(large or small, probes, again)
    disputes = [_dispute(*each) for each in zip(probes, readings, strict=True)]
    confirmations = await _read(large or small, probes, disputes)
    return [
        _on_samples(*each) for each in zip(probes, readings, seconds, confirmations, strict=True)
    ]


def _is_clear(readings: Readings) -> bool:
    leans = [_lean(relation) for relation in readings.values()]
    return min(leans) > _CLEAR or max(leans) < -_CLEAR


def _votes(readings: Readings) -> tuple[list[Excerpt], list[Excerpt]]:
    return (
        [excerpt for excerpt, relation in readings.items() if relation.entails >= 0.5],
        [excerpt for excerpt, relation in readings.items() if relation.contradicts >= 0.5],
    )


def _dispute(probe: Probe, readings: Readings) -> list[Excerpt]:
    """If most samples seem to contradict the statement, the nearest, for a second opinion."""
    agreeing, against = _votes(readings)
    if len(against) * 2 < len(readings) or len(against) <= 2 * len(agreeing):
        return []
    return [excerpt for excerpt in against if _is_about(excerpt, probe)][:1]


def _on_samples(
    probe: Probe, readings: Readings, second: Readings, confirmation: Readings
) -> Finding:
    agreeing, against = _votes(readings | second)[0], _votes(readings)[1]
    confirmed = any(relation.contradicts >= _CONTRADICTS for relation in confirmation.values())
    relations = [*readings.values(), *second.values()]
    score = fmean(1 / (1 + math.exp(-_SURE * _lean(relation))) for relation in relations)
    signals = {
        "lean": fmean(map(_lean, relations)),
        "uncovered": 1 - fmean(excerpt.coverage for excerpt in probe.excerpts),
        "spread": probe.spread,
        # The nearest of many samples is nearer by chance alone.
        "draws": math.log(min(len(probe.excerpts), _MOST_FITTED)),
        "entails": max(relation.entails for relation in relations),
        "agreeing": len(agreeing) / len(readings),
        "plain": float(confirmed and len(against) == len(readings) > 1),
    }
    read = (
        f"{len(readings)} samples"
        if len(readings) == len(probe.excerpts)
        else f"the {len(readings)} nearest samples"
    )
    verdict: Verdict | None = None
    stances: dict[Excerpt, Stance] = dict.fromkeys(agreeing, "supports")
    why = f"{len(agreeing)} of {read} say the same" if agreeing else "no sample says the same"
    if confirmed:
        against = [excerpt for excerpt in against if _is_about(excerpt, probe)]
        stances = {e: "contradicts" if e in against else "supports" for e in (*against, *agreeing)}
        verdict, why = "contradicted", f"{len(against)} of {read} say otherwise"
    elif len(agreeing) >= min(3, _AGREED * len(readings)) and len(agreeing) > len(against):
        verdict = "supported"
    order = dict.fromkeys([*stances, *readings])
    evidence = [(excerpt.passages[0], stances.get(excerpt, "neutral")) for excerpt in order]
    return Finding(score, signals, verdict, None, why, evidence)


async def _against_documents(task: Task) -> list[Finding]:
    probes, models = task.probes, task.models
    large = models.confirming_nli or models.nli
    model = models.nli if task.preset == "fast" else large
    readings = await _read(model, probes, [probe.excerpts[-1:] for probe in probes])
    # Other passages can mislead the model, so where joined ones fail, the nearest is read alone.
    alone = [
        [e for e in probe.excerpts[:-1] if _is_about(e, probe) and not _votes(r)[0]]
        for probe, r in zip(probes, readings, strict=True)
    ]
    readings = [b | a for a, b in zip(readings, await _read(model, probes, alone), strict=True)]
    disputes = [
        [
            e
            for e in list(r)[:1]
            if r[e].contradicts >= _CONTRADICTS and _is_about(e, p) and _votes(r)[1] == list(r)
        ]
        for p, r in zip(probes, readings, strict=True)
    ]
    seconds = await _read(large, probes, disputes)
    return [_on_documents(*each) for each in zip(probes, readings, seconds, strict=True)]


def _on_documents(probe: Probe, readings: Readings, second: Readings) -> Finding:
    best = max(readings, key=lambda excerpt: readings[excerpt].entails)
    entails = readings[best].entails
    signals = {"doubt": _doubt(readings[best]), "entails": entails}
    for excerpt, relation in second.items():
        if relation.contradicts >= _CONTRADICTS:
            signals["contradicted"] = 1
            signals["plain"] = float(
                relation.contradicts >= 0.95
                and len(excerpt.passages) == 1
                and excerpt.coverage >= 0.6
            )
            evidence: list[tuple[Passage, Stance]] = [(excerpt.passages[0], "contradicts")]
            return Finding(
                1 - entails, signals, "contradicted", None, "the source says otherwise", evidence
            )
    evidence = [(passage, "neutral") for passage in _needed(best, probe)]
    return Finding(
        1 - entails, signals, "supported" if entails >= 0.9 else None, None, "", evidence
    )


def _needed(excerpt: Excerpt, probe: Probe) -> list[Passage]:
    """The nearest passage, and those that add a word of the statement."""
    lacking, needed = set(terms(probe.statement)), list[Passage]()
    for passage in excerpt.passages:
        if not needed or lacking & passage.terms:
            needed.append(passage)
            lacking -= passage.terms
    return needed
