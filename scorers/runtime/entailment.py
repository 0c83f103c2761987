"""An NLI model: does a premise entail a hypothesis, contradict it, or neither?"""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

from selfcheck.core.batching import Batcher
from selfcheck.core.errors import ModelError
from selfcheck.core.hub import loading, placement
from selfcheck.scorers.runtime.heads import HEADS, LAYERS, Array, head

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
    doubt: float
    """The log-odds that the premise does not support the hypothesis."""
    faults: tuple[tuple[int, int, float], ...] = ()
    """The span of each token of the hypothesis, and the log-odds that it is at fault."""


class Activations(NamedTuple):
    shares: tuple[float, float, float]
    """Entailment, neutral and contradiction."""
    spans: list[tuple[int, int]]
    states: Array
    """Of the pair's first token, and of the token at each span. Empty if no head reads them."""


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
        found = zip(pairs, self.activations(pairs), strict=True)
        return [self._relation(seen) if seen else self._in_halves(*pair) for pair, seen in found]

    def activations(self, pairs: list[Pair]) -> list[Activations | None]:
        """None for a pair that is too long."""
        return self._model.activations(pairs)

    def _relation(self, seen: Activations) -> Relation:
        if (trained := head(self.name)) is None or not seen.spans:
            entails = seen.shares[0]
            return Relation(*seen.shares, math.log((1 - entails + 1e-4) / (entails + 1e-4)))
        doubt, faults = trained(seen.states)
        marked = zip(seen.spans, faults.tolist(), strict=True)
        return Relation(*seen.shares, doubt, tuple((*span, odds) for span, odds in marked))

    def _in_halves(self, premise: str, hypothesis: str) -> Relation:
        """Either part of a premise may decide, but every part of a hypothesis must hold."""
        if len(premise) >= len(hypothesis):
            parts = self.run([(half, hypothesis) for half in _halves(premise)])
            return min(parts, key=lambda relation: relation.neutral)
        worst = min(self.run([(premise, half) for half in _halves(hypothesis)]))
        return worst._replace(faults=())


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
        self._layers = LAYERS if name in HEADS else ()
        self._outputs: Callable[[Sequence[Any]], Sequence[Any]]
        from selfcheck.scorers.runtime import deberta

        if device == "cpu" and deberta.fits(model.config):
            calibration = [self.tokenizer(*pair)["input_ids"] for pair in _CALIBRATION]
            graph = deberta.Int8Deberta(model, calibration, self._layers)
            cores = ThreadPoolExecutor(torch.get_num_threads(), "selfcheck-nli")
            self._outputs = lambda items: list(cores.map(graph, (i["input_ids"] for i in items)))
        else:
            self._torch = model.to(device, dtype)
            self._outputs = self._padded

    def _padded(self, items: Sequence[Any]) -> list[Any]:
        import torch

        rows: list[Any] = []
        for start in range(0, len(items), _TORCH_BATCH):
            batch = self.tokenizer.pad(items[start : start + _TORCH_BATCH], return_tensors="pt")
            with torch.inference_mode():
                out = self._torch(**batch.to(self._torch.device), output_hidden_states=True)
            wanted = [out.logits, *(out.hidden_states[layer] for layer in self._layers)]
            rows += zip(*(tensor.float().cpu().numpy() for tensor in wanted), strict=True)
        return rows

    def activations(self, pairs: Sequence[Pair]) -> list[Activations | None]:
        encoded = [self.tokenizer(*pair, verbose=False) for pair in pairs]
        fitting = [i for i, item in enumerate(encoded) if len(item["input_ids"]) <= self.limit]
        fitting.sort(key=lambda i: -len(encoded[i]["input_ids"]))
        found: list[Activations | None] = [None] * len(pairs)
        outputs = self._outputs([encoded[i] for i in fitting])
        for i, (logits, *layers) in zip(fitting, outputs, strict=True):
            weights = np.exp(np.asarray(logits, dtype=np.float64) - max(logits))
            if not np.isfinite(weights).all():
                raise ModelError("The NLI model gave a value that is not a number.")
            shares = np.bincount(self._columns, weights / weights.sum(), minlength=3)
            spans, states = [], np.empty((0, 0), np.float32)
            if layers:
                tokens = encoded[i].encodings[0]
                own = [n for n, part in enumerate(tokens.sequence_ids) if part == 1]
                offsets = tokens.offsets
                spans = [offsets[n] for n in own]
                states = np.hstack([layer[[0, *own]] for layer in layers])
            found[i] = Activations(tuple(shares.tolist()), spans, states)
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
