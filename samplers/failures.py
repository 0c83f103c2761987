"""The one place where a server's error, or an SDK's exception, becomes a ProviderError."""

import os
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Any

from selfcheck.core.errors import ProviderError, one_line
from selfcheck.samplers.base import Reply

_SECRET = re.compile(r"\bsk-[\w*-]{6,}|(?<=Bearer )\S+|(?<=://)[^/@\s]+(?=@)|(?<=key=)[^&\s]+")
_BILLING_CODE = re.compile(
    r"insufficient_quota|credit_balance|(?:spend|usage)_limit|billing_|_on_hold|Arrearage"
)
_BILLING_WORDS = re.compile(
    r"credit balance is too low|reached your (?:specified )?(?:\w+ )?API usage limit"
    r"|Free allocated quota"
)
# Alibaba's DashScope gives its throttle the code that OpenAI gives an empty account.
_THROTTLE = re.compile(r"Allocated quota|Throttling|dashscope|aliyun|alibabacloud")
_ONE_INPUT = re.compile(r"(?i)flagged|moderation|guardrail|content.(?:policy|filter)|<html")
# For errors that come without a status: inside a 200, or in the results of a batch.
_STATUS = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "permission_error": 403,
    "not_found_error": 404,
    "request_too_large": 413,
    "rate_limit_error": 429,
}


class UnusableReply(ProviderError):
    """A reply that is paid for, and must not be used."""

    def __init__(self, message: str, reply: Reply, *, code: str, retry: bool) -> None:
        super().__init__(message, code=code, retry_after=0 if retry else None)
        self.reply = reply


def scrub(text: Any, key: str | None = None) -> str:
    """One line with no key in it. Servers echo keys in their errors."""
    line = str(text) or type(text).__name__
    names = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OPENAI_API_KEY", "SELFCHECK_API_KEY")
    headers = (*custom_headers("ANTHROPIC").values(), *custom_headers("OPENAI").values())
    for secret in (key, *map(os.environ.get, names), *headers):
        if secret and len(secret := secret.strip()) >= 6:
            line = line.replace(secret, "[key]")
    return one_line(_SECRET.sub("[key]", line), 240)


def custom_headers(prefix: str) -> dict[str, str]:
    """What an SDK reads from the environment and adds to every request."""
    lines = os.environ.get(f"{prefix}_CUSTOM_HEADERS", "").split("\n")
    pairs = (line.split(":", 1) for line in lines if ":" in line)
    return {name.strip(): value.strip() for name, value in pairs}


def error_in(body: Any) -> dict[str, Any]:
    """The error object, however it is wrapped. Gemini sends it inside an array."""
    if isinstance(body, list) and body:
        body = body[0]
    if isinstance(body, dict):
        body = body.get("error") or body
    return body if isinstance(body, dict) else {"message": body}


def from_status(error: Any, name: str, key: str | None = None) -> ProviderError:
    """For any exception with a `status_code`, as both SDKs and most gateways raise."""
    headers = getattr(getattr(error, "response", None), "headers", {})
    host = getattr(getattr(getattr(error, "request", None), "url", None), "host", "")
    body = getattr(error, "body", None) or {"message": error, "code": error}
    return from_body(body, name, key, status=error.status_code, headers=headers, host=host)


def from_body(
    body: Any,
    name: str,
    key: str | None = None,
    *,
    status: int | None = None,
    headers: Mapping[str, str] | None = None,
    host: str = "",
) -> ProviderError:
    error, headers = error_in(body), headers or {}
    status = status or _status_of(error)
    message = str(error.get("message") or error)
    told = f"{name} answered {status} ({scrub(message, key)})."
    # The message may quote the user's text, so codes are looked for only in the other fields.
    codes = " ".join(str(error.get(field)) for field in ("type", "code", "details"))
    throttled = status == 429 and _THROTTLE.search(f"{message} {codes} {host}")
    if status == 403 and _ONE_INPUT.search(str(error)):
        return ProviderError(f"{told} It will not take this prompt.", code="rejected")
    unpaid = _BILLING_WORDS.search(message) or (_BILLING_CODE.search(codes) and not throttled)
    if status == 402 or unpaid:
        return ProviderError(f"{told} Add credit, or raise the account's limit.", code="billing")
    if status in (401, 403) or "API_KEY_INVALID" in codes:
        return ProviderError(f"{told} Check the API key and its rights.", code="auth")
    if status == 404:
        cure = "The model is unknown or retired, or the base URL is wrong; check both."
        return ProviderError(f"{told} {cure}", code="unknown_model")
    transient = status in (408, 409, 429) or status >= 500
    if not transient or headers.get("x-should-retry") == "false":
        return ProviderError(f"{told} Check the prompt and the settings.", code="rejected")
    if status == 429:
        cure = "Lower the concurrency or the requests a minute."
        return ProviderError(f"{told} {cure}", code="rate_limit", retry_after=_wait(headers))
    return ProviderError(f"{told} Try again later.", code="server", retry_after=_wait(headers))


def _status_of(error: dict[str, Any]) -> int:
    code = str(error.get("code"))
    return (
        int(code) if re.fullmatch(r"[45]\d\d", code) else _STATUS.get(str(error.get("type")), 500)
    )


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
