"""`nli`: does the nearest evidence entail a statement, and which of its words does it not?"""

import math
from collections.abc import Sequence
from statistics import fmean

import numpy as np

from selfcheck.core.result import Stance
from selfcheck.scorers.base import Excerpt, Finding, Probe, Remark, Task
from selfcheck.scorers.runtime.entailment import Relation, entailment
from selfcheck.text.passages import Passage
from selfcheck.text.words import terms

Readings = dict[Excerpt, Relation]

# How many samples are read at first, and how many where those leave the matter open.
_SAMPLES = {"fast": (2, 2), "default": (3, 5), "accurate": (5, 6)}
_MOST_FITTED = 20
# Below these log-odds the first model settles a claim.
_PLAIN = -2.0
_CLEAR = 2.0
# Log-odds beyond this say nothing more.
_SURE = 6
# Tokens within these log-odds of the worst, or of an even chance, are at fault too.
_NEAR = 0.5


class NliScorer:
    name = "nli"

    async def score(self, task: Task) -> list[Finding]:
        sampled = task.probes[0].corpus.is_sampled
        return await (_against_samples(task) if sampled else _against_documents(task))


async def _read(
    model: str, probes: Sequence[Probe], chosen: Sequence[Sequence[Excerpt]]
) -> list[Readings]:
    pairs = [
        (e.text, probe.statement) for probe, some in zip(probes, chosen, strict=True) for e in some
    ]
    relations = iter(await entailment(model).relate(pairs) if pairs else ())
    return [{excerpt: next(relations) for excerpt in some} for some in chosen]


def _bounded(odds: float) -> float:
    return max(-_SURE, min(_SURE, odds))


def _chance(odds: float) -> float:
    return 1 / (1 + math.exp(-odds))


def _odds(against: float, favour: float) -> float:
    return _bounded(math.log((against + 1e-9) / (favour + 1e-9)))


def _at_fault(relations: Sequence[Relation]) -> tuple[float, list[tuple[int, int]]]:
    """The log-odds of the token that is least supported, and the spans of those near to it."""
    marked = [relation.faults for relation in relations if relation.faults]
    if not marked:
        return 0, []
    odds = np.mean([[each for *_, each in faults] for faults in marked], axis=0)
    cut = min(float(odds.max()), 0) - _NEAR
    return float(odds.max()), [
        token[:2] for token, z in zip(marked[0], odds, strict=True) if z >= cut
    ]


async def _against_samples(task: Task) -> list[Finding]:
    probes, models = task.probes, task.models.nli
    (first, most), model = _SAMPLES[task.preset], models[-(task.preset == "accurate")]
    readings = await _read(model, probes, [probe.excerpts[:first] for probe in probes])
    more = [
        p.excerpts[first:most] * (not _is_clear(r)) for p, r in zip(probes, readings, strict=True)
    ]
    readings = [a | b for a, b in zip(readings, await _read(model, probes, more), strict=True)]
    # The small model calls unrelated text a contradiction, so the larger must confirm one.
    seconds = await _read(models[-1], probes, [_dispute(found) for found in readings])
    return [_on_samples(*each) for each in zip(probes, readings, seconds, strict=True)]


def _is_clear(readings: Readings) -> bool:
    doubts = [relation.doubt for relation in readings.values()]
    return min(doubts) > _CLEAR or max(doubts) < -_CLEAR


def _votes(readings: Readings) -> tuple[list[Excerpt], list[Excerpt]]:
    agreeing = [
        e for e, r in readings.items() if r.entails >= 0.5 or (r.doubt < -1 and r.contradicts < 0.5)
    ]
    return agreeing, [excerpt for excerpt, r in readings.items() if r.contradicts >= 0.5]


def _dispute(readings: Readings) -> list[Excerpt]:
    agreeing, against = _votes(readings)
    is_disputed = len(against) * 2 >= len(readings) and len(against) > 2 * len(agreeing)
    return [excerpt for excerpt in against[:1] if is_disputed and excerpt.coverage > 0]


def _on_samples(probe: Probe, readings: Readings, second: Readings) -> Finding:
    (agreeing, against), relations = _votes(readings), list(readings.values())
    against = against if any(r.contradicts >= 0.8 for r in second.values()) else []
    fault, words = _at_fault(relations)
    doubts = [_bounded(relation.doubt) for relation in relations]
    # A model with two labels cannot tell contradiction from silence.
    leans = [_odds(r.contradicts or r.neutral, r.entails) for r in relations]
    signals = {
        "doubt": fmean(doubts),
        "least_doubt": min(doubts),
        "fault": fault,
        "lean": fmean(leans),
        "worst_lean": max(leans),
        "disputed": len(against) / len(readings),
        "refuted": float(len(against) == len(readings)),
        "contradiction": max(relation.contradicts for relation in relations),
        "second_contradiction": max((r.contradicts for r in second.values()), default=0),
        "confirmed": float(bool(agreeing)),
        "undisputed_general": float(probe.kind in ("general", "advice") and not against),
        # The nearest of many samples is nearer by chance alone.
        "draws": math.log(min(len(probe.excerpts), _MOST_FITTED) / 5),
    }
    read = f"{len(readings)} samples"
    read = read if len(readings) == len(probe.excerpts) else f"the {len(readings)} nearest samples"
    stances: dict[Excerpt, Stance] = dict.fromkeys(readings, "neutral")
    stances |= dict.fromkeys(agreeing, "supports")
    stances |= dict.fromkeys(against, "contradicts")

    def remark(stance: Stance, text: str) -> Remark:
        shown = sorted(stances, key=lambda excerpt: stances[excerpt] != stance)
        return Remark(stance, text, [(e.passages[0], stances[e]) for e in shown], None, words)

    same = f"{len(agreeing)} of {read} say the same"
    remarks = [
        *[remark("contradicts", f"{len(against)} of {read} say otherwise")] * bool(against),
        *[remark("supports", same)] * bool(agreeing),
        remark(
            "neutral",
            f"only {same}"
            if 0 < len(agreeing) < len(readings)
            else f"{same}, yet some doubt remains"
            if agreeing
            else f"none of {read} confirms it",
        ),
    ]
    return Finding(fmean(map(_chance, leans)), signals, remarks)


async def _against_documents(task: Task) -> list[Finding]:
    """The larger model reads only what the smaller leaves open."""
    probes, (small, *larger) = task.probes, task.models.nli
    first = await _read(small, probes, [probe.excerpts[-1:] for probe in probes])
    readings = [list(found.values()) for found in first]
    for model in larger:
        unsettled = [
            p.excerpts[-1:] * _is_open(r[-1], p, task.preset)
            for p, r in zip(probes, readings, strict=True)
        ]
        for found, more in zip(readings, await _read(model, probes, unsettled), strict=True):
            found += more.values()
    return [_on_documents(*each) for each in zip(probes, readings, strict=True)]


def _is_open(relation: Relation, probe: Probe, preset: str) -> bool:
    if preset == "fast":  # only to confirm a contradiction
        return relation.contradicts > 0.9 and relation.doubt > _CLEAR
    return preset == "accurate" or probe.corpus.brevity == 1 or relation.doubt > _PLAIN


def _on_documents(probe: Probe, relations: Sequence[Relation]) -> Finding:
    first, last = relations[0], relations[-1]
    fault, words = _at_fault([last])
    signals = {
        "doubt": _bounded(last.doubt),
        "first_doubt": _bounded(first.doubt),
        "fault": fault,
        "unentailed": _odds(1 - last.entails, last.entails),
        "contradiction": last.contradicts,
        # NLI sees contradictions in loosely related text, but seldom in the statement's own words.
        "near_contradiction": last.contradicts * probe.excerpts[0].coverage,
        "agreed_contradiction": min(first.contradicts, last.contradicts)
        * probe.excerpts[-1].coverage ** 2,
        "confirmed": 1,
    }
    needed = _needed(probe)
    agrees, differs = (
        ("is silent on this", "does speak of this")
        if probe.kind == "absence"
        else ("says so", "says otherwise")
    )
    remarks = [
        Remark(
            "supports",
            f"the source {agrees}",
            [(p, "neutral" if probe.kind == "absence" else "supports") for p in needed],
        ),
        Remark("contradicts", f"the source {differs}", [(needed[0], "contradicts")], None, words),
        Remark(
            "neutral",
            "the evidence does not bear this out",
            [(p, "neutral") for p in needed],
            None,
            words,
        ),
    ]
    return Finding(_chance(signals["doubt"]), signals, remarks)


def _needed(probe: Probe) -> list[Passage]:
    """The nearest passage, and those that add a word of the statement."""
    lacking, needed = set(terms(probe.statement)), list[Passage]()
    for passage in probe.excerpts[-1].passages:
        if not needed or lacking & passage.terms:
            needed.append(passage)
            lacking -= passage.terms
    return needed
