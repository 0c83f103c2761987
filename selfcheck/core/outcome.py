"""Whether a tool's result says that the call failed, in one of the ways that APIs say it."""

import re
from typing import Any

_WORDS = re.compile(
    r"(\w+_)?(error|errored|fail|failed|failure)|denied|declined|rejected|refused|forbidden"
    r"|unauthori[sz]ed|unsuccessful|not_?found|timeout|timed_?out|失败|错误|拒绝"
)
# "Error rate: 2%" is a result like any other.
_OPENING = re.compile(
    r"\W*((\w*(error|exception)|fatal|failed|failure|错误|失败)\s*([:：!,，(\[-]|$)"
    r"|error (\d|\w+ing\b|in\b|while\b|during\b|from\b|code\b|occurred\b)|an error occurred"
    r"|failed to\b|traceback \(|http(/\S+)? [45]\d\d\b|exit code:? [1-9])",
    re.IGNORECASE,
)


def reports_failure(result: Any) -> bool:
    if isinstance(result, str):
        return bool(_OPENING.match(result[:200]))
    if not isinstance(result, dict):
        return False
    return any(_fails(re.sub(r"[_ -]", "", key).lower(), value) for key, value in result.items())


def _fails(key: str, value: Any) -> bool:
    word = str(value).strip().lower().replace(" ", "_") if isinstance(value, str | int) else ""
    if key in ("error", "iserror", "errormessage", "errorcode", "errcode", "exception"):
        return bool(value) and word not in ("none", "null", "false", "0", "ok")
    if key == "errors":  # a number of them is a figure that was asked for
        return bool(value) and isinstance(value, list | dict)
    if key in ("ok", "success", "succeeded", "successful"):
        return word == "false"
    if key in ("exitcode", "returncode", "exitstatus"):
        return bool(re.fullmatch(r"-?[1-9]\d*", word))
    if key in ("status", "statuscode", "httpstatus", "httpcode"):
        return bool(_WORDS.fullmatch(word) or re.fullmatch(r"[45]\d\d(_\D*)?", word))
    return key in ("result", "outcome") and bool(_WORDS.fullmatch(word))
