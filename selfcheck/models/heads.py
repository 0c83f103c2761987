"""Small trained heads that read an NLI model's hidden states, and say which words lack support."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float32]

LAYERS = (8, 10, 12)
"""The layers whose outputs a head reads, side by side."""
HEADS = {
    "cross-encoder/nli-deberta-v3-xsmall": "xsmall",
    "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli": "base",
    "MoritzLaurer/mDeBERTa-v3-base-mnli-xnli": "multilingual",
}


class Head(NamedTuple):
    first: Array
    token: Array
    bias: Array
    out: Array
    pool: Array

    def __call__(self, states: Array) -> tuple[float, Array]:
        """The log-odds that the hypothesis lacks support, and that each of its tokens is at fault.

        `states` has the pair's first token, which sums it up, and then the hypothesis's.
        """
        # einsum, because a BLAS call would start threads of its own beside the model's.
        whole = np.einsum("i,ij->j", states[0], self.first) + self.bias
        hidden = np.maximum(np.einsum("ni,ij->nj", states[1:], self.token) + whole, 0)
        faults = np.einsum("nj,j->n", hidden, self.out[:-1]) + self.out[-1]
        pooled = np.r_[hidden.max(0), hidden.mean(0), faults.max(), 1]
        return float(pooled @ self.pool), faults


def trained(model: str, part: str) -> Path:
    """Where a model's `head` or `adapters` are, if it has any."""
    return Path(__file__).with_name("weights") / f"{HEADS.get(model)}.{part}.npz"


@cache
def head(model: str) -> Head | None:
    if not (path := trained(model, "head")).is_file():
        return None
    with np.load(path) as stored:
        return Head(**{name: stored[name].astype(np.float32) for name in Head._fields})
