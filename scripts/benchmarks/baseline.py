"""What our time is held against: SelfCheck-NLI's way of working, and the CPU's own speed."""

import time
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from selfcheck import Case
from selfcheck.models.graphs import cores

# DeBERTa-v3's models all have this tokenizer and these settings.
_SIBLING = "cross-encoder/nli-deberta-v3-xsmall"
_LARGE = {
    "hidden_size": 1024,
    "pooler_hidden_size": 1024,
    "intermediate_size": 4096,
    "num_hidden_layers": 24,
    "num_attention_heads": 16,
}


@cache
def _parts(name: str) -> tuple[Any, Any]:
    from transformers import AutoConfig, AutoTokenizer

    return AutoConfig.from_pretrained(name), AutoTokenizer.from_pretrained(name)


def _seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def seconds_a_passage(cases: Sequence[Case]) -> float:
    """One sentence and one whole sample a pass, in float32. One pair of each case is timed."""
    import torch
    from transformers import AutoConfig, AutoModelForSequenceClassification

    config, tokenizer = AutoConfig.from_pretrained(_SIBLING, **_LARGE), _parts(_SIBLING)[1]
    model = AutoModelForSequenceClassification.from_config(config).float().eval()

    def passage(case: Case) -> float:
        sentences, samples = case.sentences or [], case.samples or []
        pair = sentences[len(sentences) // 2], samples[0]
        inputs = tokenizer(*pair, truncation=True, max_length=512, return_tensors="pt")
        return _seconds(lambda: model(**inputs)) * len(sentences) * len(samples)

    with torch.inference_mode():
        passage(cases[0])
        return sum(map(passage, cases)) / len(cases)


def matrix_rates() -> tuple[float, float]:
    """The best FLOP/s that large products reach, in float32 and in int8."""
    import torch

    size = 1536
    real = torch.rand(size, size)
    whole = _int8_product((64 * real).to(torch.int8).numpy(), cores())
    in_float, in_int8 = (
        2 * size**3 / min(_seconds(product) for _ in range(30))
        for product in (lambda: real @ real, whole)
    )
    return in_float, in_int8


def _int8_product(matrix: Any, threads: int) -> Callable[[], object]:
    """In ONNX Runtime, as torch has no fast one without VNNI."""
    import onnxruntime
    from onnx import TensorProto, helper, numpy_helper

    graph = helper.make_graph(
        [helper.make_node("MatMulInteger", ["a", "b"], ["c"])],
        "product",
        [helper.make_tensor_value_info("a", TensorProto.UINT8, None)],
        [helper.make_tensor_value_info("c", TensorProto.INT32, None)],
        [numpy_helper.from_array(matrix, "b")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=10)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(
        model.SerializeToString(), options, ["CPUExecutionProvider"]
    )
    return lambda: session.run(None, {"a": matrix.view("uint8")})


def ideal_seconds(name: str, pairs: Sequence[tuple[str, str]], rates: tuple[float, float]) -> float:
    """The time of the products of our graph alone, each at the full rate of its type."""
    config, tokenizer = _parts(name)
    width, layers = config.hidden_size, config.num_hidden_layers
    in_float = in_int8 = 0.0
    for pair in pairs:
        n = len(tokenizer(*pair)["input_ids"])
        # Of the feed-forward part's second product, one channel in 24 is in float32.
        in_int8 += 2 * n * width**2 * (12 - 4 / 24) * layers
        in_float += (2 * n * width**2 * 4 / 24 + 12 * n**2 * width) * layers
    return in_float / rates[0] + in_int8 / rates[1]
