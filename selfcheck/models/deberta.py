"""DeBERTa-v3 classifiers as an int8 ONNX graph, for CPUs.

The graph is written directly, because an export would keep the work that makes DeBERTa slow:
it projects its position table on every pass and gathers from the product. Here the table is
projected once, and a reshape does the gathering. A pass takes one sequence, so there is no
padding, and the int8 ranges of a pair never depend on what else is being scored.
"""

import io
from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from selfcheck.models import graphs
from selfcheck.models.building import CONTRIB, Builder
from selfcheck.models.checkpoint import Checkpoint
from selfcheck.models.graphs import MAX_TOKENS
from selfcheck.models.heads import Array

_BUCKETS = 256
# One feed-forward channel in this many stays in float32.
_EXACT = 24
# Without VNNI, sums of 8-bit products saturate. Seven bits give one result on every CPU.
_WEIGHT_RANGE = 64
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


def fits(config: dict[str, Any]) -> bool:
    """Whether the graph computes exactly this architecture."""
    wanted = {
        "model_type": "deberta-v2",
        "relative_attention": True,
        "share_att_key": True,
        "position_biased_input": False,
        "type_vocab_size": 0,
        "hidden_act": "gelu",
        "pooler_hidden_act": "gelu",
        "position_buckets": _BUCKETS,
        "norm_rel_ebd": "layer_norm",
        "max_position_embeddings": MAX_TOKENS,
    }
    return (
        all(config.get(key) == value for key, value in wanted.items())
        and sorted(config["pos_att_type"]) == ["c2p", "p2c"]
        and not config.get("conv_kernel_size")
        and config.get("embedding_size", config["hidden_size"]) == config["hidden_size"]
    )


def _position_rows(distances: Any) -> Any:
    """Near distances have a row of the position table each, and far ones share rows."""
    near = _BUCKETS // 2
    far = np.log(np.maximum(abs(distances), near) / near) / np.log((MAX_TOKENS - 1) / near)
    buckets = np.minimum(abs(distances), near) + np.ceil(far * (near - 1)).astype(int)
    return (np.sign(distances) * buckets + _BUCKETS).clip(0, 2 * _BUCKETS - 1)


class _Encoder(Builder):
    vocabulary = "deberta.embeddings.word_embeddings.weight"
    split_special = True

    @abstractmethod
    def linear(self, x: str, *layers: str) -> str:
        """One product for all `layers`, their outputs side by side."""

    def feed_forward(self, x: str, up: str, down: str) -> str:
        return self.linear(self.op("Gelu", self.linear(x, up)), down)

    def states(self) -> list[str]:
        """The hidden states before the first layer, and after each."""
        self.skewed = self.op("Add", self.op("Mul", [0, 1, 2], self.n), [0, 0, -1])
        positions = self.positions()
        x = self.norm("tokens", "deberta.embeddings.LayerNorm")
        states = [x]
        for number in range(self.config["num_hidden_layers"]):
            layer = f"deberta.encoder.layer.{number}"
            attended = self.attention(x, f"{layer}.attention.self", positions)
            attended = self.linear(attended, f"{layer}.attention.output.dense")
            x = self.norm(self.op("Add", x, attended), f"{layer}.attention.output.LayerNorm")
            fed = self.feed_forward(x, f"{layer}.intermediate.dense", f"{layer}.output.dense")
            x = self.norm(self.op("Add", x, fed), f"{layer}.output.LayerNorm")
            states.append(x)
        return states

    def positions(self) -> Any:
        table, norm = self.weight("deberta.encoder.rel_embeddings"), "deberta.encoder.LayerNorm"
        spread = np.sqrt(table.var(1, keepdims=True) + self.config["layer_norm_eps"])
        return (table - table.mean(1, keepdims=True)) / spread * self.weight(norm) + self.bias(norm)

    def attention(self, x: str, block: str, positions: Array) -> str:
        parts = [f"{block}.{part}_proj" for part in ("query", "key", "value")]
        query, key, value = self.by_head(self.linear(x, *parts))
        scale = (3 * self.head_size) ** -0.5
        asking, asked = ((positions @ self.weight(p).T + self.bias(p)) * scale for p in parts[:2])
        to_position = self.by_distance(query, asked, -1)
        from_position = self.by_distance(key, asking, 1)
        scores = self.op("FusedMatMul", query, key, domain=CONTRIB, transB=1, alpha=scale)
        scores = self.op("Add", scores, to_position)
        scores = self.op("Add", scores, self.op("Transpose", from_position, perm=[0, 2, 1]))
        return self.mix(scores, value)

    def by_distance(self, x: str, projected: Array, sign: int) -> str:
        """Entry (i, j) is row i of `x` times the position vector of distance sign * (j - i)."""
        rows = _position_rows(sign * np.arange(-MAX_TOKENS, MAX_TOKENS))
        table = projected[rows].reshape(2 * MAX_TOKENS, self.heads, -1)
        # The length is read from `x`, or every layer's slice would be made and held at the start.
        n = self.op("Shape", x, start=1, end=2)
        ends = self.op("Sub", [MAX_TOKENS], n), self.op("Add", [MAX_TOKENS], n)
        near = self.op("Slice", table.transpose(1, 2, 0), *ends, [2])
        # Reading an n x 2n product in rows of 2n - 1 shifts each row one step further.
        flat = self.op("Reshape", self.op("MatMul", x, near), [0, -1])
        flat = self.op("Slice", flat, self.n, [2 * MAX_TOKENS**2], [1])
        return self.op("Slice", self.op("Reshape", flat, self.skewed), [0], self.n, [2])


class _Probe(_Encoder):
    """The encoder in float32. The outputs are the inputs of its linear layers."""

    def outputs(self) -> list[str]:
        self.inputs: dict[str, str] = {}
        self.states()
        return list(self.inputs.values())

    def linear(self, x: str, *layers: str) -> str:
        self.inputs[layers[0]] = x
        return self.float32(x, *layers)

    def peaks(self) -> dict[str, Array]:
        """The largest value that each input channel of each linear layer takes."""
        tokenizer = graphs.tokenizer(self.model.tokenizer, self.split_special, self.cut)
        ids = [tokenizer.encode(*pair).ids for pair in _CALIBRATION]
        rows = [self.model.stored(self.vocabulary)[row].astype(np.float32) for row in ids]
        nodes = self.nodes(file := io.BytesIO(), "probe")
        session = graphs.session(nodes, file, Path("probe"))
        passes = [session.run(None, {"tokens": tokens}) for tokens in rows]
        found = zip(self.inputs, *passes, strict=True)
        return {layer: abs(np.vstack(inputs)).max(0) for layer, *inputs in found}


class Deberta(_Encoder):
    """The outputs are the logits, and the hidden states after each of `layers`."""

    def __init__(self, model: Checkpoint, layers: Sequence[int]) -> None:
        super().__init__(model)
        self.layers = layers

    def outputs(self) -> list[str]:
        self.peaks = _Probe(self.model).peaks()
        states = self.states()
        first = self.op("Slice", states[-1], [0], [1], [0])
        logits = self.float32(self.op("Gelu", self.float32(first, "pooler.dense")), "classifier")
        return [logits, *(states[layer] for layer in self.layers)]

    def linear(self, x: str, *layers: str) -> str:
        return self.int8(x, self.weight(*layers), self.bias(*layers), self.peaks[layers[0]])

    def feed_forward(self, x: str, up: str, down: str) -> str:
        """A few channels have outliers that ruin the larger models in int8, and stay in float32."""
        order = np.argsort(-self.peaks[down], kind="stable")
        loud, quiet = order[: len(order) // _EXACT], order[len(order) // _EXACT :]
        widen, bias, narrow = self.weight(up), self.bias(up), self.weight(down)
        wide = [
            self.op("Gelu", self.int8(x, widen[rows], bias[rows], self.peaks[up]))
            for rows in (loud, quiet)
        ]
        exact = self.op("Gemm", wide[0], narrow[:, loud], transB=1)
        rest = self.int8(wide[1], narrow[:, quiet], self.bias(down), self.peaks[down][quiet])
        return self.op("Add", exact, rest)

    def int8(self, x: str, weight: Array, bias: Array, peaks: Array) -> str:
        # Some input channels are so large that the rest would round to nothing. Dividing a
        # channel here and multiplying its weights leaves the product as it was.
        shrink = np.sqrt(abs(weight).max(0).clip(min=1e-3) / peaks.clip(min=1))
        weight = weight / shrink
        step = abs(weight).max(1).clip(min=1e-8) / _WEIGHT_RANGE
        rounded = (weight / step[:, None]).round().astype(np.int8).T
        shrunk = self.op("Mul", x, shrink)
        return self.op("DynamicQuantizeMatMul", shrunk, rounded, step, "", bias, domain=CONTRIB)
