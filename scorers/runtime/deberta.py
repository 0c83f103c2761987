"""DeBERTa-v3 classifiers as an int8 ONNX graph, for CPUs.

The graph is written directly, because an export would keep the work that makes DeBERTa slow:
it projects its position table on every pass and gathers from the product. Here the table is
projected once, and a reshape does the gathering. A pass takes one sequence, so there is no
padding, and the int8 ranges of a pair never depend on what else is being scored.
"""

import os
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

# ONNX Runtime reports usage to its maker unless this is set before it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import numpy as np
import onnxruntime
import torch
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from torch.nn.utils.parametrize import register_parametrization
from transformers.models.deberta_v2.modeling_deberta_v2 import make_log_bucket_position

MAX_TOKENS = 512
# One feed-forward channel in this many stays in float32.
_EXACT = 24
# Without VNNI, sums of 8-bit products saturate. Seven bits give one result on every CPU.
_WEIGHT_RANGE = 64
_CONTRIB = "com.microsoft"
_WEIGHTS = "weights.bin"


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


class Int8Deberta:
    """Token ids in; logits and the outputs of `layers` out. Each call uses one core."""

    def __init__(
        self, model: Any, calibration: Sequence[Sequence[int]], layers: Sequence[int]
    ) -> None:
        # The vocabulary is most of the checkpoint, so it stays in the type it was stored in.
        self._vocabulary = model.deberta.embeddings.word_embeddings.weight.detach()
        model.deberta.embeddings.word_embeddings = None
        _read_as_float32(model)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False
        options.log_severity_level = 3
        # The weights go through a file: inside the graph, memory would hold four copies at once.
        with TemporaryDirectory(ignore_cleanup_errors=True) as folder, torch.inference_mode():
            peaks = _input_peaks(model, [self._embed(ids) for ids in calibration])
            path = Path(folder, "graph.onnx")
            with path.with_name(_WEIGHTS).open("wb") as weights:
                path.write_bytes(_Graph(model, peaks, weights).serialise(layers))
            self._session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])

    def _embed(self, ids: Sequence[int]) -> torch.Tensor:
        vectors: torch.Tensor = self._vocabulary[torch.tensor(ids)].float()
        return vectors

    def __call__(self, ids: Sequence[int]) -> list[NDArray[np.float32]]:
        n = len(ids)
        feed = {
            "tokens": self._embed(ids).numpy(),
            "n": np.array([n]),
            "first": np.array([MAX_TOKENS - n]),
            "last": np.array([MAX_TOKENS + n]),
            "skewed": np.array([0, n, 2 * n - 1]),
        }
        logits, *states = self._session.run(None, feed)
        return [logits[0], *states]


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


class _Graph:
    def __init__(self, model: Any, peaks: dict[Any, torch.Tensor], weights: BinaryIO) -> None:
        self.model, self.peaks, self.weights = model, peaks, weights
        self.heads = model.config.num_attention_heads
        self.proto = helper.make_model(
            helper.make_graph([], "deberta", [], []),
            opset_imports=[helper.make_opsetid("", 20), helper.make_opsetid(_CONTRIB, 1)],
            ir_version=10,
        )

    def serialise(self, layers: Sequence[int]) -> bytes:
        body, graph = self.model.deberta, self.proto.graph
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
        value = helper.make_tensor_value_info
        graph.input.append(value("tokens", TensorProto.FLOAT, ["tokens", positions.shape[1]]))
        for name, size in {"n": 1, "first": 1, "last": 1, "skewed": 3}.items():
            graph.input.append(value(name, TensorProto.INT64, [size]))
        for name in (logits, *(states[layer] for layer in layers)):
            graph.output.append(value(name, TensorProto.FLOAT, None))
        serialised: bytes = self.proto.SerializeToString()
        return serialised

    def op(self, kind: str, *inputs: Any, domain: str | None = None, **attributes: Any) -> str:
        """Add a node. An input that is not the name of a value becomes a constant."""
        graph, names = self.proto.graph, []
        for item in inputs:
            if isinstance(item, str):
                names.append(item)
            else:
                names.append(f"c{len(graph.initializer)}")
                graph.initializer.append(self.constant(names[-1], item))
        output = f"v{len(graph.node)}"
        graph.node.append(helper.make_node(kind, names, [output], domain=domain, **attributes))
        return output

    def constant(self, name: str, value: Any) -> TensorProto:
        if not torch.is_tensor(value):
            return numpy_helper.from_array(np.array(value), name)
        array = value.detach().contiguous().numpy()
        kind = helper.np_dtype_to_tensor_dtype(array.dtype)
        tensor = TensorProto(
            name=name, dims=array.shape, data_type=kind, data_location=TensorProto.EXTERNAL
        )
        place = {"location": _WEIGHTS, "offset": self.weights.tell(), "length": array.nbytes}
        for key, entry in place.items():
            tensor.external_data.add(key=key, value=str(entry))
        self.weights.write(array.data)
        return tensor

    def float32(self, x: str, layer: Any) -> str:
        return self.op("Gemm", x, layer.weight, layer.bias, transB=1)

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
        return self.op("DynamicQuantizeMatMul", shrunk, rounded, step, "", bias, domain=_CONTRIB)

    def norm(self, x: str, layer: Any) -> str:
        return self.op("LayerNormalization", x, layer.weight, layer.bias, epsilon=layer.eps)

    def attention(self, x: str, block: Any, positions: torch.Tensor) -> str:
        stacked = self.int8(x, block.query_proj, block.key_proj, block.value_proj)
        stacked = self.op("Reshape", stacked, [0, 3, self.heads, -1])
        stacked = self.op("Transpose", stacked, perm=[1, 2, 0, 3])
        query, key, value = (self.op("Gather", stacked, part) for part in range(3))
        scale = (3 * block.attention_head_size) ** -0.5
        to_position = self.by_distance(query, block.key_proj(positions) * scale, -1)
        from_position = self.by_distance(key, block.query_proj(positions) * scale, 1)
        scores = self.op("FusedMatMul", query, key, domain=_CONTRIB, transB=1, alpha=scale)
        scores = self.op("Add", scores, to_position)
        scores = self.op("Add", scores, self.op("Transpose", from_position, perm=[0, 2, 1]))
        mixed = self.op("MatMul", self.op("Softmax", scores), value)
        return self.op("Reshape", self.op("Transpose", mixed, perm=[1, 0, 2]), [0, -1])

    def by_distance(self, x: str, projected: torch.Tensor, sign: int) -> str:
        """Entry (i, j) is row i of `x` times the position vector of distance sign * (j - i)."""
        span = len(projected) // 2
        distances = sign * torch.arange(-MAX_TOKENS, MAX_TOKENS)
        rows = make_log_bucket_position(distances, span, MAX_TOKENS).long() + span
        table = projected[rows.clamp(0, 2 * span - 1)].view(2 * MAX_TOKENS, self.heads, -1)
        near = self.op("Slice", table.permute(1, 2, 0).contiguous(), "first", "last", [2])
        # Reading an n x 2n product in rows of 2n - 1 shifts each row one step further.
        flat = self.op("Reshape", self.op("MatMul", x, near), [0, -1])
        flat = self.op("Slice", flat, "n", [2 * MAX_TOKENS**2], [1])
        return self.op("Slice", self.op("Reshape", flat, "skewed"), [0], "n", [2])
