"""`triples`: subject, relation and object from both sides, aligned by rule, then by the judge."""

from typing import Literal

from pydantic import BaseModel, Field

from selfcheck.evidence.probe import Probe
from selfcheck.scorers.base import Finding, Remark, Task, closer_look, worst
from selfcheck.scorers.judge.asking import Judge, ask_each
from selfcheck.text.words import NEGATION, terms, tokens

_MATCHES = {"same": 0.0, "absent": 0.75, "entity": 1.0, "relation": 1.0}


class Triple(BaseModel):
    subject: str
    relation: str
    object: str

    @property
    def parts(self) -> list[str]:
        return [self.subject, self.relation, self.object]


class _Sides(BaseModel):
    stated: list[Triple] = Field(min_length=1)
    evidenced: list[Triple]


class _Match(BaseModel):
    match: Literal["same", "absent", "entity", "relation"]


def _alike(one: str, other: str) -> bool:
    return (terms(one) or tokens(one)) == (terms(other) or tokens(other))


def align(stated: Triple, evidenced: list[Triple]) -> str | None:
    """The match, where the words alone settle it."""
    related = [triple for triple in evidenced if _alike(stated.relation, triple.relation)]
    same = [
        t for t in related if _alike(stated.subject, t.subject) and _alike(stated.object, t.object)
    ]
    if same:
        denied = bool(NEGATION.search(stated.relation))
        return (
            "same" if any(bool(NEGATION.search(t.relation)) == denied for t in same) else "relation"
        )
    # Swapped roles ("married") and other objects ("has") may or may not conflict.
    return None if evidenced else "absent"


async def compare(task: Task, judge: Judge) -> list[Finding]:
    claims = {
        i: {"statement": probe.statement, "evidence": [e.text for e in probe.excerpts[:3]]}
        for i, probe in enumerate(task.probes)
    }
    sides = await ask_each(judge, "triples", {}, claims, _Sides)
    rows = [(i, triple, both.evidenced) for i, both in sides.items() for triple in both.stated]
    matches = {n: match for n, (_, t, others) in enumerate(rows) if (match := align(t, others))}
    unsettled = {
        n: {"triple": triple.parts, "evidenced": [other.parts for other in others]}
        for n, (_, triple, others) in enumerate(rows)
        if n not in matches
    }
    ruled = await ask_each(judge, "alignment", {}, unsettled, _Match)
    found: list[list[Finding]] = [[] for _ in task.probes]
    for n, match in (matches | {n: each.match for n, each in ruled.items()}).items():
        i, triple, _ = rows[n]
        found[i].append(_finding(task.probes[i], triple, match))
    return list(map(worst, found))


def _finding(probe: Probe, triple: Triple, match: str) -> Finding:
    fact, nearest = f"({', '.join(triple.parts)})", probe.excerpts[0].passages[0]
    if match == "absent":
        remark = Remark("neutral", f"the evidence has nothing like {fact}")
    elif match == "same":
        remark = Remark("supports", "each of its facts is in the evidence", [(nearest, "supports")])
    else:
        why = f"the evidence has another {match} than {fact}"
        remark = Remark("contradicts", why, [(nearest, "contradicts")], match)
    return closer_look(_MATCHES[match], remark)
