"""Writing a transformer as an ONNX graph, node by node."""

from abc import ABC, abstractmethod
from typing import Any, BinaryIO

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from selfcheck.models.checkpoint import Checkpoint
from selfcheck.models.heads import Array

CONTRIB = "com.microsoft"


class Builder(ABC):
    """The graph's input, `tokens`, is the vocabulary's rows for one sequence of `n` tokens."""

    vocabulary: str
    """The name of the weight that has those rows."""
    split_special = False
    """Whether "[SEP]" in a text is only text."""

    def __init__(self, model: Checkpoint, cut: int | None = None) -> None:
        """`cut` is the number of tokens past which a text is cut."""
        self.model, self.config, self.cut = model, model.config, cut
        self.heads: int = self.config["num_attention_heads"]
        self.head_size: int = self.config["hidden_size"] // self.heads

    @abstractmethod
    def outputs(self) -> list[str]:
        """Add the nodes, and name the values that the graph returns."""

    def write(self, file: BinaryIO, location: str) -> tuple[bytes, dict[str, Any]]:
        """Write the vocabulary and the weights. Returns the graph, and what else running takes."""
        # The vocabulary is most of the checkpoint, so it stays in the type it was stored in.
        table = self.model.stored(self.vocabulary)
        file.write(table.data)
        labels = self.config.get("id2label", {})
        about = {
            "shape": table.shape,
            "dtype": table.dtype.str,
            "labels": [labels[number] for number in sorted(labels, key=int)],
            "limit": self.model.limit,
            "tokenizer": self.model.tokenizer,
            "split_special": self.split_special,
            "cut": self.cut,
        }
        del table
        return self.nodes(file, location), about

    def nodes(self, file: BinaryIO, location: str) -> bytes:
        """Write the weights, and return the graph, which finds them in the file named `location`.

        Inside the graph, memory would hold four copies at once.
        """
        self._file, self._location = file, location
        value = helper.make_tensor_value_info
        tokens = value("tokens", TensorProto.FLOAT, ["n", self.config["hidden_size"]])
        self._graph = helper.make_graph([], "graph", [tokens], [])
        self.n = self.op("Shape", "tokens", end=1)
        self._graph.output.extend([value(name, TensorProto.FLOAT, None) for name in self.outputs()])
        versions = [helper.make_opsetid("", 20), helper.make_opsetid(CONTRIB, 1)]
        model = helper.make_model(self._graph, opset_imports=versions, ir_version=10)
        return bytes(model.SerializeToString())

    def weight(self, *layers: str, part: str = "weight") -> Array:
        """Those of `layers`, one below the other."""
        stored = [self.model.stored(f"{layer}.{part}") for layer in layers]
        return np.concatenate(stored, dtype=np.float32)

    def bias(self, *layers: str) -> Array:
        return self.weight(*layers, part="bias")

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
        if not isinstance(value, np.ndarray):
            self._graph.initializer.append(numpy_helper.from_array(np.array(value), name))
            return name
        array = np.ascontiguousarray(value)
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

    def float32(self, x: str, *layers: str) -> str:
        """One product for all `layers`, their outputs side by side."""
        return self.op("Gemm", x, self.weight(*layers), self.bias(*layers), transB=1)

    def norm(self, x: str, layer: str) -> str:
        scale, epsilon = self.weight(layer), self.config["layer_norm_eps"]
        return self.op("LayerNormalization", x, scale, self.bias(layer), epsilon=epsilon)

    def by_head(self, stacked: str) -> list[str]:
        """Queries, keys and values, from the three side by side."""
        stacked = self.op("Reshape", stacked, [0, 3, self.heads, -1])
        stacked = self.op("Transpose", stacked, perm=[1, 2, 0, 3])
        return [self.op("Gather", stacked, part) for part in range(3)]

    def mix(self, scores: str, value: str) -> str:
        mixed = self.op("MatMul", self.op("Softmax", scores), value)
        return self.op("Reshape", self.op("Transpose", mixed, perm=[1, 0, 2]), [0, -1])
