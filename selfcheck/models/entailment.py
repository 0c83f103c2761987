"""An NLI model: does a premise entail a hypothesis, contradict it, or neither?"""

import math
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from selfcheck.core.batching import Batcher
from selfcheck.core.errors import ModelError
from selfcheck.core.hub import REVISIONS, in_transformers, loading, on_gpu, placement, pretrained
from selfcheck.core.tasks import process_lock
from selfcheck.models import graphs
from selfcheck.models.adapters import adapters, tuning
from selfcheck.models.heads import HEADS, LAYERS, Array, head

Pair = tuple[str, str]
# A pair's tokens, and its logits followed by the hidden states that a head reads.
_Output = tuple[Any, list[Array]]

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
            lambda pairs: self.run(pairs), size=16, width=2, remembered=24 * 2**20, weigh=_bytes
        )
        self.describe: Batcher[str, Array] = Batcher(
            self.meanings, size=32, width=2, remembered=1000
        )
        self._model: graphs.Graph | _Torch | None = None

    def run(self, pairs: list[Pair]) -> list[Relation]:
        """Score pairs now, in this thread. Premise first."""
        found = zip(pairs, self.activations(pairs), strict=True)
        return [self._relation(seen) if seen else self._in_halves(*pair) for pair, seen in found]

    def activations(self, pairs: list[Pair]) -> list[Activations | None]:
        """None for a pair that is too long."""
        with process_lock(self.name):
            model = self._model = self._model or _load(self.name)
        columns = _label_columns(self.name, model.labels)
        return [output and _activations(*output, columns) for output in model(pairs)]

    def meanings(self, sentences: list[str]) -> list[Array]:
        """Each sentence as the middle layers see it alone, for the classifier of sentences."""
        found = []
        for seen in self.activations([(".", sentence[:400] or ".") for sentence in sentences]):
            if not seen or not seen.spans:  # too many tokens, or none
                (seen,) = filter(None, self.activations([(".", "It is so.")]))
            width = seen.states.shape[1] // len(LAYERS)
            found.append(np.r_[seen.states[1:, : 2 * width].mean(0), seen.states[-1, :width]])
        return found

    def _relation(self, seen: Activations) -> Relation:
        if (read := head(self.name)) is None or not seen.spans:
            doubt = math.log((1 - seen.shares[0] + 1e-4) / (seen.shares[0] + 1e-4))
            return Relation(*seen.shares, doubt)
        doubt, faults = read(seen.states)
        marked = tuple((*span, z) for span, z in zip(seen.spans, faults.tolist(), strict=True))
        return Relation(*seen.shares, doubt, marked)

    def _in_halves(self, premise: str, hypothesis: str) -> Relation:
        """Either part of a premise may decide, but every part of a hypothesis must hold."""
        if len(premise) >= len(hypothesis):
            parts = self.run([(half, hypothesis) for half in _halves(premise)])
            return min(parts, key=lambda relation: relation.neutral)
        worst = min(self.run([(premise, half) for half in _halves(hypothesis)]))
        return worst._replace(faults=())


def _bytes(relation: Relation) -> int:
    """Roughly, with its pair and its place in the queue."""
    return 3000 + 120 * len(relation.faults)


def _halves(text: str) -> tuple[str, str]:
    return text[: len(text) * 3 // 5], text[len(text) * 2 // 5 :]


def _load(name: str) -> "graphs.Graph | _Torch":
    layers = LAYERS if name in HEADS else ()
    settings = layers, tuning(name)
    if graph := graphs.kept(name, settings):
        return graph
    with loading(name):
        from selfcheck.models import checkpoint, deberta

        source = checkpoint.published(name) if name in REVISIONS and not on_gpu() else None
        if not source or not deberta.fits(source.config):
            with in_transformers(name):
                tokenizer, model = pretrained(name, partial(_read, name))
                if on_gpu() or not deberta.fits(model.config.to_dict()):
                    return _Torch(tokenizer, model.to(*placement()), layers)
            source = checkpoint.converted(model, tokenizer)
        return graphs.build(name, settings, deberta.Deberta(source, layers).write)


def _read(name: str, **source: Any) -> tuple[Any, Any]:
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(name, split_special_tokens=True, **source)
    model = AutoModelForSequenceClassification.from_pretrained(name, **source).eval()
    adapters(name).apply_in_torch(model)
    return tokenizer, model


class _Torch:
    """Other architectures and GPUs, in padded batches."""

    def __init__(self, tokenizer: Any, model: Any, layers: tuple[int, ...]) -> None:
        self._tokenizer, self._model, self._layers = tokenizer, model, layers
        self.labels = [label for _, label in sorted(model.config.id2label.items())]

    def __call__(self, pairs: list[Pair]) -> list[_Output | None]:
        import torch

        encoded = [self._tokenizer(*pair, verbose=False) for pair in pairs]
        limit = min(self._tokenizer.model_max_length, graphs.MAX_TOKENS)
        fitting = [i for i, item in enumerate(encoded) if len(item["input_ids"]) <= limit]
        fitting.sort(key=lambda i: -len(encoded[i]["input_ids"]))
        found: list[_Output | None] = [None] * len(pairs)
        for start in range(0, len(fitting), _TORCH_BATCH):
            some = fitting[start : start + _TORCH_BATCH]
            batch = self._tokenizer.pad([encoded[i] for i in some], return_tensors="pt")
            with torch.inference_mode():
                out = self._model(**batch.to(self._model.device), output_hidden_states=True)
            wanted = [out.logits, *(out.hidden_states[layer] for layer in self._layers)]
            for i, *rows in zip(some, *(t.float().cpu().numpy() for t in wanted), strict=True):
                found[i] = encoded[i][0] if self._layers else None, rows
        return found


def _activations(tokens: Any, outputs: list[Array], columns: list[int]) -> Activations:
    logits, *layers = outputs
    weights = np.exp(logits.ravel().astype(np.float64) - logits.max())
    if not np.isfinite(weights).all():
        raise ModelError("The NLI model gave a value that is not a number.")
    shares = tuple(np.bincount(columns, weights / weights.sum(), minlength=3).tolist())
    if not layers:
        return Activations(shares, [], np.empty((0, 0), np.float32))
    own = [n for n, part in enumerate(tokens.sequence_ids) if part == 1]
    offsets, states = tokens.offsets, np.hstack([layer[[0, *own]] for layer in layers])
    return Activations(shares, [offsets[n] for n in own], states)


def _label_columns(name: str, labels: list[str]) -> list[int]:
    """Where each output of the model belongs in a Relation."""
    names = [label.lower() for label in labels]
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
