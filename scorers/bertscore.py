"""`bertscore`: each token of a statement is matched to the most similar token of the evidence."""

from collections.abc import Sequence

import numpy as np

from selfcheck.scorers.base import Finding, Probe, Task
from selfcheck.scorers.runtime.embedding import embedding
from selfcheck.text.passages import Passage


class BertScorer:
    """Precision alone: evidence that says more than the statement is no fault."""

    name = "bertscore"

    async def score(self, task: Task) -> list[Finding]:
        model, found = embedding(task.models.embedding), []
        for start in range(0, len(task.probes), 32):  # token vectors are large
            probes = task.probes[start : start + 32]
            groups = [[p.reading for p in _references(probe)] for probe in probes]
            texts = [probe.statement for probe in probes] + [t for group in groups for t in group]
            vectors = dict(zip(texts, await model.embed(texts), strict=True))
            for probe, group in zip(probes, groups, strict=True):
                theirs = np.vstack([vectors[text].tokens for text in group])
                matches = np.einsum("id,jd->ij", vectors[probe.statement].tokens, theirs)
                score = float(np.clip(1 - matches.max(axis=1).mean(), 0, 1))
                found.append(Finding(score, {"unmatched": score}))
        return found


def _references(probe: Probe) -> Sequence[Passage]:
    return (
        probe.excerpts[0].passages[:1]
        if probe.corpus.is_sampled
        else probe.excerpts[-1].passages[:3]
    )
