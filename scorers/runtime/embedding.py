"""A sentence-transformers model: one vector for a text, and one for each of its tokens."""

from collections.abc import Sequence
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from selfcheck.core.batching import Batcher
from selfcheck.core.hub import loading, placement

Vectors = NDArray[np.float32]

_CHUNK = 256


class Embedded(NamedTuple):
    """Vectors of length 1."""

    text: Vectors
    tokens: Vectors


class Embedding:
    def __init__(self, name: str) -> None:
        self.name = name
        self.embed: Batcher[str, Embedded] = Batcher(
            lambda texts: self.run(texts), size=128, remembered=1024
        )

    @cached_property
    def _model(self) -> Any:
        with loading(self.name):
            from sentence_transformers import SentenceTransformer

            device, dtype = placement()
            model: Any = SentenceTransformer(
                self.name, device=device, model_kwargs={"dtype": dtype}
            )
            positions = getattr(model[0].auto_model.config, "max_position_embeddings", 0)
            model.max_seq_length = max(model.max_seq_length, min(positions - 2, 510))
            return model

    def run(self, texts: list[str]) -> list[Embedded]:
        """Embed texts now, in this thread."""
        rows = self._model.encode(texts, output_value=None, batch_size=12, show_progress_bar=False)
        found = []
        for row in rows:
            tokens = row["token_embeddings"][row["attention_mask"].bool()]
            inner = tokens[1:-1] if len(tokens) > 2 else tokens
            found.append(Embedded(_unit(row["sentence_embedding"]), _unit(inner)))
        return found

    async def vectors(self, texts: Sequence[str]) -> Vectors:
        """One row for each text. Token vectors are let go as it proceeds, to bound memory."""
        rows: list[Vectors] = []
        for start in range(0, len(texts), _CHUNK):
            rows += [item.text for item in await self.embed(texts[start : start + _CHUNK])]
        return np.array(rows, dtype=np.float32)


def _unit(tensor: Any) -> Vectors:
    array = tensor.float().cpu().numpy()
    scaled: Vectors = array / np.maximum(np.linalg.norm(array, axis=-1, keepdims=True), 1e-9)
    return scaled


@cache
def embedding(name: str) -> Embedding:
    return Embedding(name)
