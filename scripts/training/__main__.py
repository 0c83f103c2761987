"""scripts/train: one command that rebuilds every weight."""

import asyncio
from collections.abc import Mapping
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.data import Example
from benchmarks.memo import remembered
from selfcheck.pipeline.setup import ENGLISH, MULTILINGUAL
from selfcheck.scorers.base import Models
from training import examples, readers, sentences, weights
from training.readings import readings

_ENGLISH_CLAIMS, _OTHER_CLAIMS = 20_800, 3040


class Step(StrEnum):
    english = "english"
    multilingual = "multilingual"
    sentences = "sentences"
    weights = "weights"


def _read(labelled: Mapping[str, list[Example]], models: Models) -> readers.Sets:
    return {name: asyncio.run(readings(some, models.embedding)) for name, some in labelled.items()}


def main(
    data: Annotated[Path, typer.Argument(exists=True, help="The folder of the data sets.")],
    only: Annotated[list[Step] | None, typer.Option(help="Run just this step.")] = None,
    memo: Annotated[
        Path | None, typer.Option(help="Keep model outputs here. A run resumes with it.")
    ] = None,
) -> None:
    """The NLI models' adapters and heads, the sentence classifiers, and the verdict model."""
    steps, folder = only or list(Step), memo and memo.parent
    with remembered(memo):
        if Step.english in steps:
            small, base = ENGLISH.nli
            sets = _read(examples.english(data / "training"), ENGLISH)
            readers.train(small, sets)
            readers.train(base, sets, tuned_on=_ENGLISH_CLAIMS, folder=folder)
        if Step.multilingual in steps:
            sets = _read(examples.multilingual(), MULTILINGUAL)
            readers.train(MULTILINGUAL.nli[0], sets, tuned_on=_OTHER_CLAIMS, folder=folder)
        if Step.sentences in steps:
            sentences.train()
        if Step.weights in steps:
            weights.refit(data)


if __name__ == "__main__":
    typer.run(main)
