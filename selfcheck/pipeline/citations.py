"""A claim must be supported by the documents that it cites. `[1]` is the first."""

import re
from collections.abc import Sequence
from dataclasses import replace

from selfcheck.pipeline.measure import Measure
from selfcheck.pipeline.verdicts import Outcome
from selfcheck.scorers.corpus import Corpus
from selfcheck.text.units import Unit


async def verify(
    units: Sequence[Unit], outcomes: Sequence[Outcome], corpus: Corpus, measure: Measure
) -> list[Outcome]:
    found, elsewhere = list(outcomes), []
    contents = [document.content for document in corpus.documents.values()]
    # In one string that holds "[1] … [2] …", the marks point into it and not at documents.
    if len(contents) == 1 and re.match(r"\W*?[\[【]\d+[\]】]", str(contents[0])[:100]):
        return found
    for i, (unit, outcome) in enumerate(zip(units, outcomes, strict=True)):
        cited = {n - 1 for n in unit.citations}
        if not cited or outcome.verdict in ("contradicted", "failed", "skipped"):
            continue
        if missing := cited - corpus.documents.keys():
            found[i] = _miscited(
                outcome, f"it cites [{min(missing) + 1}], and there is no such document"
            )
        elif outcome.verdict == "unsupported":
            found[i] = outcome if outcome.number_fault else replace(outcome, error_type="citation")
        elif len(cited) > 1 and (
            idle := [n for n in cited if not corpus.may_hold(unit.sentence or unit.statement, n)]
        ):
            found[i] = _miscited(outcome, f"it cites [{min(idle) + 1}], which says nothing of it")
        elif not {passage.key for passage, _ in outcome.evidence} <= cited:
            elsewhere.append(i)
    if elsewhere:
        within = [[n - 1 for n in units[i].citations] for i in elsewhere]
        for i, alone in zip(
            elsewhere, await measure([units[i] for i in elsewhere], corpus, within), strict=True
        ):
            if alone.flagged:
                marks = ", ".join(map(str, units[i].citations))
                found[i] = _miscited(found[i], f"it cites [{marks}], which does not bear it out")
            elif found[i].verdict == "supported" and not (
                found[i].signals.get("judge_quotes") and alone.verdict == "uncertain"
            ):
                found[i] = alone
    return found


def _miscited(outcome: Outcome, why: str) -> Outcome:
    score = max(outcome.score or 0, outcome.band[1], 0.6)
    return replace(
        outcome, score=score, verdict="unsupported", error_type="citation", explanation=why
    )
