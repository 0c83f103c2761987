"""Labelled answers as the very pairs of evidence and statement that the NLI models read."""

import random
from collections.abc import Sequence
from typing import NamedTuple

from benchmarks.data import Example
from selfcheck.core.case import question
from selfcheck.pipeline import claims, corpora, evidence
from selfcheck.scorers.base import Probe
from selfcheck.scorers.runtime.embedding import embedding
from selfcheck.text.alignment import carried


class Reading(NamedTuple):
    pair: tuple[str, str]
    is_false: bool
    spans: list[tuple[int, int]] | None
    """The statement's words at fault, where they are known."""
    fold: int


async def readings(examples: Sequence[Example], embedder: str) -> list[Reading]:
    found: dict[tuple[str, str], Reading] = {}
    for example in examples:
        case, chance = example.case, random.Random(example.case.response)
        units = [
            u
            for u in claims.units(case, atomic=True)
            if u.kind not in ("heading", "code", "citation")
        ]
        labels = [
            example.label if example.spans is None else example.is_false(u.start, u.end)
            for u in units
        ]
        kept = [
            (unit, is_false)
            for unit, is_false in zip(units, labels, strict=True)
            if (is_false or chance.random() < example.notes.get("true_share", 1))
            and len(unit.statement) <= 480
        ]
        corpus = corpora.of_context(case)
        if not kept or not corpus.passages:
            continue
        probes = [Probe(unit.statement, (), corpus) for unit, _ in kept]
        probes = await evidence.select(probes, question(case), embedding(embedder))
        for (unit, is_false), probe in zip(kept, probes, strict=True):
            spans = [(a - unit.start, b - unit.start) for a, b in example.spans or ()]
            spans = carried(spans, (case.response or "")[unit.start : unit.end], unit.statement)
            pair = probe.excerpts[-1].text, unit.statement
            found.setdefault(
                pair,
                Reading(pair, is_false, spans if spans or not is_false else None, example.fold),
            )
    return list(found.values())
