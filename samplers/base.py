"""The sampler protocol: one request, one reply."""

from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol, runtime_checkable

from selfcheck.core.case import Message

Finish = Literal["complete", "cut_off", "refused"]

resending: ContextVar[Callable[[], Awaitable[None]] | None] = ContextVar("resending", default=None)
"""A sampler awaits it before each further request of one call, so that the limits count it."""


@dataclass(frozen=True)
class Request:
    messages: list[Message]
    temperature: float | None = None
    top_p: float | None = None
    max_tokens: int | None = None
    seed: int | None = None
    schema: dict[str, Any] | None = None
    """A JSON Schema for the reply. The prompt asks for the same, so a sampler may ignore it."""
    number: int = 0
    """0 for the response and 1 to N for the samples, so that equal requests stay apart."""
    logprobs: bool = False
    """Whether to ask for token probabilities. A sampler that has none ignores it."""
    repeated: bool = False
    """Whether other requests carry the same messages, which makes them worth caching."""

    @property
    def settings(self) -> dict[str, Any]:
        """The generation settings that were asked for."""
        named = {
            name: getattr(self, name) for name in ("temperature", "top_p", "max_tokens", "seed")
        }
        return {name: value for name, value in named.items() if value is not None}


@dataclass(frozen=True)
class Reply:
    text: str
    finish: Finish = "complete"
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None
    sent: dict[str, Any] | None = field(default=None)
    """The settings that reached the model. None means all that were asked for."""
    logprobs: list[tuple[int, int, float]] | None = None
    """For each token of `text`: its start, its end and its log-probability."""
    interrupted: bool = False
    """A filter or an unknown cause ended it. That may not happen again, so it is not cached."""
    cached_at: float | None = None
    """Set by the cache: when it took the reply, in Unix time. Release 0.1 did not record that."""


@runtime_checkable
class Sampler(Protocol):
    """Raise ProviderError for a failed call. Retries, limits and the cache are not its job."""

    name: str

    async def sample(self, request: Request) -> Reply: ...
