"""`opinion`: how likely the judge thinks each sentence is, with no sample to lead it."""

import math

from pydantic import BaseModel, Field, field_validator

from selfcheck.evidence.passages import Passage
from selfcheck.evidence.probe import Probe
from selfcheck.scorers.base import FAILED, Finding, Remark, Task
from selfcheck.scorers.judge import sentences
from selfcheck.scorers.judge.asking import Judge, ask_each

_SUREST = 0.98


class Opinion(BaseModel):
    knows: bool
    words: str = ""
    instead: str = ""
    probability: float = Field(ge=0, le=100)

    @field_validator("probability")
    @classmethod
    def _share(cls, given: float) -> float:
        return given / 100 if given > 1 else given


async def opine(task: Task, judge: Judge) -> list[Finding]:
    items, ids = sentences.numbered(task)
    opinions = await ask_each(judge, "opinion", sentences.setting(task), items, Opinion)
    return [
        _finding(probe, opinions[n], task) if n in opinions else FAILED
        for probe, n in zip(task.probes, ids, strict=True)
    ]


def _finding(probe: Probe, opinion: Opinion, task: Task) -> Finding:
    chance, is_doubted = opinion.probability, opinion.probability < 0.5
    if not opinion.knows or (
        is_doubted and not sentences.concerns(opinion.words, probe, task.response)
    ):
        return Finding(None)
    said = f"in the judge's opinion it is {chance:.0%} likely to be true"
    instead = opinion.instead[:300] * is_doubted
    held = Passage("opinion", 0, None, instead or said, None, None, "")
    if is_doubted:
        words = sentences.at_fault([opinion.words], probe)
        why = f"{said}, and it believes: {instead}" if instead else said
        remark = Remark(
            "neutral", why, [(held, "contradicts" if instead else "neutral")], None, words
        )
    else:
        remark = Remark("supports", said, [(held, "supports")])
    bounded = min(max(chance, 1 - _SUREST), _SUREST)
    name = "own_opinion" if task.is_own_judge else "opinion"
    features = {name: math.log((1 - bounded) / bounded) or 1e-3, "confirmed": float(chance >= 0.8)}
    return Finding(1 - chance, features, [remark])
