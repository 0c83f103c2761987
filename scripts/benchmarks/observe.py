"""Checking examples through the public API, and watching what the scorers find."""

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from unittest.mock import patch

from benchmarks.data import Example
from selfcheck import Case, Checker, Result
from selfcheck.pipeline import fusion, verdicts
from selfcheck.pipeline.fusion import Findings, Weights
from selfcheck.scorers.base import Probe, Task

Folds = Sequence[Mapping[str, Weights]]
"""For each fold, the weights that its examples are checked with."""


def check_all(cases: Iterable[Case], **options: Any) -> list[Result]:
    async def run() -> list[Result]:
        async with Checker(**options) as checker:
            return [result async for result in checker.check_many(cases)]

    results = asyncio.run(run())
    if broken := [r.error for r in results if r.error and r.error.code != "no_samples"]:
        raise SystemExit(f"{len(broken)} checks failed: {broken[0].message}")
    return results


def held_out(examples: Sequence[Example], folds: Folds, **options: Any) -> list[Result]:
    """Each example is checked with weights that were fitted without its fold."""
    found: dict[int, Result] = {}
    for fold, weights in enumerate(folds):
        numbers = [n for n, example in enumerate(examples) if example.fold == fold]
        with patch.dict(fusion.fitted(), weights):
            found.update(
                zip(numbers, check_all([examples[n].case for n in numbers], **options), strict=True)
            )
    return [found[n] for n in range(len(examples))]


@dataclass(frozen=True)
class Observed:
    example: Example
    task: Task
    probes: list[Probe]
    findings: list[Findings]
    labels: list[bool] | None
    """For each probe, where the example's labels are that fine."""


def observe(examples: Iterable[Example]) -> list[Observed]:
    """The findings of each example that has any, as the fusion receives them."""
    seen: list[tuple[Task, Probe, Findings]] = []
    conclude = verdicts.conclude

    def watching(task: Task, probe: Probe, findings: Findings, *rest: Any) -> Any:
        if not seen or task is seen[0][0]:  # later tasks look into citations and the prompt
            seen.append((task, probe, findings))
        return conclude(task, probe, findings, *rest)

    found = []
    with patch.object(verdicts, "conclude", watching):
        for example in examples:
            seen.clear()
            claims = check_all([example.case])[0].claims
            if seen:
                probes = [probe for _, probe, _ in seen]
                labels = [
                    any(
                        example.is_false(c.start, c.end)
                        for c in claims
                        if probe.statement in c.statement
                    )
                    for probe in probes
                ]
                found.append(
                    Observed(
                        example,
                        seen[0][0],
                        probes,
                        [f for *_, f in seen],
                        labels if example.spans is not None else None,
                    )
                )
    return found
