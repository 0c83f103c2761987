"""Our fine-tuning of the larger NLI models, as low-rank changes (LoRA) to their weights."""

import zlib
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from selfcheck.models.heads import Array, trained


class Adapters:
    def __init__(self, factors: dict[str, Array]) -> None:
        """A weight changes by the product of its `NAME.up` and `NAME.down`."""
        self._factors = factors

    def apply(self, name: str, weight: NDArray[Any]) -> NDArray[Any]:
        if f"{name}.up" not in self._factors:
            return weight
        up, down = (self._factors[f"{name}.{part}"] for part in ("up", "down"))
        return np.asarray(weight + up @ down)

    def apply_in_torch(self, model: Any) -> None:
        for name, parameter in model.named_parameters():
            if f"{name}.up" in self._factors:
                changed = self.apply(name, parameter.data.float().numpy())
                parameter.data.copy_(parameter.new_tensor(changed))


def adapters(model: str) -> Adapters:
    """They change nothing in a model that we did not tune."""
    if not (path := trained(model, "adapters")).is_file():
        return Adapters({})
    with np.load(path) as stored:
        return Adapters({name: stored[name].astype(np.float32) for name in stored})


@cache
def tuning(model: str) -> int | None:
    """What tells one state of a model's adapters from another."""
    path = trained(model, "adapters")
    return zlib.crc32(path.read_bytes()) if path.is_file() else None
