"""Labelled answers as the very pairs of evidence and statement that the NLI models read."""

import random
from collections.abc import Sequence
from typing import NamedTuple

from benchmarks.data import Example
from selfcheck import Checker
from selfcheck.checker import setup_of
from selfcheck.core.case import question
from selfcheck.evidence.context import of_context
from selfcheck.evidence.probe import Probe
from selfcheck.evidence.selection import select
from selfcheck.models.embedding import embedding
from selfcheck.pipeline import claims
from selfcheck.text.alignment import aligned
from training.features import SILENT_FAULTS

# The share of claims that are given the evidence of a second reading, which takes twice as long.
_WIDER = 0.3


class Reading(NamedTuple):
    pair: tuple[str, str]
    is_false: bool
    spans: list[tuple[int, int]] | None
    """The statement's words at fault, where they are known."""
    fold: int
    relations: tuple[str, ...]
    """The NLI labels that would be right."""


def _relations(example: Example, *, is_false: bool) -> tuple[str, ...]:
    if not is_false:
        return ("entailment",)
    if not (fault := example.notes.get("fault")):
        return ("neutral", "contradiction")
    return ("neutral",) if fault in SILENT_FAULTS else ("contradiction",)


async def readings(examples: Sequence[Example], embedder: str) -> list[Reading]:
    found: dict[tuple[str, str], Reading] = {}
    setup = setup_of(Checker())
    for example in examples:
        case, chance = example.case, random.Random(example.case.response)
        statements = [u for u in claims.statements(case, setup) if u.asserts]
        labels = [
            example.label if example.spans is None else example.is_false(u.start, u.end)
            for u in statements
        ]
        kept = [
            (said, is_false)
            for said, is_false in zip(statements, labels, strict=True)
            if (is_false or chance.random() < example.notes.get("true_share", 1))
            and len(said.text) <= 480
        ]
        corpus = of_context(case)
        if not kept or not corpus.passages:
            continue
        probes = [Probe(said, corpus) for said, _ in kept]
        probes = await select(
            probes, question(case), case.response or "", embedding(embedder), fast=False
        )
        for (said, is_false), probe in zip(kept, probes, strict=True):
            if not probe.excerpts:
                continue
            spans = [(a - said.start, b - said.start) for a, b in example.spans or ()]
            spans = aligned(spans, (case.response or "")[said.start : said.end], said.text)
            wider = probe.wider if random.Random(said.text).random() < _WIDER else None
            pair = (wider or probe.excerpts[-1]).text, said.text
            known = spans if spans or not is_false else None
            relations = _relations(example, is_false=is_false)
            found.setdefault(pair, Reading(pair, is_false, known, example.fold, relations))
    return list(found.values())
