"""DeBERTa-v3 classifiers as an int8 ONNX graph, for CPUs.

The graph is written directly, because an export would keep the work that makes DeBERTa slow:
it projects its position table on every pass and gathers from the product. Here the table is
projected once, and a reshape does the gathering. A pass takes one sequence, so there is no
padding, and the int8 ranges of a pair never depend on what else is being scored.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch.nn.utils.parametrize import register_parametrization
from transformers.models.deberta_v2.modeling_deberta_v2 import make_log_bucket_position

from selfcheck.scorers.runtime.building import CONTRIB, Builder
from selfcheck.scorers.runtime.graphs import MAX_TOKENS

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


def fits(config: Any) -> bool:
    """Whether the graph computes exactly this architecture."""
    wanted = {
        "model_type": "deberta-v2",
        "relative_attention": True,
        "share_att_key": True,
        "position_biased_input": False,
        "type_vocab_size": 0,
        "hidden_act": "gelu",
        "pooler_hidden_act": "gelu",
        "position_buckets": 256,
        "max_position_embeddings": MAX_TOKENS,
    }
    return (
        all(getattr(config, key, None) == value for key, value in wanted.items())
        and sorted(config.pos_att_type) == ["c2p", "p2c"]
        and not getattr(config, "conv_kernel_size", 0)
        and getattr(config, "embedding_size", config.hidden_size) == config.hidden_size
    )


class _Float32(torch.nn.Module):
    def forward(self, stored: torch.Tensor) -> torch.Tensor:
        return stored.float()


def _read_as_float32(model: Any) -> None:
    """Widen each weight when it is read, so that no second copy of the model is held."""
    for module in list(model.modules()):
        for name in dict(module.named_parameters(recurse=False)):
            register_parametrization(module, name, _Float32(), unsafe=True)


def _input_peaks(model: Any, inputs: Sequence[torch.Tensor]) -> dict[Any, torch.Tensor]:
    """The largest value that each input channel of each linear layer takes."""
    peaks: dict[Any, torch.Tensor] = {}

    def record(layer: Any, args: tuple[torch.Tensor, ...]) -> None:
        peak = args[0].abs().flatten(0, -2).amax(0)
        peaks[layer] = torch.maximum(peak, peaks.get(layer, peak))

    hooks = [
        layer.register_forward_pre_hook(record)
        for layer in model.deberta.encoder.modules()
        if isinstance(layer, torch.nn.Linear)
    ]
    for tokens in inputs:
        model(inputs_embeds=tokens[None])
    for hook in hooks:
        hook.remove()
    return peaks


class Deberta(Builder):
    """The outputs are the logits, and the hidden states after each of `layers`."""

    def __init__(self, model: Any, tokenizer: Any, layers: Sequence[int]) -> None:
        # The vocabulary is most of the checkpoint, so it stays in the type it was stored in.
        super().__init__(model, tokenizer)
        model.deberta.embeddings.word_embeddings = None
        _read_as_float32(model)
        self.layers = layers

    def outputs(self) -> list[str]:
        ids = [self.tokenizer(*pair)["input_ids"] for pair in _CALIBRATION]
        self.peaks = _input_peaks(self.model, [self.vocabulary[row].float() for row in ids])
        self.skewed = self.op("Add", self.op("Mul", [0, 1, 2], self.n), [0, 0, -1])
        body = self.model.deberta
        positions = body.encoder.get_rel_embedding()
        x = self.norm("tokens", body.embeddings.LayerNorm)
        states = [x]
        for layer in body.encoder.layer:
            attended = self.attention(x, layer.attention.self, positions)
            output = layer.attention.output
            x = self.norm(self.op("Add", x, self.int8(attended, output.dense)), output.LayerNorm)
            fed = self.feed_forward(x, layer.intermediate.dense, layer.output.dense)
            x = self.norm(self.op("Add", x, fed), layer.output.LayerNorm)
            states.append(x)
        first = self.op("Slice", x, [0], [1], [0])
        pooled = self.op("Gelu", self.float32(first, self.model.pooler.dense))
        logits = self.float32(pooled, self.model.classifier)
        return [logits, *(states[layer] for layer in self.layers)]

    def feed_forward(self, x: str, up: Any, down: Any) -> str:
        """A few channels have outliers that ruin the larger models in int8, and stay in float32."""
        order = self.peaks[down].argsort(descending=True)
        loud, quiet = order[: len(order) // _EXACT], order[len(order) // _EXACT :]
        wide = [
            self.op("Gelu", self.product(x, up.weight[rows], up.bias[rows], self.peaks[up]))
            for rows in (loud, quiet)
        ]
        exact = self.op("Gemm", wide[0], down.weight[:, loud], transB=1)
        rest = self.product(wide[1], down.weight[:, quiet], down.bias, self.peaks[down][quiet])
        return self.op("Add", exact, rest)

    def int8(self, x: str, *layers: Any) -> str:
        """One int8 product for all `layers`, their outputs side by side."""
        weight = torch.cat([layer.weight for layer in layers])
        bias = torch.cat([layer.bias for layer in layers])
        return self.product(x, weight, bias, self.peaks[layers[-1]])

    def product(self, x: str, weight: torch.Tensor, bias: torch.Tensor, peaks: torch.Tensor) -> str:
        # Some input channels are so large that the rest would round to nothing. Dividing a
        # channel here and multiplying its weights leaves the product as it was.
        shrink = (weight.abs().amax(0).clamp(min=1e-3) / peaks.clamp(min=1)).sqrt()
        weight = weight / shrink
        step = weight.abs().amax(1).clamp(min=1e-8) / _WEIGHT_RANGE
        rounded = (weight / step[:, None]).round().to(torch.int8).T.contiguous()
        shrunk = self.op("Mul", x, shrink)
        return self.op("DynamicQuantizeMatMul", shrunk, rounded, step, "", bias, domain=CONTRIB)

    def attention(self, x: str, block: Any, positions: torch.Tensor) -> str:
        stacked = self.int8(x, block.query_proj, block.key_proj, block.value_proj)
        query, key, value = self.by_head(stacked)
        scale = (3 * block.attention_head_size) ** -0.5
        to_position = self.by_distance(query, block.key_proj(positions) * scale, -1)
        from_position = self.by_distance(key, block.query_proj(positions) * scale, 1)
        scores = self.op("FusedMatMul", query, key, domain=CONTRIB, transB=1, alpha=scale)
        scores = self.op("Add", scores, to_position)
        scores = self.op("Add", scores, self.op("Transpose", from_position, perm=[0, 2, 1]))
        return self.mix(scores, value)

    def by_distance(self, x: str, projected: torch.Tensor, sign: int) -> str:
        """Entry (i, j) is row i of `x` times the position vector of distance sign * (j - i)."""
        span = len(projected) // 2
        distances = sign * torch.arange(-MAX_TOKENS, MAX_TOKENS)
        rows = make_log_bucket_position(distances, span, MAX_TOKENS).long() + span
        table = projected[rows.clamp(0, 2 * span - 1)].view(2 * MAX_TOKENS, self.heads, -1)
        # The length is read from `x`, or every layer's slice would be made and held at the start.
        n = self.op("Shape", x, start=1, end=2)
        ends = self.op("Sub", [MAX_TOKENS], n), self.op("Add", [MAX_TOKENS], n)
        near = self.op("Slice", table.permute(1, 2, 0), *ends, [2])
        # Reading an n x 2n product in rows of 2n - 1 shifts each row one step further.
        flat = self.op("Reshape", self.op("MatMul", x, near), [0, -1])
        flat = self.op("Slice", flat, self.n, [2 * MAX_TOKENS**2], [1])
        return self.op("Slice", self.op("Reshape", flat, self.skewed), [0], self.n, [2])
