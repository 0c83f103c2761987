"""A sentence-transformers model: one vector for a text, and one for each of its tokens."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from selfcheck.core.batching import Batcher
from selfcheck.core.hub import REVISIONS, in_transformers, loading, on_gpu, placement, pretrained
from selfcheck.core.tasks import process_lock
from selfcheck.models import graphs

Vectors = NDArray[np.float32]
# For each text, its vector and those of its tokens, the special ones included.
_Model = Callable[[list[str]], list[list[Vectors]]]

_MAX_TOKENS = 510
_CHUNK = 128


class Embedded(NamedTuple):
    """Vectors of length 1."""

    text: Vectors
    tokens: Vectors


class Embedding:
    def __init__(self, name: str) -> None:
        self.name = name
        self.embed: Batcher[str, Embedded] = Batcher(
            lambda texts: self.run(texts), size=64, width=2, remembered=48 * 2**20, weigh=_bytes
        )
        self._model: _Model | None = None

    def run(self, texts: list[str]) -> list[Embedded]:
        """Embed texts now, in this thread."""
        with process_lock(self.name):
            model = self._model = self._model or _load(self.name)
        return [
            Embedded(_unit(whole), _unit(tokens[1:-1] if len(tokens) > 2 else tokens))
            for whole, tokens in model(texts)
        ]

    async def vectors(self, texts: Sequence[str]) -> Vectors:
        """One row for each text. Token vectors are let go as it proceeds, to bound memory."""
        rows: list[Vectors] = []
        for start in range(0, len(texts), _CHUNK):
            rows += [item.text for item in await self.embed(texts[start : start + _CHUNK])]
        return np.array(rows, dtype=np.float32)


def bertscore(statement: Embedded, evidence: Sequence[Embedded]) -> Vectors:
    """For each token of the statement, its cosine with the most similar token of the evidence."""
    theirs = np.vstack([each.tokens for each in evidence])
    best: Vectors = np.einsum("id,jd->ij", statement.tokens, theirs).max(axis=1)
    return best


def _bytes(embedded: Embedded) -> int:
    return 3000 + embedded.text.nbytes + embedded.tokens.nbytes


def _load(name: str) -> _Model:
    if name in REVISIONS and (graph := graphs.kept(name, _MAX_TOKENS)):
        return partial(_by_graph, graph)
    with loading(name):
        from selfcheck.models import bert, checkpoint

        source = checkpoint.published(name) if name in REVISIONS and not on_gpu() else None
        if source and source.config["model_type"] == "bert":
            write = bert.Bert(source, cut=_MAX_TOKENS).write
            return partial(_by_graph, graphs.build(name, _MAX_TOKENS, write))
        with in_transformers(name):
            return partial(_by_torch, pretrained(name, partial(_read, name)))


def _read(name: str, **source: Any) -> Any:
    from sentence_transformers import SentenceTransformer

    device, dtype = placement()
    model = SentenceTransformer(name, device=device, model_kwargs={"dtype": dtype}, **source)
    positions = getattr(model[0].auto_model.config, "max_position_embeddings", 0)
    model.max_seq_length = max(model.max_seq_length, min(positions - 2, _MAX_TOKENS))
    return model


def _by_graph(graph: graphs.Graph, texts: list[str]) -> list[list[Vectors]]:
    # Its tokenizer cuts what is too long, so every text has an output.
    return [outputs for _, outputs in filter(None, graph([(text, "") for text in texts]))]


def _by_torch(model: Any, texts: list[str]) -> list[list[Vectors]]:
    with process_lock(id(model)):  # encoding changes the tokenizer's settings
        rows = model.encode(texts, output_value=None, batch_size=12, show_progress_bar=False)
    found = [
        (row["sentence_embedding"], row["token_embeddings"][row["attention_mask"].bool()])
        for row in rows
    ]
    return [[tensor.float().cpu().numpy() for tensor in tensors] for tensors in found]


def _unit(array: Vectors) -> Vectors:
    scaled: Vectors = array / np.maximum(np.linalg.norm(array, axis=-1, keepdims=True), 1e-9)
    return scaled


@cache
def embedding(name: str) -> Embedding:
    return Embedding(name)
