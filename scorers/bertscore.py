"""`bertscore`: each token of a statement is matched to the most similar token of the evidence."""

from collections.abc import Sequence

import numpy as np

from selfcheck.evidence.passages import Passage
from selfcheck.evidence.probe import Probe
from selfcheck.models.embedding import bertscore, embedding
from selfcheck.scorers.base import Finding, Task


class BertScorer:
    """Precision alone: evidence that says more than the statement is no fault."""

    name = "bertscore"

    async def score(self, task: Task) -> list[Finding]:
        model, found = embedding(task.models.embedding), []
        for start in range(0, len(task.probes), 32):  # token vectors are large
            probes = task.probes[start : start + 32]
            groups = [[p.reading for p in _nearest(probe)] for probe in probes]
            texts = [probe.statement for probe in probes] + [t for group in groups for t in group]
            vectors = dict(zip(texts, await model.embed(texts), strict=True))
            for probe, group in zip(probes, groups, strict=True):
                best = bertscore(vectors[probe.statement], [vectors[text] for text in group])
                score = float(np.clip(1 - best.mean(), 0, 1))
                found.append(Finding(score, {"unmatched": score}))
        return found


def _nearest(probe: Probe) -> Sequence[Passage]:
    if probe.corpus.is_sampled:
        return [excerpt.passages[0] for excerpt in probe.excerpts[:3]]
    return probe.excerpts[-1].passages[:3]
