"""Of a model's draws, the one that the others support best."""

from statistics import fmean

from selfcheck.core.case import Case
from selfcheck.core.errors import SelfCheckError
from selfcheck.core.result import DECISIONS
from selfcheck.pipeline import claims
from selfcheck.pipeline.check import by_method
from selfcheck.pipeline.draw import Draws
from selfcheck.pipeline.setup import Setup
from selfcheck.verdict.decision import counted, decide


async def best(setup: Setup, case: Case) -> Case:
    """Only local scorers rank the draws, so choosing costs no call."""
    texts = [case.response or "", *(case.samples or ())]
    cases = [
        case.model_copy(update={"response": text, "samples": texts[:n] + texts[n + 1 :]})
        for n, text in enumerate(texts)
    ]
    ranks = [await _rank(setup.without_judge(), each) for each in cases if case.samples]
    return cases[ranks.index(min(ranks))] if ranks else case


async def _rank(setup: Setup, case: Case) -> tuple[bool, int, float]:
    """By the mean score, since the chance of any fault at all would favour the shortest."""
    try:
        found = await by_method(
            "consistency", case, await claims.read(case, setup), setup, Draws.of(case, setup)
        )
    except SelfCheckError as error:
        if error.code not in ("no_samples", "input"):
            raise
        return True, len(DECISIONS), 1
    scores = [
        c.hallucination_score for c in counted(found.claims) if c.hallucination_score is not None
    ]
    decision, _ = decide(found.claims, "consistency", case.risk, setup.policy)
    return not scores, DECISIONS.index(decision), fmean(scores or [1])
