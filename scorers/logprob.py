"""`logprob`: how unsure the model was of a claim's own tokens."""

import math
from bisect import bisect_left

from selfcheck.scorers.base import Finding, Task
from selfcheck.text.words import terms

# A token less likely than this says no more. Servers send -9999 for "very unlikely".
_LEAST = -8


class LogprobScorer:
    name = "logprob"

    async def score(self, task: Task) -> list[Finding]:
        tokens, found = task.logprobs or (), []
        for probe in task.probes:
            first, last = (
                bisect_left(tokens, edge, key=lambda token: token[1] - 1)
                for edge in (probe.claim.start, probe.claim.end)
            )
            # The choice of a function word is one of style.
            content = [
                max(p, _LEAST) for a, b, p in tokens[first:last] if terms(task.response[a:b])
            ]
            surprisal = -sum(content) / max(1, len(content))
            features = {"surprisal": surprisal} if content else {}
            found.append(
                Finding(min(1, max(0, -math.expm1(-surprisal))) if content else None, features)
            )
        return found
