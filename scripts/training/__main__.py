"""scripts/train: one command that rebuilds every weight."""

import asyncio
from enum import StrEnum
from itertools import product
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.memo import remembered
from selfcheck.pipeline.setup import ENGLISH, MULTILINGUAL
from training import examples, heads, sentences, weights
from training.readings import readings


class Step(StrEnum):
    sentences = "sentences"
    plain = "plain"
    applied = "applied"
    weights = "weights"


def main(
    data: Annotated[Path, typer.Argument(exists=True, help="The folder of the data sets.")],
    only: Annotated[list[Step] | None, typer.Option(help="Run just this step.")] = None,
    memo: Annotated[
        Path | None, typer.Option(help="Keep model outputs here, so that a run resumes.")
    ] = None,
) -> None:
    """The sentence classifiers, both heads of each NLI model, and then the verdict model."""
    steps = only or list(Step)
    with remembered(memo):
        if Step.sentences in steps:
            sentences.train()
        for step, models in product((Step.plain, Step.applied), (ENGLISH, MULTILINGUAL)):
            if step not in steps:
                continue
            if step is Step.applied:
                labelled = examples.applied(chinese=models is MULTILINGUAL)
            else:
                labelled = (
                    examples.english(data / "training")
                    if models is ENGLISH
                    else examples.multilingual()
                )
            sets = {
                name: asyncio.run(readings(some, models.embedding))
                for name, some in labelled.items()
            }
            for model in models.nli:
                heads.train(model, step, sets)
        if Step.weights in steps:
            weights.refit(data)


if __name__ == "__main__":
    typer.run(main)
