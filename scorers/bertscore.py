"""`bertscore`: each token of a statement is matched to the most similar token of the evidence."""

import numpy as np

from selfcheck.scorers.base import Finding, Probe, Task
from selfcheck.scorers.runtime.embedding import embedding

_SAMPLES = 3


class BertScorer:
    """Precision alone: evidence that says more than the statement is no fault."""

    name = "bertscore"

    async def score(self, task: Task) -> list[Finding]:
        model, found = embedding(task.models.embedding), []
        for start in range(0, len(task.probes), 32):  # token vectors are large
            probes = task.probes[start : start + 32]
            groups = [_references(probe, task) for probe in probes]
            texts = [p.statement for p in probes] + [t for g in groups for ref in g for t in ref]
            vectors = dict(zip(texts, await model.embed(texts), strict=True))
            for probe, group in zip(probes, groups, strict=True):
                mine = vectors[probe.statement]
                matches = [
                    np.einsum("id,jd->ij", mine.tokens, np.vstack([vectors[t].tokens for t in ref]))
                    for ref in group
                ]
                score = float(np.clip(1 - np.mean([m.max(axis=1).mean() for m in matches]), 0, 1))
                found.append(Finding(score, {"unmatched": score}))
        return found


def _references(probe: Probe, task: Task) -> list[list[str]]:
    if task.method == "consistency":
        return [[excerpt.passages[0].reading] for excerpt in probe.excerpts[:_SAMPLES]]
    return [[passage.reading for passage in probe.excerpts[-1].passages]]
