"""From a request and its reply to a check."""

import inspect
from collections.abc import AsyncGenerator, AsyncIterable, Callable, Iterable
from contextlib import aclosing
from dataclasses import dataclass, field
from typing import Any, Protocol

from selfcheck.core import foreign
from selfcheck.core.errors import BlockedError, InputError
from selfcheck.core.events import logger
from selfcheck.core.result import Result
from selfcheck.samplers.base import Sampler
from selfcheck.stream import Part
from selfcheck.wrap.asked import Asked
from selfcheck.wrap.background import Background
from selfcheck.wrap.resend import Resender
from selfcheck.wrap.transcripts import Body

_REMEMBERED = 1000


class Checks(Protocol):
    def check_many(self, cases: Iterable[Any]) -> AsyncGenerator[Result, None]: ...

    def check_stream(
        self, chunks: AsyncIterable[str], prompt: Any, **fields: Any
    ) -> AsyncGenerator[Part, None]: ...


@dataclass
class Watch:
    """What a wrapped client and its copies share."""

    drawing_from: Callable[[Sampler | None], Any]
    background: Background
    on_result: Callable[[Result], object] | None
    enforce: bool
    share: float
    max_pending: int
    fields: dict[str, Any]
    _histories: dict[str, list[Any]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not 0 <= self.share <= 1 or (self.enforce and self.share != 1):
            raise InputError(f"share must be from 0 to 1, and 1 with enforce, not {self.share!r}.")
        if self.max_pending < 1:
            raise InputError(f"max_pending must be at least 1, not {self.max_pending!r}.")
        if self.on_result is not None and not callable(self.on_result):
            raise InputError("on_result must be a function that takes a Result.")

    def checker(self, asked: Asked) -> Checks:
        checker: Checks = self.drawing_from(Resender(asked) if asked.can_be_sent_again else None)
        return checker

    def prompt(self, asked: Asked) -> Any:
        known = {"input": self._history(asked)} if asked.api == "responses" else {}
        return foreign.prompt_of(asked.body | known)

    def remember(self, asked: Asked, reply: Body) -> None:
        """After `previous_response_id`, a request holds a tool's result but not its call."""
        if asked.api == "responses" and reply.get("id"):
            self._histories[reply["id"]] = [*self._history(asked), *(reply.get("output") or ())]
            if len(self._histories) > _REMEMBERED:
                del self._histories[next(iter(self._histories))]

    def _history(self, asked: Asked) -> list[Any]:
        given = asked.body.get("input") or []
        turns = [{"role": "user", "content": given}] if isinstance(given, str) else given
        return [*self._histories.get(asked.body.get("previous_response_id") or "", ()), *turns]

    async def check(self, asked: Asked, answers: list[Body]) -> None:
        cases = [
            self.fields | {"id": answer.get("id"), "prompt": self.prompt(asked), "response": answer}
            for answer in answers
        ]
        async with aclosing(self.checker(asked).check_many(cases)) as checking:
            results = [result async for result in checking]
        for result in results:
            await self.report(result)

    async def report(self, result: Result) -> None:
        try:
            if self.on_result and inspect.isawaitable(told := self.on_result(result)):
                await told
        except Exception as error:
            name = result.provenance.call_id
            logger().error("on_result_failed", call_id=name, cause=type(error).__name__)
        if self.enforce and result.decision == "block":
            raise BlockedError(result)


def answers_in(reply: Body) -> list[Body]:
    """A reply of its own for each choice that says something. Tool calls alone say nothing."""
    choices = reply.get("choices")
    each = [reply] if choices is None else [reply | {"choices": [choice]} for choice in choices]
    texts = [foreign.answers(answer)[0].text for answer in each]
    return [
        answer
        for answer, text in zip(each, texts, strict=True)
        if not isinstance(text, str) or text.strip()
    ]
