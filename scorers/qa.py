"""`qa`: ask for each key name and number, and compare the claim's answer with the evidence's."""

from collections import Counter
from typing import NamedTuple

from selfcheck.scorers.base import Finding, Probe, Remark, Task, closer_look, worst
from selfcheck.scorers.judging import TEXT, Entry, ask_each, listed, record, texts
from selfcheck.scorers.llm import locate, shown_documents
from selfcheck.text.quantities import find
from selfcheck.text.values import Values
from selfcheck.text.words import tokens

_KEYS = ("question", "answer", "kind")
_AGREES = 0.6


class _Question(NamedTuple):
    text: str
    answer: str
    kind: str


def token_f1(one: str, other: str) -> float:
    """Over words, or Chinese characters. Values are equal or not, whatever their spelling."""
    if (claimed := find(one)) and (stated := find(other)):
        return float(all(map(Values(stated).bear, claimed)))
    mine, theirs = Counter(tokens(one)), Counter(tokens(other))
    return 2 * (mine & theirs).total() / (mine.total() + theirs.total() or 1)


class QaScorer:
    name = "qa"

    async def score(self, task: Task) -> list[Finding | None]:
        assert task.judge is not None

        def read(_: int, entry: Entry) -> list[_Question] | None:
            found = texts(entry.get("questions"), _KEYS)
            return None if found is None else [_Question(*each) for each in found[:3]]

        claims = {i: {"statement": probe.statement} for i, probe in enumerate(task.probes)}
        fields = {"questions": listed(record(**dict.fromkeys(_KEYS, TEXT)))}
        by_claim = await ask_each(task.judge, "questions", {}, claims, fields, read)
        asked = [(i, question) for i, questions in by_claim.items() for question in questions]
        # The claims stay out of this call, so that they cannot lead the answers.
        answers = await ask_each(
            task.judge,
            "answers",
            {"documents": shown_documents(task.probes)},
            {n: {"question": question.text} for n, (_, question) in enumerate(asked)},
            {"answer": TEXT},
            lambda _, entry: entry["answer"] if isinstance(entry.get("answer"), str) else None,
        )
        found: dict[int, list[Finding | None]] = {}
        for n, (i, question) in enumerate(asked):
            found.setdefault(i, []).append(
                _compare(task.probes[i], question, answers[n]) if n in answers else None
            )
        return [worst(found.get(i, [None])) for i in range(len(task.probes))]


def _compare(probe: Probe, question: _Question, answer: str) -> Finding:
    kind = "number" if question.kind == "number" else "entity"
    if not (quoted := locate(answer, probe.corpus)):
        why = f"the evidence does not answer “{question.text}”"
        return closer_look(0.75, Remark("neutral", why, (), kind))
    agreement = token_f1(question.answer, answer)
    why = f"asked “{question.text}”, the evidence says “{answer}”"
    if agreement >= _AGREES:
        return closer_look(1 - agreement, Remark("supports", why, [(quoted[0], "supports")]))
    remark = Remark("contradicts", why, [(quoted[0], "contradicts")], kind)
    return closer_look(max(0.8, 1 - agreement), remark)
