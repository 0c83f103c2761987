"""How samples are drawn, and what a Checker may spend."""

from datetime import timedelta

from pydantic import Field

from selfcheck.core.model import Checked


class Sampling(Checked):
    """Generation settings. What a provider cannot honour is not sent, and the result says so."""

    temperature: float = Field(default=1.0, ge=0, le=2)
    """For the samples."""
    response_temperature: float | None = Field(default=None, ge=0, le=2)
    top_p: float | None = Field(default=None, gt=0, le=1)
    max_tokens: int | None = Field(default=None, ge=1)
    seed: int | None = Field(default=None, ge=0, lt=2**62)
    """The response gets this seed, and each sample the next."""
    adaptive: bool = False
    """Draw in rounds, up to `n_samples`, and stop when the verdicts are settled."""
    logprobs: bool = False
    """Ask for the response's token probabilities, which the scorer `logprob` reads."""


class Limits(Checked):
    """Shared by every check on one Checker, the judge's calls included."""

    concurrency: int = Field(default=16, ge=1)
    """LLM calls in flight."""
    requests_per_minute: float | None = Field(default=None, gt=0)
    timeout: float = Field(default=120, gt=0)
    """Seconds for one call. Its wait in the queue does not count."""
    retry_deadline: float = Field(default=90, ge=0)
    """Seconds that one call may spend waiting between tries."""
    max_calls: int | None = Field(default=None, ge=0)
    max_cost: float | None = Field(default=None, ge=0)
    """US dollars."""
    period: timedelta | None = Field(default=None, gt=timedelta(0))
    """The budget starts afresh after this long (a number is seconds). None: never."""
