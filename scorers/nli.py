"""`nli`: does the nearest evidence entail a statement, and which of its words does it not?"""

import math
from collections.abc import Sequence
from statistics import fmean

import numpy as np

from selfcheck.core.result import Stance
from selfcheck.evidence.passages import Passage
from selfcheck.evidence.probe import Excerpt, Probe
from selfcheck.models.entailment import Relation, entailment
from selfcheck.scorers.base import Finding, Remark, Task
from selfcheck.text.sentences import Span
from selfcheck.text.words import terms

Readings = dict[Excerpt, Relation]

# How many samples are read at first, and how many where those leave the matter open.
_SAMPLES = {"fast": (2, 2), "default": (3, 5), "accurate": (5, 6)}
_MOST_FITTED = 20
# Below these log-odds the first model settles a claim.
_PLAIN = -2.0
_CLEAR = 2.0
# Above these a claim is read again with more of the documents, which may bear it out after all.
_DOUBTED = 0.3
# Log-odds beyond this say nothing more.
_SURE = 6
# Tokens within these log-odds of the worst, or of an even chance, are at fault too.
_NEAR = 1.0


class NliScorer:
    name = "nli"

    async def score(self, task: Task) -> list[Finding]:
        if task.method == "reference":
            return await _against_reference(task)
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


def _at_fault(relations: Sequence[Relation]) -> list[Span]:
    """The token that is least supported, and those near to it."""
    marked = [relation.faults for relation in relations if relation.faults]
    if not marked:
        return []
    odds = np.mean([[each for *_, each in faults] for faults in marked], axis=0)
    cut = min(float(odds.max()), 0) - _NEAR
    return [token[:2] for token, z in zip(marked[0], odds, strict=True) if z >= cut]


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
    # No one sample may hold all of a statement that several bear out together.
    unsettled = [
        [p.pooled] if p.pooled and min(r.doubt for r in found.values()) > _PLAIN else []
        for p, found in zip(probes, readings, strict=True)
    ]
    pooled = await _read(models[-(task.preset != "fast")], probes, unsettled)
    return [_on_samples(*each) for each in zip(probes, readings, seconds, pooled, strict=True)]


def _is_clear(readings: Readings) -> bool:
    doubts = [relation.doubt for relation in readings.values()]
    return min(doubts) > _CLEAR or max(doubts) < -_CLEAR


def _votes(readings: Readings) -> tuple[list[Excerpt], list[Excerpt]]:
    agreeing = [
        e for e, r in readings.items() if r.entails >= 0.5 or (r.doubt < -1 and r.contradicts < 0.5)
    ]
    return agreeing, [excerpt for excerpt, r in readings.items() if r.contradicts >= 0.5]


def _dispute(readings: Readings) -> list[Excerpt]:
    """The two that seem most against the statement, unless most of the others are for it."""
    agreeing, against = _votes(readings)
    against = [excerpt for excerpt in against if excerpt.coverage > 0]
    against.sort(key=lambda excerpt: -readings[excerpt].contradicts * (0.5 + excerpt.coverage))
    return against[:2] if len(against) >= len(agreeing) else []


def _on_samples(probe: Probe, readings: Readings, second: Readings, pooled: Readings) -> Finding:
    (agreeing, against), relations = _votes(readings), list(readings.values())
    confirmed = [excerpt for excerpt, r in second.items() if r.contradicts >= 0.5]
    against = [e for e in against if e in confirmed or (len(confirmed) == 2 and e not in second)]
    words = _at_fault([*pooled.values()] or [second[e] for e in confirmed] or relations)
    # A model with two labels cannot tell contradiction from silence.
    odds = [_odds(r.contradicts or r.neutral, r.entails) for r in relations]
    seconds = sorted((relation.contradicts for relation in second.values()), reverse=True)
    joint = min(pooled.values() or relations, key=lambda relation: relation.doubt)
    is_borne = joint.contradicts < 0.5 and (joint.entails >= 0.5 or joint.doubt < -1)
    features = {
        "pooled_doubt": _bounded(joint.doubt),
        "pooled_contradiction": joint.contradicts,
        "pooled_against": _odds(joint.contradicts, 1 - joint.contradicts),
        "against": fmean(odds),
        "disputed": len(against) / len(readings),
        "second_contradiction": sum(seconds[:1]),
        "both_contradict": sum(seconds[1:]),
        "near_contradiction": max(
            (r.contradicts * e.coverage for e, r in second.items()), default=0
        ),
        "lone_contradiction": sum(seconds[:1]) * (not agreeing),
        "confirmed": float(bool(agreeing) or is_borne),
        "general": float(probe.claim.kind in ("general", "advice") and not against),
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

    same, other = (
        f"{len(some)} of {read} say{'s' * (len(some) == 1)}" for some in (agreeing, against)
    )
    if against:
        doubt = f"{other} otherwise"
    elif agreeing or is_borne:
        doubt = "the samples bear out some of it, but too weakly to call"
    else:
        doubt = f"none of {read} confirms it"
    remarks = [
        *[remark("contradicts", f"{other} otherwise")] * bool(against),
        *[remark("supports", f"{same} the same")] * bool(agreeing),
        *_of_the_pool(probe, joint, is_borne=is_borne, words=words),
        remark("neutral", doubt),
    ]
    return Finding(fmean(map(_chance, odds)), features, remarks)


def _of_the_pool(
    probe: Probe, joint: Relation, *, is_borne: bool, words: Sequence[Span]
) -> list[Remark]:
    passages = probe.pooled.passages if probe.pooled else ()
    if joint.contradicts >= 0.5:
        shown: list[tuple[Passage, Stance]] = [(p, "contradicts") for p in passages[:1]]
        return [
            Remark(
                "contradicts",
                "the nearest sentences of the samples say otherwise",
                shown,
                None,
                words,
            )
        ]
    said = Remark(
        "supports", "the samples bear it out between them", [(p, "supports") for p in passages]
    )
    return [said] * is_borne


async def _against_reference(task: Task) -> list[Finding]:
    """A statement gives the reference if either entails the other, as either may say more."""
    model = entailment(task.models.nli[-(task.preset != "fast")])
    nearest = [probe.excerpts[0] for probe in task.probes]
    pairs = [(e.text, probe.statement) for e, probe in zip(nearest, task.probes, strict=True)]
    relations = await model.relate([each for pair in pairs for each in (pair, pair[::-1])])
    found = []
    for excerpt, follows, gives in zip(nearest, relations[::2], relations[1::2], strict=True):
        features = {
            "not_given": _odds(1 - gives.entails, gives.entails),
            "unentailed": _odds(1 - follows.entails, follows.entails),
            "contradiction": min(follows.contradicts, gives.contradicts),
            "near_contradiction": min(follows.contradicts, gives.contradicts) * excerpt.coverage,
            "confirmed": float(max(follows.entails, gives.entails) > 0.1),
        }
        said: dict[Stance, str] = {
            "supports": "it gives the reference answer",
            "contradicts": "the reference says otherwise",
            "neutral": "it does not give the reference answer",
        }
        remarks = [Remark(s, text, [(excerpt.passages[0], s)]) for s, text in said.items()]
        # "365 days, not 366" holds the reference's words, and denies it.
        facts = ["unconfirmed"] * (gives.contradicts >= 0.5)
        found.append(Finding(1 - max(follows.entails, gives.entails), features, remarks, facts))
    return found


async def _against_documents(task: Task) -> list[Finding]:
    probes, models, is_fast = task.probes, task.models.nli, task.preset == "fast"

    def again(probe: Probe, found: Readings) -> list[Excerpt]:
        [(excerpt, relation)] = found.items()
        if is_fast:  # the small model calls unrelated text a contradiction
            is_plain = relation.doubt > _CLEAR or excerpt.coverage > 0.9
            return [excerpt] * (relation.contradicts > 0.9 and is_plain)
        return [probe.wider] if probe.wider and relation.doubt > _DOUBTED else []

    firsts = await _read(models[0 if is_fast else -1], probes, [p.excerpts[-1:] for p in probes])
    seconds = await _read(models[-1], probes, list(map(again, probes, firsts)))
    return [
        _on_documents(probe, *(second or first).popitem(), task.question)
        for probe, first, second in zip(probes, firsts, seconds, strict=True)
    ]


def _on_documents(probe: Probe, excerpt: Excerpt, relation: Relation, question: str) -> Finding:
    words = _at_fault([relation])
    features = {
        "doubt": _bounded(relation.doubt),
        "contradiction": relation.contradicts,
        # NLI sees contradictions in loosely related text, but seldom in the statement's own words.
        "agreed_contradiction": relation.contradicts * excerpt.coverage**2,
        "against": _odds(relation.contradicts, 1 - relation.contradicts),
        # Only a question brings a case that the source may be applied to.
        "unasked": float(not question),
        "confirmed": 1,
    }
    needed = _needed(probe.statement, excerpt)
    agrees, differs = (
        ("is silent on this", "does speak of this")
        if probe.claim.kind == "absence"
        else ("says so", "says otherwise")
    )
    remarks = [
        Remark(
            "supports",
            f"the {'prompt' if needed[0].role else 'source'} {agrees}",
            [(p, "neutral" if probe.claim.kind == "absence" else "supports") for p in needed],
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
    return Finding(_chance(features["doubt"]), features, remarks)


def _needed(statement: str, excerpt: Excerpt) -> list[Passage]:
    """The nearest passage, and those that were read with it and add a word of the statement."""
    lacking, needed = set(terms(statement)), list[Passage]()
    for passage in (*excerpt.passages, *excerpt.background):
        if not needed or lacking & passage.terms:
            needed.append(passage)
            lacking -= passage.terms
    return needed
