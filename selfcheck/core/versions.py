"""What made a result, so that runs can be told apart."""

from functools import cache
from importlib.metadata import version
from importlib.resources import files

from selfcheck.core.digest import digest


@cache
def versions() -> dict[str, str]:
    weights = (files("selfcheck") / "pipeline" / "weights.json").read_text(encoding="utf-8")
    return {"selfcheck": version("selfcheck"), "weights": digest(weights, length=8)}
