"""What made a result, so that runs can be told apart."""

import hashlib
from functools import cache
from importlib.metadata import version
from importlib.resources import files

_FOLDERS = (
    ("selfcheck", "claims/weights"),
    ("selfcheck", "models/weights"),
    ("selfcheck.scorers", "judge/prompts"),
)


@cache
def versions() -> dict[str, str]:
    """`weights` covers all that was trained, and the judge's prompts."""
    parts = [files("selfcheck") / "verdict" / "weights.json"]
    for package, folder in _FOLDERS:
        parts += sorted((files(package) / folder).iterdir(), key=lambda part: part.name)
    # Git may check text out with other line ends.
    contents = b"".join(part.read_bytes().replace(b"\r\n", b"\n") for part in parts)
    return {"selfcheck": version("selfcheck"), "weights": hashlib.sha256(contents).hexdigest()[:8]}
