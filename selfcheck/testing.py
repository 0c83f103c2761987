"""An assertion for your own tests."""

from functools import cache
from typing import Any

from selfcheck.checker import Checker
from selfcheck.core.errors import InputError
from selfcheck.core.marking import as_plain_text
from selfcheck.core.result import Result

__all__ = ["assert_supported"]


@cache
def _shared() -> Checker:
    return Checker()


def assert_supported(response: Any, *, checker: Checker | None = None, **fields: Any) -> Result:
    """Fail, showing the marked answer and its evidence, unless it passes with no claim flagged.

    `fields` are those of `Checker.check`, such as `context` or `samples`. A `Result` is judged as
    it is. An answer that was not checked, such as a refusal, fails.
    """
    __tracebackhide__ = True  # pytest then shows the caller's line
    if not isinstance(response, Result):
        result = (checker or _shared()).check_sync(response=response, **fields)
    elif fields or checker:
        raise InputError("A Result is checked already. Pass it alone, or pass its response.")
    else:
        result = response
    claims = [*result.claims, *(claim for check in result.cross_checks for claim in check.claims)]
    if (result.status, result.decision) != ("checked", "pass") or any(c.flagged for c in claims):
        raise AssertionError(f"The response is not supported.\n{as_plain_text(result)}")
    return result
