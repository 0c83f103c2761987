"""The one place where an SDK's or a user function's exception becomes a ProviderError."""

import os
import re
import time
from email.utils import parsedate_to_datetime
from typing import Any

from selfcheck.core.errors import ProviderError, one_line

_BILLING = re.compile(r"insufficient_quota|credit.balance|(?:spend|usage)_limit|billing_error")
_SECRET = re.compile(r"\bsk-[\w*-]{6,}|(?<=Bearer )\S+|(?<=://)[^/@\s]+(?=@)|(?<=key=)[^&\s]+")


def scrub(text: Any, key: str | None = None) -> str:
    """One line with no key in it. Servers echo keys in their errors."""
    line = str(text) or type(text).__name__
    names = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OPENAI_API_KEY", "SELFCHECK_API_KEY")
    for secret in (key, *map(os.environ.get, names)):
        if secret and len(secret := secret.strip()) >= 6:
            line = line.replace(secret, "[key]")
    return one_line(_SECRET.sub("[key]", line), 240)


def from_status(error: Any, name: str, key: str | None = None) -> ProviderError:
    """For any exception with a `status_code`, as both SDKs and most gateways raise."""
    status: int = error.status_code
    body = getattr(error, "body", None)
    inner = body.get("error", body) if isinstance(body, dict) else None
    said = scrub(inner.get("message", error) if isinstance(inner, dict) else error, key)
    told = f"{name} answered {status} ({said})."
    if status == 402 or _BILLING.search(str(body or error)):
        return ProviderError(f"{told} Add credit, or raise the account's limit.", code="billing")
    if status in (401, 403):
        return ProviderError(f"{told} Check the API key and its rights.", code="auth")
    if status == 404:
        cure = "The model is unknown or retired, or the base URL is wrong; check both."
        return ProviderError(f"{told} {cure}", code="unknown_model")
    headers = getattr(getattr(error, "response", None), "headers", {})
    transient = status in (408, 409, 429) or status >= 500
    if not transient or headers.get("x-should-retry") == "false":
        return ProviderError(f"{told} Check the prompt and the settings.", code="rejected")
    if status == 429:
        cure = "Lower the concurrency or the requests a minute."
        return ProviderError(f"{told} {cure}", code="rate_limit", retry_after=_wait(headers))
    return ProviderError(f"{told} Try again later.", code="server", retry_after=_wait(headers))


def _wait(headers: Any) -> float:
    asked = headers.get("retry-after", "0")
    try:
        if milliseconds := headers.get("retry-after-ms"):
            return max(0, float(milliseconds) / 1000)
        if asked[:1].isalpha():
            return max(0, float(parsedate_to_datetime(asked).timestamp()) - time.time())
        return max(0, float(asked))
    except ValueError:
        return 0
