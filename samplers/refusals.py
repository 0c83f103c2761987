"""Which setting a server's error refuses."""

import re
from collections.abc import Collection
from typing import Any

from selfcheck.samplers.failures import error_in

_REFUSES = re.compile(
    r"support|unknown|unrecogni|unexpected|invalid|extra|deprecated|disabled|unavailable|reject"
    r"|\bnot?\b|n't\b|cannot|\bonly\b|\bmust\b|\bshould\b|\bexpected\b"
)
_VALUE_AT_FAULT = re.compile(r"context (?:length|window)|too (?:large|long)")
_NEAR = 50


def blamed(status: int, body: Any, settings: Collection[str], prompt: str = "") -> str | None:
    """None unless the error is about a setting itself. Errors also echo requests and prompts."""
    error = error_in(body)
    said = str(error.get("message") or error).lower().replace("json_schema", "response_format")
    if status not in (400, 422):
        # OpenAI refuses them as a lack of rights, and llama.cpp as its own fault.
        refusing = status in (403, 500, 501) and "logprobs" in said
        return "logprobs" if refusing and "logprobs" in settings else None
    if _VALUE_AT_FAULT.search(said):
        return None  # dropping it would lift the user's cap
    if param := str(error.get("param") or "").partition(".")[0]:
        return param if param in settings else None
    for name in settings:
        for found in re.finditer(rf"\b{name}\b(?!\\?['\"]: *[\d{{t])", said):
            start, end = found.span()
            around = said[max(start - 8, 0) : end], said[start : end + 8]
            quoted = any(len(part) > len(name) + 2 and part in prompt.lower() for part in around)
            if not quoted and _REFUSES.search(said, max(start - _NEAR, 0), end + _NEAR):
                return name
    # They are an extra, so the check goes on without them whatever the server's words.
    return "logprobs" if "logprobs" in settings else None
