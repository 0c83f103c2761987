"""Everything that selfcheck raises."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from selfcheck.core.result import Result


class SelfCheckError(Exception):
    """A check could not be done. `code` names the cause for programs; the message, for people."""

    code = "error"

    def __init__(self, message: str, *, code: str | None = None) -> None:
        super().__init__(message)
        self.code = code or self.code


class InputError(SelfCheckError, ValueError):
    """The arguments, a setting or a file are wrong, and trying again will not help."""

    code = "input"


class ProviderError(SelfCheckError):
    """An LLM call failed.

    `retry_after` is None when another try is pointless, and otherwise the seconds that the
    server asked for (0 if it named none).
    """

    code = "provider"

    def __init__(
        self, message: str, *, code: str | None = None, retry_after: float | None = None
    ) -> None:
        super().__init__(message, code=code)
        self.retry_after = retry_after


class BudgetError(SelfCheckError):
    """`Limits.max_calls` or `Limits.max_cost` is spent."""

    code = "budget"


class ModelError(SelfCheckError):
    """A local model could not be loaded or run."""

    code = "local_model"


class BlockedError(SelfCheckError):
    """A wrapped client withheld an answer that was blocked, or that could not be checked."""

    code = "blocked"

    def __init__(self, result: "Result") -> None:
        codes = ", ".join(reason.code for reason in result.reasons)
        super().__init__(f"The answer was withheld ({codes}). The error's `result` says why.")
        self.result = result

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.result,)


# Failures that every further row of a run would meet too.
FATAL_CODES = frozenset(
    {"auth", "billing", "unknown_model", "budget", "local_model", "knowledge_base"}
)


def one_line(cause: Any, width: int = 300) -> str:
    text = " ".join(str(cause).split()) or type(cause).__name__
    return text if len(text) <= width else text[: width - 1] + "…"


def describe(fault: Mapping[str, Any]) -> str:
    """One of pydantic's faults as a line that names the field, and repeats no user's text."""
    field = ".".join(str(part) for part in fault["loc"])
    unknown = fault["type"] == "extra_forbidden"
    problem = (
        "unknown key; check its spelling" if unknown else fault["msg"].removeprefix("Value error, ")
    )
    return f"{field}: {problem}" if field else problem
