"""The judge reads whole sentences, and its words say which clause it means."""

from collections.abc import Sequence
from typing import Any

from selfcheck.evidence.probe import Probe
from selfcheck.scorers.base import Task
from selfcheck.text.alignment import aligned
from selfcheck.text.sentences import Span

_ANSWER, _QUESTION = 20_000, 4000


def numbered(task: Task) -> tuple[dict[int, dict[str, Any]], list[int]]:
    """The sentences as they were written, by id, and the id of each probe's."""
    spans = dict.fromkeys(probe.claim.sentence for probe in task.probes)
    ids = {span: number for number, span in enumerate(spans)}
    items = {number: {"text": task.response[start:end]} for (start, end), number in ids.items()}
    return items, [ids[probe.claim.sentence] for probe in task.probes]


def question(task: Task) -> str:
    """As much of it as the judge is shown, and so may draw a value from."""
    return task.question[-_QUESTION:]


def setting(task: Task) -> dict[str, str]:
    asked = {"question": question(task)} if task.question else {}
    return asked | {"answer": task.response[:_ANSWER]}


def concerns(words: str, probe: Probe, response: str) -> bool:
    """Words that cannot be placed concern every clause."""
    start, end = probe.claim.sentence
    if not probe.claim.within:
        return True
    sentence, words = response[start:end], words.strip()
    is_once = words and sentence.count(words) == 1
    at = sentence.find(words)
    spans = [(at, at + len(words))] if is_once else aligned([(0, len(words))], words, sentence)
    if not is_once and words and words in sentence:
        return words in response[probe.claim.start : probe.claim.end]
    return not spans or any(
        start + a < probe.claim.end and probe.claim.start < start + b for a, b in spans
    )


def at_fault(words: Sequence[str], probe: Probe) -> list[Span]:
    return [span for each in words for span in aligned([(0, len(each))], each, probe.statement)]
