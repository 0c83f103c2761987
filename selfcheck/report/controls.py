"""Characters that a terminal obeys, whether it is shown our output or a file that we wrote."""

import json
import re
from typing import Any

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def safe(text: object) -> str:
    return _CONTROL.sub("\ufffd", str(text).replace("\r\n", "\n"))


def safe_json(value: Any, *, indent: int | None = None, ascii_only: bool = False) -> str:
    """JSON can escape them, and so loses nothing."""
    text = json.dumps(value, ensure_ascii=ascii_only, indent=indent)
    return _CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
