"""A claim must be borne by the documents that it cites. `[1]` is the first."""

import re
from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import replace

from selfcheck.pipeline.verdicts import CERTAIN, Outcome
from selfcheck.scorers.corpus import Corpus
from selfcheck.text.language import detect
from selfcheck.text.units import Unit
from selfcheck.text.words import terms

Recheck = Callable[[list[Unit], list[Collection[int]]], Awaitable[list[Outcome]]]

# A cited document with less of a claim's words than this has no part in it.
_RELEVANT = 0.15


async def verify(
    units: Sequence[Unit], outcomes: Sequence[Outcome], corpus: Corpus, recheck: Recheck
) -> list[Outcome]:
    found = list(outcomes)
    if not any(unit.citations for unit in units) or _numbers_its_own_parts(corpus):
        return found
    used = {n for unit in units for n in unit.citations if _is_relevant(unit, n - 1, corpus)}
    elsewhere = []
    for i, (unit, outcome) in enumerate(zip(units, outcomes, strict=True)):
        if not unit.citations or outcome.verdict in ("contradicted", "failed"):
            continue
        if missing := [n for n in unit.citations if n - 1 not in corpus.documents]:
            found[i] = _miscited(outcome, f"it cites [{missing[0]}], and there is no such document")
        elif outcome.verdict == "unsupported":
            found[i] = replace(
                outcome, error_type=outcome.error_type if outcome.number_fault else "citation"
            )
        elif len(unit.citations) > 1 and (idle := [n for n in unit.citations if n not in used]):
            found[i] = _miscited(outcome, f"it cites [{idle[0]}], which says nothing of it")
        elif not {(p.kind, p.index + 1) for p, _ in outcome.evidence} <= {
            ("context", n) for n in unit.citations
        }:
            elsewhere.append(i)
    if elsewhere:
        cited: list[Collection[int]] = [[n - 1 for n in units[i].citations] for i in elsewhere]
        for i, alone in zip(
            elsewhere, await recheck([units[i] for i in elsewhere], cited), strict=True
        ):
            if alone.verdict == "supported":
                found[i] = (
                    replace(found[i], evidence=alone.evidence)
                    if found[i].verdict == "supported"
                    else found[i]
                )
            elif alone.verdict != "uncertain" or found[i].verdict == "supported":
                marks = ", ".join(map(str, units[i].citations))
                found[i] = _miscited(found[i], f"it cites [{marks}], which does not bear it out")
    return found


def _miscited(outcome: Outcome, why: str) -> Outcome:
    score = max(outcome.score or 0, CERTAIN)
    return replace(
        outcome, score=score, verdict="unsupported", error_type="citation", explanation=why
    )


def _is_relevant(unit: Unit, index: int, corpus: Corpus) -> bool:
    if corpus.languages != {detect(unit.statement)}:
        return True  # words cannot tell
    covered = corpus.coverage(corpus.weights(terms(unit.statement)))
    return bool(covered[corpus.by_document.get(index, [])].max(initial=0) >= _RELEVANT)


def _numbers_its_own_parts(corpus: Corpus) -> bool:
    """One string that holds "[1] … [2] …": the marks point into it, and not at documents."""
    contents = [document.content for document in corpus.documents.values()]
    return len(contents) == 1 and bool(re.match(r"\W*?[\[【]\d+[\]】]", str(contents[0])))
