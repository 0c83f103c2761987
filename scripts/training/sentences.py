"""Fitting the classifiers that say what a sentence is doing."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from benchmarks.scoring import share, table
from selfcheck.claims import kinds
from selfcheck.models.entailment import entailment
from selfcheck.pipeline.setup import ENGLISH, MULTILINGUAL

DATA = Path(__file__).with_name("data")
_RIDGE = 0.01


def _labelled(language: str) -> dict[str, str]:
    paths = sorted(DATA.glob(f"sentences.{language}*.tsv"))
    rows = (line.split("\t") for path in paths for line in path.read_text("utf-8").splitlines())
    return {sentence: label for label, sentence in rows}


def _odds(weights: torch.Tensor, rows: list[list[int]], meant: torch.Tensor) -> torch.Tensor:
    sizes = torch.tensor([len(row) for row in rows])
    flat = torch.from_numpy(np.concatenate(rows))
    words = torch.nn.functional.embedding_bag(flat, weights, sizes.cumsum(0) - sizes, mode="sum")
    return words / sizes[:, None].sqrt() + meant @ weights[kinds.BUCKETS : -1] + weights[-1]


def _fit(rows: list[list[int]], meant: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    weights = torch.zeros(
        kinds.BUCKETS + meant.shape[1] + 1, len(kinds.CLASSES), requires_grad=True
    )
    optimiser = torch.optim.LBFGS(
        [weights], max_iter=70, history_size=8, line_search_fn="strong_wolfe"
    )

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        value = torch.nn.functional.cross_entropy(
            _odds(weights, rows, meant), labels, reduction="sum"
        )
        value = value + _RIDGE * (
            weights.square().sum() + 3 * weights[kinds.BUCKETS :].square().sum()
        )
        value.backward()
        return value

    optimiser.step(loss)
    return weights.detach()


def train() -> None:
    """Each classifier is fitted on all sentences, and once more without a fifth, to measure it."""
    fitted: dict[str, Any] = {}
    lines = []
    for name, language, models in (
        ("words", "", None),
        ("english", "en", ENGLISH),
        ("multilingual", "zh", MULTILINGUAL),
    ):
        labelled = _labelled(language)
        texts, labels = (
            list(labelled),
            torch.tensor([kinds.CLASSES.index(label) for label in labelled.values()]),
        )
        rows, meant = [kinds.features(text) for text in texts], torch.zeros(len(texts), 0)
        if models:
            chunks = (texts[at : at + 256] for at in range(0, len(texts), 256))
            meant = torch.tensor(
                np.array([m for chunk in chunks for m in entailment(models.nli[0]).meanings(chunk)])
            )
        mean = meant.mean(0)
        spread = ((meant - mean).square().mean(0) * meant.shape[1]).sqrt() / 1.5
        meant = (meant - mean) / spread
        weights = _fit(rows, meant, labels)
        weights[: kinds.BUCKETS] = weights[: kinds.BUCKETS].round(decimals=2)  # it packs better
        weights[kinds.BUCKETS : -1] /= spread[:, None]
        weights[-1] -= mean @ weights[kinds.BUCKETS : -1]
        fitted[name] = weights.numpy().astype(np.float16)
        held = torch.arange(len(texts)) % 5 == 0
        weights = _fit([row for n, row in enumerate(rows) if n % 5], meant[~held], labels[~held])
        skipped = (
            _odds(weights, rows[::5], meant[held]).softmax(1)[:, kinds.FIRST_SKIPPED :].sum(1)
            >= kinds.SKIPS[name]
        )
        is_aside = labels[held] >= kinds.FIRST_SKIPPED
        lines.append([name, len(texts), share(skipped[is_aside]), share(skipped[~is_aside])])
    np.savez_compressed(Path(kinds.__file__).with_name("weights") / "kinds.npz", **fitted)
    table(
        "Sentences skipped, in a fifth held out",
        ["classifier", "sentences", "that assert nothing %", "that assert something %"],
        lines,
    )
