"""Checking examples through the one pipeline, with the weights of their folds."""

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from benchmarks.data import Example
from selfcheck import Case, Checker, Claim, Result
from selfcheck.checker import setup_of
from selfcheck.core.result import Basis
from selfcheck.core.streams import mapped
from selfcheck.pipeline.check import check
from selfcheck.verdict.weights import Weights, fitted

Folds = Sequence[Mapping[str, Weights]]
"""For each fold, the weights that its examples are checked with."""


@dataclass(frozen=True)
class Observed:
    example: Example
    result: Result

    @property
    def claims(self) -> list[tuple[Claim, Basis]]:
        """Those that the verdict model scored, with their records."""
        scored = (claim for claim in self.result.claims if claim.verdict != "skipped")
        return [(claim, claim.basis) for claim in scored if claim.basis and claim.basis.features]

    @property
    def labels(self) -> list[bool] | None:
        """For each claim, where the example's labels are that fine."""
        if self.example.spans is None:
            return None
        return [self.example.is_false(claim.start, claim.end) for claim, _ in self.claims]


def observe(
    examples: Sequence[Example], folds: Folds | None = None, **options: Any
) -> list[Observed]:
    async def run() -> list[Observed]:
        async with Checker(**options) as checker:

            async def one(example: Example) -> Observed:
                weights = {**fitted(), **(folds[example.fold] if folds else {})}
                setup = replace(setup_of(checker), weights=weights)
                result, error = await check(example.case, setup)
                if error and error.code != "no_samples":
                    raise error
                return Observed(example, result)

            return [item async for item in mapped(one, examples, window=4, ordered=True)]

    return asyncio.run(run())


def held_out(examples: Sequence[Example], folds: Folds, **options: Any) -> list[Result]:
    """Each example is checked with weights that were fitted without its fold."""
    return [item.result for item in observe(examples, folds, **options)]


def check_all(cases: Iterable[Case], **options: Any) -> list[Result]:
    return [item.result for item in observe([Example(case, 0) for case in cases], **options)]
