"""A stable hash of JSON values. Stored files hold these, so the recipe must not change."""

import hashlib
import json
from typing import Any


def digest(*values: Any, length: int = 32) -> str:
    text = json.dumps(values, sort_keys=True, separators=(",", ":"), default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:length]
