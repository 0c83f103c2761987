"""Writing a transformer as an ONNX graph, node by node."""

from abc import ABC, abstractmethod
from typing import Any, BinaryIO

import numpy as np
import torch
from onnx import TensorProto, helper, numpy_helper

CONTRIB = "com.microsoft"


class Builder(ABC):
    """The graph's input, `tokens`, is the vocabulary's rows for one sequence of `n` tokens."""

    def __init__(self, model: Any, tokenizer: Any, cut: int | None = None) -> None:
        """`cut` is the number of tokens past which a text is cut."""
        self.model, self.tokenizer, self.cut = model, tokenizer, cut
        self.heads = model.config.num_attention_heads
        self.vocabulary = model.get_input_embeddings().weight.detach()

    @abstractmethod
    def outputs(self) -> list[str]:
        """Add the nodes, and name the values that the graph returns."""

    @torch.inference_mode()
    def write(self, file: BinaryIO, location: str) -> tuple[bytes, dict[str, Any]]:
        """Write the vocabulary and the weights. Returns the graph, and what else it takes to run.

        The graph finds its weights in the file named `location`. Inside it, memory would hold four
        copies at once.
        """
        is_half = self.vocabulary.dtype == torch.float16
        table = (self.vocabulary if is_half else self.vocabulary.float()).numpy()
        file.write(table.data)
        self._file, self._location = file, location
        value = helper.make_tensor_value_info
        tokens = value("tokens", TensorProto.FLOAT, ["n", table.shape[1]])
        self._graph = helper.make_graph([], "graph", [tokens], [])
        self.n = self.op("Shape", "tokens", end=1)
        self._graph.output.extend([value(name, TensorProto.FLOAT, None) for name in self.outputs()])
        versions = [helper.make_opsetid("", 20), helper.make_opsetid(CONTRIB, 1)]
        model = helper.make_model(self._graph, opset_imports=versions, ir_version=10)
        return model.SerializeToString(), {
            "shape": table.shape,
            "dtype": table.dtype.str,
            "labels": [label for _, label in sorted(self.model.config.id2label.items())],
            "limit": self.tokenizer.model_max_length,
            "tokenizer": self.tokenizer.backend_tokenizer.to_str(),
            "split_special": self.tokenizer.split_special_tokens,
            "cut": self.cut,
        }

    def op(self, kind: str, *inputs: Any, domain: str | None = None, **attributes: Any) -> str:
        """Add a node. An input that is not the name of a value becomes a constant."""
        names = [item if isinstance(item, str) else self._constant(item) for item in inputs]
        output = f"v{len(self._graph.node)}"
        self._graph.node.append(
            helper.make_node(kind, names, [output], domain=domain, **attributes)
        )
        return output

    def _constant(self, value: Any) -> str:
        name = f"c{len(self._graph.initializer)}"
        if not torch.is_tensor(value):
            self._graph.initializer.append(numpy_helper.from_array(np.array(value), name))
            return name
        array = value.detach().contiguous().numpy()
        kind = helper.np_dtype_to_tensor_dtype(array.dtype)
        tensor = self._graph.initializer.add(
            name=name, dims=array.shape, data_type=kind, data_location=TensorProto.EXTERNAL
        )
        self._file.write(bytes(-self._file.tell() % 64))
        place = {"location": self._location, "offset": self._file.tell(), "length": array.nbytes}
        for key, entry in place.items():
            tensor.external_data.add(key=key, value=str(entry))
        self._file.write(array.data)
        return name

    def float32(self, x: str, layer: Any) -> str:
        return self.op("Gemm", x, layer.weight, layer.bias, transB=1)

    def norm(self, x: str, layer: Any) -> str:
        return self.op("LayerNormalization", x, layer.weight, layer.bias, epsilon=layer.eps)

    def by_head(self, stacked: str) -> list[str]:
        """Queries, keys and values, from the three side by side."""
        stacked = self.op("Reshape", stacked, [0, 3, self.heads, -1])
        stacked = self.op("Transpose", stacked, perm=[1, 2, 0, 3])
        return [self.op("Gather", stacked, part) for part in range(3)]

    def mix(self, scores: str, value: str) -> str:
        mixed = self.op("MatMul", self.op("Softmax", scores), value)
        return self.op("Reshape", self.op("Transpose", mixed, perm=[1, 0, 2]), [0, -1])
