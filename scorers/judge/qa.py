"""`qa`: ask for each key name and number, and compare the claim's answer with the evidence's."""

from collections import Counter

from pydantic import BaseModel

from selfcheck.evidence.probe import Probe
from selfcheck.scorers.base import Finding, Remark, Task, closer_look, worst
from selfcheck.scorers.judge.asking import Judge, ask_each
from selfcheck.scorers.judge.quotes import locate, shown
from selfcheck.text.words import tokens
from selfcheck.values.compare import Values
from selfcheck.values.quantities import find

_AGREES = 0.6


class _Question(BaseModel):
    question: str
    answer: str
    kind: str


class _Questions(BaseModel):
    questions: list[_Question]


class _Answer(BaseModel):
    answer: str


def token_f1(one: str, other: str) -> float:
    """Over words, or Chinese characters. Values are equal or not, whatever their spelling."""
    if (claimed := find(one)) and (stated := find(other)):
        return float(all(map(Values(stated).hold, claimed)))
    mine, theirs = Counter(tokens(one)), Counter(tokens(other))
    return 2 * (mine & theirs).total() / (mine.total() + theirs.total() or 1)


async def question(task: Task, judge: Judge) -> list[Finding]:
    claims = {i: {"statement": probe.statement} for i, probe in enumerate(task.probes)}
    by_claim = await ask_each(judge, "questions", {}, claims, _Questions)
    asked = [(i, each) for i, some in by_claim.items() for each in some.questions[:3]]
    # The claims stay out of this call, so that they cannot lead the answers.
    items = {n: {"question": each.question} for n, (_, each) in enumerate(asked)}
    documents = {"documents": [each for some in shown(task.probes).values() for each in some]}
    found: list[list[Finding]] = [[] for _ in task.probes]
    for n, given in (await ask_each(judge, "answers", documents, items, _Answer)).items():
        i, each = asked[n]
        found[i].append(_compare(task.probes[i], each, given.answer))
    return list(map(worst, found))


def _compare(probe: Probe, asked: _Question, answer: str) -> Finding:
    kind = "number" if asked.kind == "number" else "entity"
    if not (quoted := locate(answer, probe.corpus)):
        why = f"the evidence does not answer “{asked.question}”"
        return closer_look(0.75, Remark("neutral", why, (), kind))
    agreement = token_f1(asked.answer, answer)
    why = f"asked “{asked.question}”, the evidence says “{answer}”"
    if agreement >= _AGREES:
        return closer_look(1 - agreement, Remark("supports", why, [(quoted, "supports")]))
    return closer_look(
        max(0.8, 1 - agreement), Remark("contradicts", why, [(quoted, "contradicts")], kind)
    )
