"""Of a model's draws, the one that the others support best."""

from dataclasses import replace
from statistics import fmean

from selfcheck.core.case import Case
from selfcheck.core.errors import SelfCheckError
from selfcheck.core.result import DECISIONS
from selfcheck.pipeline.run import Run
from selfcheck.pipeline.setup import Setup
from selfcheck.scorers.registry import JUDGED, scorers_named


class BestRun(Run):
    async def choose(self) -> None:
        """Only local scorers rank the draws, so choosing costs no call."""
        case, setup = self.case, self.setup
        if not (self.draws and self.draws.samples):
            return
        scorers = tuple(s for s in setup.scorers if s.name not in JUDGED) or scorers_named(None)
        local, texts = (
            replace(setup, scorers=scorers, judge=None),
            [case.response or "", *self.draws.samples],
        )
        cases = [
            case.model_copy(update={"response": text, "samples": texts[:n] + texts[n + 1 :]})
            for n, text in enumerate(texts)
        ]
        ranks = [await _rank(local, each) for each in cases]
        self.case = cases[ranks.index(min(ranks))]
        self.is_settled = True


async def _rank(setup: Setup, case: Case) -> tuple[bool, int, float]:
    """By the mean score, since the chance of any fault at all would favour the shortest."""
    try:
        result = await Run(setup, case.model_copy(update={"methods": ["consistency"]})).check()
    except SelfCheckError as error:
        if error.code not in ("no_samples", "input"):
            raise
        return True, len(DECISIONS), 1
    scores = [c.hallucination_score for c in result.claims if c.hallucination_score is not None]
    return not scores, DECISIONS.index(result.decision), fmean(scores or [1])
