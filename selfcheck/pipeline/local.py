"""Choosing each statement's evidence, and having the local scorers read it."""

import math
from collections.abc import Sequence
from dataclasses import replace
from numbers import Real

from selfcheck.claims.statement import Statement
from selfcheck.core.errors import SelfCheckError
from selfcheck.core.tasks import in_thread
from selfcheck.evidence.corpus import Corpus
from selfcheck.evidence.probe import Probe
from selfcheck.evidence.selection import select
from selfcheck.models.embedding import embedding
from selfcheck.pipeline.setup import Setup
from selfcheck.samplers.failures import scrub
from selfcheck.scorers.base import FAILED, Finding, Scorer, Task
from selfcheck.scorers.code import unheard_names
from selfcheck.scorers.registry import BUILT_IN, MODEL_FREE
from selfcheck.text.windows import windows
from selfcheck.verdict.record import record

Read = tuple[Probe, dict[str, Finding] | None]
"""Without findings where the text was not read."""

# Text that seems to assert nothing is read if a passage holds this share of its words.
_SUSPECT = 0.4


async def read_locally(
    statements: Sequence[Statement], corpus: Corpus, task: Task, setup: Setup
) -> list[Read]:
    """A very long statement is read in windows, and is as bad as its worst."""

    def cut() -> list[tuple[int, int, Probe]]:
        return [
            (n, start, Probe(replace(each, text=each.text[start:end]), corpus))
            for n, each in enumerate(statements)
            if _is_read(each, corpus)
            for start, end in windows(each.text)
        ]

    pieces = await in_thread(cut)
    read = await _scored([probe for *_, probe in pieces], task, setup)

    def joined() -> list[Read]:
        found: list[list[Read]] = [[] for _ in statements]
        for (n, start, _), (probe, findings) in zip(pieces, read, strict=True):
            shifted = {name: _shifted(each, start) for name, each in findings.items()}
            found[n].append((replace(probe, claim=statements[n]), shifted))
        return [
            _worst(some, setup) if some else _unread(each, corpus, task)
            for each, some in zip(statements, found, strict=True)
        ]

    return await in_thread(joined)


def _is_read(statement: Statement, corpus: Corpus) -> bool:
    if statement.asserts:  # samples have no documents that could be silent, and make no calls
        return statement.kind not in ("absence", "inaction") or not (
            corpus.is_sampled or corpus.is_reference
        )
    if (
        statement.kind == "reasoning"
        or (statement.kind == "code" and corpus.is_sampled)
        or corpus.is_reference
    ):
        return False
    is_suspect = (
        statement.kind in ("refusal", "courtesy", "transition")
        and corpus.holds(statement.text) >= _SUSPECT
    )
    return bool(corpus.passages) and (is_suspect or statement.holds_value)


def _unread(statement: Statement, corpus: Corpus, task: Task) -> Read:
    if statement.kind == "code" and corpus.is_sampled:
        found = unheard_names(statement.text, task.response[: statement.end], corpus)
        return Probe(statement, corpus), {"code": found} if found.facts else None
    return Probe(statement, corpus), None


def _shifted(found: Finding, by: int) -> Finding:
    moved = [replace(r, words=[(a + by, b + by) for a, b in r.words]) for r in found.remarks]
    return replace(found, remarks=moved)


def _worst(some: Sequence[Read], setup: Setup) -> Read:
    def severity(read: Read) -> tuple[bool, bool, float]:
        basis, _ = record(read[0], read[1] or {}, setup.weights)
        return "failed" in basis.facts, "unverified_value" in basis.facts, basis.score or 0

    return max(some, key=severity) if some[1:] else some[0]


async def _scored(
    probes: list[Probe], task: Task, setup: Setup
) -> list[tuple[Probe, dict[str, Finding]]]:
    findings: list[dict[str, Finding]] = [{} for _ in probes]
    english = await in_thread(lambda: [probe.is_english for probe in probes])
    for is_english in sorted(set(english)) if probes and probes[0].corpus.passages else ():
        models, asked = (
            setup.models(english=is_english),
            [n for n, e in enumerate(english) if e == is_english],
        )
        embedder = None if setup.scorer_names <= set(MODEL_FREE) else embedding(models.embedding)
        chosen = await select(
            [probes[n] for n in asked],
            task.question,
            task.response,
            embedder,
            fast=setup.preset == "fast",
        )
        for n, probe in zip(asked, chosen, strict=True):
            probes[n] = probe
        for scorer in setup.scorers:
            if some := [
                n for n in asked if probes[n].excerpts and _applies(scorer, probes[n].claim)
            ]:
                own = replace(task, probes=[probes[n] for n in some], models=models)
                for n, found in zip(some, await _findings(scorer, own), strict=True):
                    findings[n][scorer.name] = found
    return list(zip(probes, findings, strict=True))


def _applies(scorer: Scorer, statement: Statement) -> bool:
    """Code and titles are no sentences, so only their values are compared."""
    if statement.kind in ("code", "citation", "question"):
        return scorer.name == "numbers"
    return statement.asserts or scorer.name in BUILT_IN


async def _findings(scorer: Scorer, task: Task) -> list[Finding]:
    try:
        return [
            _finding(item) for _, item in zip(task.probes, await scorer.score(task), strict=True)
        ]
    except SelfCheckError:
        raise
    except Exception as error:  # it may be the user's own
        message = f"The scorer {scorer.name} failed: {type(error).__name__}: {scrub(error)}"
        raise SelfCheckError(message, code="scorer") from error


def _finding(item: object) -> Finding:
    """Anything but a score from 0 to 1 leaves the claim unchecked."""
    if isinstance(item, Real) and math.isfinite(item) and 0 <= float(item) <= 1:
        return Finding(float(item))
    return item if isinstance(item, Finding) else FAILED
