"""Checking examples through the one pipeline, with the weights of their folds."""

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from benchmarks.data import Example
from selfcheck import Case, Checker, Result
from selfcheck.checker import setup_of
from selfcheck.core.streams import mapped
from selfcheck.pipeline.run import Run
from selfcheck.pipeline.verdicts import Outcome
from selfcheck.pipeline.weights import Weights, fitted
from selfcheck.text.units import Unit

Folds = Sequence[Mapping[str, Weights]]
"""For each fold, the weights that its examples are checked with."""


@dataclass(frozen=True)
class Observed:
    example: Example
    result: Result
    claims: list[tuple[Unit, Outcome]]
    """Those that the verdict model scored, with their signals."""

    @property
    def labels(self) -> list[bool] | None:
        """For each claim, where the example's labels are that fine."""
        if self.example.spans is None:
            return None
        return [self.example.is_false(unit.start, unit.end) for unit, _ in self.claims]


def observe(
    examples: Sequence[Example], folds: Folds | None = None, **options: Any
) -> list[Observed]:
    async def run() -> list[Observed]:
        async with Checker(**options) as checker:

            async def one(example: Example) -> Observed:
                weights = {**fitted(), **(folds[example.fold] if folds else {})}
                check = Run(replace(setup_of(checker), weights=weights), example.case)
                result, error = await check.outcome()
                if error and error.code != "no_samples":
                    raise error
                found = [
                    (a.units[n], o) for a in check.assessments[:1] for n, o in a.outcomes.items()
                ]
                return Observed(example, result, [(unit, o) for unit, o in found if o.signals])

            return [item async for item in mapped(one, examples, window=4, ordered=True)]

    return asyncio.run(run())


def held_out(examples: Sequence[Example], folds: Folds, **options: Any) -> list[Result]:
    """Each example is checked with weights that were fitted without its fold."""
    return [item.result for item in observe(examples, folds, **options)]


def check_all(cases: Iterable[Case], **options: Any) -> list[Result]:
    return [item.result for item in observe([Example(case, 0) for case in cases], **options)]
