"""An NLI model: does a premise entail a hypothesis, contradict it, or neither?"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

from selfcheck.core.batching import Batcher
from selfcheck.core.errors import ModelError
from selfcheck.core.hub import loading, placement

Pair = tuple[str, str]

# Only the size of the activations is taken from these, for the int8 ranges.
_CALIBRATION = (
    (
        "The harbour bridge, designed by Ines Okafor, opened on 4 May 1962 and cost $3.5 million."
        " It carries six lanes, but no trains; tolls were dropped in 1990.",
        "Trains have crossed the bridge since 1962.",
    ),
    (
        '该公司去年收入增长了12%，并在成都开设了两家新工厂。She said it was "a good year".',
        "公司的收入有所增长。",
    ),
)
_TORCH_BATCH = 16


class Relation(NamedTuple):
    entails: float
    neutral: float
    contradicts: float


class Entailment:
    def __init__(self, name: str) -> None:
        self.name = name
        self.relate: Batcher[Pair, Relation] = Batcher(
            lambda pairs: self.run(pairs), size=64, remembered=20_000
        )

    @cached_property
    def _model(self) -> "_Model":
        with loading(self.name):
            return _Model(self.name)

    def run(self, pairs: list[Pair]) -> list[Relation]:
        """Score pairs now, in this thread. Premise first."""
        model = self._model
        encoded = [model.tokenizer(*pair, verbose=False) for pair in pairs]
        fitting = [i for i, item in enumerate(encoded) if len(item["input_ids"]) <= model.limit]
        fitting.sort(key=lambda i: -len(encoded[i]["input_ids"]))
        scored = dict(zip(fitting, model.relations([encoded[i] for i in fitting]), strict=True))
        return [scored.get(i) or self._in_halves(*pair) for i, pair in enumerate(pairs)]

    def _in_halves(self, premise: str, hypothesis: str) -> Relation:
        """Either part of a premise may decide, but every part of a hypothesis must hold."""
        if len(premise) >= len(hypothesis):
            parts = self.run([(half, hypothesis) for half in _halves(premise)])
            return min(parts, key=lambda relation: relation.neutral)
        return min(self.run([(premise, half) for half in _halves(hypothesis)]))


def _halves(text: str) -> tuple[str, str]:
    return text[: len(text) * 3 // 5], text[len(text) * 2 // 5 :]


class _Model:
    def __init__(self, name: str) -> None:
        import torch
        from transformers import AutoModelForSequenceClassification, AutoTokenizer

        self.tokenizer: Any = AutoTokenizer.from_pretrained(name, split_special_tokens=True)
        model = AutoModelForSequenceClassification.from_pretrained(name).eval()
        self._columns = _label_columns(name, model.config.id2label)
        self.limit = min(self.tokenizer.model_max_length, 512)
        device, dtype = placement()
        self._logits: Callable[[Sequence[Any]], Sequence[Any]]
        from selfcheck.scorers.runtime import deberta

        if device == "cpu" and deberta.fits(model.config):
            calibration = [self.tokenizer(*pair)["input_ids"] for pair in _CALIBRATION]
            graph = deberta.Int8Deberta(model, calibration)
            cores = ThreadPoolExecutor(torch.get_num_threads(), "selfcheck-nli")
            self._logits = lambda items: list(cores.map(graph, (i["input_ids"] for i in items)))
        else:
            self._torch = model.to(device, dtype)
            self._logits = self._padded

    def _padded(self, items: Sequence[Any]) -> list[Any]:
        import torch

        rows: list[Any] = []
        for start in range(0, len(items), _TORCH_BATCH):
            batch = self.tokenizer.pad(items[start : start + _TORCH_BATCH], return_tensors="pt")
            with torch.inference_mode():
                rows += self._torch(**batch.to(self._torch.device)).logits.float().tolist()
        return rows

    def relations(self, items: Sequence[Any]) -> list[Relation]:
        found = []
        for logits in self._logits(items):
            weights = np.exp(np.asarray(logits, dtype=np.float64) - max(logits))
            if not np.isfinite(weights).all():
                raise ModelError("The NLI model gave a value that is not a number.")
            shares = np.bincount(self._columns, weights / weights.sum(), minlength=3)
            found.append(Relation(*shares.tolist()))
        return found


def _label_columns(name: str, labels: dict[int, str]) -> list[int]:
    """Where each output of the model belongs in a Relation."""
    names = [labels[i].lower() for i in sorted(labels)]
    columns = [
        0 if label.startswith(("entail", "support")) else 2 if label.startswith("contra") else 1
        for label in names
    ]
    if columns.count(0) != 1 or len(columns) not in (2, 3):
        raise ModelError(
            f"{name!r} has the labels {', '.join(names)}. An NLI model needs two or three, one "
            "of them 'entailment'; set id2label in its config.json."
        )
    return columns


@cache
def entailment(name: str) -> Entailment:
    return Entailment(name)
