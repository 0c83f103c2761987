"""Training each NLI model, and measuring it as it ships on the fold that was held out."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from benchmarks.scoring import auroc, table
from selfcheck.models.adapters import tuning
from selfcheck.models.entailment import entailment
from selfcheck.models.heads import Array, head, trained
from training import adapters, heads
from training.examples import HELD_OUT
from training.readings import Reading

Sets = Mapping[str, Sequence[Reading]]

_MOST_MEASURED = 400


def train(model: str, sets: Sets, *, tuned_on: int = 0, folder: Path | None = None) -> None:
    """A model that is tuned on no claims gets only a head. `folder` keeps the state of a run."""
    readings = [reading for some in sets.values() for reading in some if reading.fold != HELD_OUT]
    if tuned_on:
        factors, learned = adapters.fit(model, readings, tuned_on, folder)
        _save(trained(model, "adapters"), factors)
    else:
        learned = heads.fit(model, readings)
    _save(trained(model, "head"), learned._asdict())
    for loaded in (tuning, head, entailment):
        loaded.cache_clear()
    _measure(model, sets)


def _save(path: Path, arrays: Mapping[str, Array]) -> None:
    halves = {name: array.astype(np.float16) for name, array in arrays.items()}
    np.savez_compressed(path, allow_pickle=False, **halves)


def _measure(model: str, sets: Sets) -> None:
    lines = []
    for name, readings in sets.items():
        if held := [reading for reading in readings if reading.fold == HELD_OUT][:_MOST_MEASURED]:
            doubts = [r.doubt for r in entailment(model).run([reading.pair for reading in held])]
            lines.append([name, len(held), auroc([reading.is_false for reading in held], doubts)])
    table(f"{model}, on the fold held out", ["", "claims", "AUROC"], lines)
