"""Small trained heads that read an NLI model's hidden states, and say which words lack support."""

from functools import cache
from importlib.resources import files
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
"""Each model has two heads: `plain` learned from summaries, answers and minimal pairs, and
`applied` from answers that apply a source to the user's case, or report on tool calls."""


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


@cache
def head(model: str, name: str) -> Head | None:
    path = files("selfcheck.models") / "weights" / f"{HEADS.get(model)}.{name}.npz"
    if not path.is_file():
        return None
    with path.open("rb") as file, np.load(file) as stored:
        return Head(**{name: stored[name].astype(np.float32) for name in Head._fields})
