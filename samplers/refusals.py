"""Which setting a server's error refuses."""

import re
from collections.abc import Collection
from typing import Any

from selfcheck.samplers.failures import error_in

_REFUSES = re.compile(
    r"support|unknown|unrecogni|unexpected|invalid|extra|deprecated|disabled|unavailable|reject"
    r"|disallow|\bnot?\b|n't\b|cannot|\bonly\b|\bmust\b|\bshould\b|\bexpected\b"
)
_VALUE_AT_FAULT = re.compile(r"context (?:length|window)|too (?:large|long)")
_NEAR = 50
_SCHEMA = r"json_schema|structured.outputs?|output.format"
_ALSO_CALLED = {
    "response_format": _SCHEMA,
    "output_config": _SCHEMA,
    "prompt_cache_options": "prompt_cache_breakpoint",
}


def blamed(status: int, body: Any, settings: Collection[str], prompt: str = "") -> str | None:
    """None unless the error is about a setting itself. Errors also echo requests and prompts."""
    error = error_in(body)
    said = str(error.get("message") or error).lower()
    if status not in (400, 422):
        # OpenAI refuses them as a lack of rights, and llama.cpp as its own fault.
        refusing = status in (403, 500, 501) and "logprobs" in said
        return "logprobs" if refusing and "logprobs" in settings else None
    if _VALUE_AT_FAULT.search(said):
        return None  # dropping it would lift the user's cap
    spelled = {name: rf"\b(?:{name}|{_ALSO_CALLED.get(name, name)})\b" for name in settings}
    if param := error.get("param"):
        return next((name for name in settings if re.search(spelled[name], str(param))), None)
    for name in settings:
        for found in re.finditer(rf"{spelled[name]}(?!\\?['\"]: *[\d{{t])", said):
            start, end = found.span()
            around = said[max(start - 8, 0) : end], said[start : end + 8]
            quoted = any(len(part) > end - start + 2 and part in prompt.lower() for part in around)
            if not quoted and _REFUSES.search(said, max(start - _NEAR, 0), end + _NEAR):
                return name
    # They are an extra, so the check goes on without them whatever the server's words.
    return "logprobs" if "logprobs" in settings else None
