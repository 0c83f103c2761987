"""`entropy`: semantic entropy over the samples' answers, grouped by meaning."""

import math

from selfcheck.core.tasks import in_thread
from selfcheck.evidence.probe import Probe
from selfcheck.models.entailment import entailment
from selfcheck.scorers.base import Finding, Remark, Task
from selfcheck.text.words import NEGATION, terms

_MOST_SAMPLES = 20
# A response of more characters than this has no one answer, unless it ends in one.
SHORT = 220


class EntropyScorer:
    name = "entropy"

    async def score(self, task: Task) -> list[Finding]:
        return [
            await _entropy(probe, task) if _is_answer(probe, task) else Finding(None)
            for probe in task.probes
        ]


def _is_answer(probe: Probe, task: Task) -> bool:
    is_short = task.question and len(task.response) <= SHORT
    first = next((each for each in task.probes if each.claim.asserts), None)
    opens = probe is first and probe.claim.kind == "claim"
    return probe.corpus.is_sampled and (probe.claim.kind == "answer" or bool(is_short and opens))


async def _entropy(probe: Probe, task: Task) -> Finding:
    """Each answer joins the first group whose first answer means the same."""
    excerpts = sorted(probe.excerpts, key=lambda e: e.passages[0].key)[:_MOST_SAMPLES]
    asked = set(await in_thread(terms, task.question[-2000:]))
    groups: dict[str, int] = {probe.statement: 0}
    for answer in (excerpt.passages[0].reading for excerpt in excerpts):
        for first in groups:
            if await _means_the_same(first, answer, asked, task.models.nli[0]):
                answer = first
                break
        groups[answer] = groups.get(answer, 0) + 1
    total, own = len(excerpts), groups[probe.statement]
    sizes = [own + 1, *list(groups.values())[1:]]
    entropy = -sum(n / (total + 1) * math.log(n / (total + 1), total + 1) for n in sizes)
    features = {"entropy": entropy}
    said = f"the response and its {total} samples give {len(sizes)} different answers"
    return Finding(min(1, abs(entropy)), features, [Remark("neutral", said)] * (len(sizes) > 2))


async def _means_the_same(one: str, other: str, asked: set[str], model: str) -> bool:
    """One answer may say more than the other, so entailment either way will do."""
    mine, theirs = set(terms(one)) - asked, set(terms(other)) - asked
    if one == other or (
        mine and mine == theirs and bool(NEGATION.search(one)) == bool(NEGATION.search(other))
    ):
        return True
    return min(r.doubt for r in await entailment(model).relate([(one, other), (other, one)])) < 0
