"""What a graph is built from: a model's settings, weights and tokenizer."""

import json
from collections.abc import Callable
from typing import Any, NamedTuple

from numpy.typing import NDArray
from safetensors import safe_open

from selfcheck.core.hub import download
from selfcheck.models.adapters import adapters


class Checkpoint(NamedTuple):
    config: dict[str, Any]
    stored: Callable[[str], NDArray[Any]]
    """Reads one weight, so that the whole model is never held."""
    tokenizer: str
    limit: int
    """The most tokens that it takes."""


def published(name: str) -> Checkpoint:
    """A default model, read from its files without torch, and with our adapters."""
    config, tokenizer = (
        json.loads(download(name, file).read_bytes()) for file in ("config.json", "tokenizer.json")
    )
    if config["model_type"] == "deberta-v2":
        # As in transformers, which keeps the spaces at the start.
        strip, characters, spaces = tokenizer["normalizer"]["normalizers"]
        tokenizer["normalizer"]["normalizers"] = [characters, strip | {"strip_left": False}, spaces]
        # The files spell this in two ways, and models share a tokenizer only if its text is equal.
        words = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always", "split": True}
        tokenizer |= {"pre_tokenizer": words, "decoder": words}
    weights: Any = safe_open(download(name, "model.safetensors"), "numpy")
    ours = adapters(name)

    def stored(key: str) -> NDArray[Any]:
        return ours.apply(key, weights.get_tensor(key))

    text = json.dumps(tokenizer | {"padding": None, "truncation": None})
    return Checkpoint(config, stored, text, config["max_position_embeddings"])


def converted(model: Any, tokenizer: Any) -> Checkpoint:
    """A model that transformers has read, whatever its files were."""
    import torch

    weights = model.state_dict()

    def stored(name: str) -> Any:
        weight = weights[name]
        return (weight if weight.dtype == torch.float16 else weight.float()).numpy()

    text = tokenizer.backend_tokenizer.to_str()
    return Checkpoint(model.config.to_dict(), stored, text, tokenizer.model_max_length)
