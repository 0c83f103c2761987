"""The default embedding models, BERT with mean pooling, as a float32 ONNX graph."""

import torch

from selfcheck.scorers.runtime.building import CONTRIB, Builder


class Bert(Builder):
    """The outputs are the mean of the tokens' vectors, and those vectors."""

    def outputs(self) -> list[str]:
        start = self.model.embeddings
        places = start.position_embeddings.weight + start.token_type_embeddings.weight[0]
        x = self.op("Add", "tokens", self.op("Slice", places, [0], self.n, [0]))
        x = self.norm(x, start.LayerNorm)
        for layer in self.model.encoder.layer:
            block, output = layer.attention.self, layer.attention.output
            parts = (block.query, block.key, block.value)
            weight, bias = (torch.cat([getattr(p, of) for p in parts]) for of in ("weight", "bias"))
            query, key, value = self.by_head(self.op("Gemm", x, weight, bias, transB=1))
            scale = block.attention_head_size**-0.5
            scores = self.op("FusedMatMul", query, key, domain=CONTRIB, transB=1, alpha=scale)
            attended = self.float32(self.mix(scores, value), output.dense)
            x = self.norm(self.op("Add", x, attended), output.LayerNorm)
            wide = self.op("Gelu", self.float32(x, layer.intermediate.dense))
            fed = self.float32(wide, layer.output.dense)
            x = self.norm(self.op("Add", x, fed), layer.output.LayerNorm)
        return [self.op("ReduceMean", x, [0], keepdims=0), x]
