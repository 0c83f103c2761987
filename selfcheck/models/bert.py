"""The default embedding models, BERT with mean pooling, as a float32 ONNX graph."""

from selfcheck.models.building import CONTRIB, Builder


class Bert(Builder):
    """The outputs are the mean of the tokens' vectors, and those vectors."""

    vocabulary = "embeddings.word_embeddings.weight"

    def outputs(self) -> list[str]:
        places = self.weight("embeddings.position_embeddings")
        places = places + self.weight("embeddings.token_type_embeddings")[0]
        x = self.op("Add", "tokens", self.op("Slice", places, [0], self.n, [0]))
        x = self.norm(x, "embeddings.LayerNorm")
        for number in range(self.config["num_hidden_layers"]):
            layer = f"encoder.layer.{number}"
            parts = [f"{layer}.attention.self.{part}" for part in ("query", "key", "value")]
            query, key, value = self.by_head(self.float32(x, *parts))
            scale = self.head_size**-0.5
            scores = self.op("FusedMatMul", query, key, domain=CONTRIB, transB=1, alpha=scale)
            attended = self.float32(self.mix(scores, value), f"{layer}.attention.output.dense")
            x = self.norm(self.op("Add", x, attended), f"{layer}.attention.output.LayerNorm")
            wide = self.op("Gelu", self.float32(x, f"{layer}.intermediate.dense"))
            fed = self.float32(wide, f"{layer}.output.dense")
            x = self.norm(self.op("Add", x, fed), f"{layer}.output.LayerNorm")
        return [self.op("ReduceMean", x, [0], keepdims=0), x]
