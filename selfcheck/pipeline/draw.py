"""Drawing the response and the samples."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import replace
from functools import partial

from selfcheck.core.case import Message
from selfcheck.core.errors import FATAL_CODES, ProviderError
from selfcheck.core.progress import report
from selfcheck.core.result import Reason
from selfcheck.core.settings import Sampling
from selfcheck.core.tasks import gather
from selfcheck.samplers.base import Reply, Request, Sampler
from selfcheck.samplers.calls import Calls
from selfcheck.text.words import terms

# Shorter answers are often the same word for word.
_LONG_ANSWER = 12


def request_for(messages: list[Message], sampling: Sampling, number: int) -> Request:
    return Request(
        messages,
        temperature=sampling.temperature if number else sampling.response_temperature,
        top_p=sampling.top_p,
        max_tokens=sampling.max_tokens,
        # One seed for all would give N copies, which look perfectly consistent.
        seed=None if sampling.seed is None else sampling.seed + number,
        number=number,
        logprobs=sampling.logprobs and not number,
    )


class Draws:
    """What one check draws from its model. Request 0 is the response."""

    def __init__(
        self, model: Sampler, sampling: Sampling, calls: Calls, messages: list[Message]
    ) -> None:
        self._model, self._sampling, self._calls, self._messages = model, sampling, calls, messages
        self._replies: dict[int, Reply] = {}
        self._errors: list[ProviderError] = []
        self._drawn = 0
        self.asked = 0
        """The number of the last sample that was asked for."""

    @property
    def response(self) -> str | None:
        return self._replies[0].text if 0 in self._replies else None

    @property
    def logprobs(self) -> list[tuple[int, int, float]] | None:
        """For each token of the response: its start, its end and its log-probability."""
        return self._replies[0].logprobs if 0 in self._replies else None

    @property
    def samples(self) -> list[str]:
        ordered = (reply for number, reply in sorted(self._replies.items()) if number)
        return [reply.text if reply.finish != "refused" else "" for reply in ordered]

    async def draw(self, *, response: bool = False, up_to: int = 0) -> None:
        """All at once. A lost sample is borne as long as one arrives."""
        numbers = [0] * response + list(range(self.asked + 1, up_to + 1))
        self.asked, self._drawn = max(self.asked, up_to), self._drawn + len(numbers)
        report(f"Drawing {len(numbers)} from {self._model.name}")
        jobs: Iterable[Callable[[], Awaitable[None]]] = (partial(self._one, n) for n in numbers)
        await gather(jobs)
        if self._errors and not self.samples:
            raise self._errors[0]

    def _request(self, number: int) -> Request:
        request = request_for(self._messages, self._sampling, number)
        return replace(request, repeated=self._drawn > 1)

    async def _one(self, number: int) -> None:
        role = "samples" if number else "response"
        try:
            self._replies[number] = await self._calls.ask(self._model, self._request(number), role)
        except ProviderError as error:
            if not number or error.code in FATAL_CODES:
                raise
            self._errors.append(error)

    def reasons(self, response: str) -> list[Reason]:
        found = []
        if self._errors:
            message = (
                f"{len(self._errors)} of {self.asked} samples could not be drawn: {self._errors[0]}"
            )
            found.append(Reason(code="lost_samples", message=message))
        if 0 in self._replies and self._replies[0].interrupted:
            message = f"{self._model.name} stopped the response early, so it may not be whole."
            found.append(Reason(code="cut_off", message=message))
        elif 0 in self._replies and self._replies[0].finish == "cut_off":
            message = "The response was cut off. Raise max_tokens for all of it."
            found.append(Reason(code="cut_off", message=message))
        if unsent := self._unsent():
            message = f"{self._model.name} does not take {', '.join(unsent)}, so it was not sent."
            found.append(Reason(code="setting_not_sent", message=message))
        texts = [sample.strip() for sample in self.samples if sample.strip()]
        copies = len(set(texts)) == 1 and (len(texts) > 1 or texts[0] == response.strip())
        if copies and len(terms(texts[0])) >= _LONG_ANSWER:
            message = (
                "Every sample is identical, so the server seems not to be sampling and agreement "
                "shows nothing. Check that it honours the temperature."
            )
            found.append(Reason(code="not_sampling", message=message))
        return found

    def _unsent(self) -> list[str]:
        unsent = set()
        for number, reply in self._replies.items():
            if reply.sent is not None:
                sent = {name.replace("_completion", "") for name in reply.sent}
                asked = self._request(number).settings
                # A model that takes no temperature samples at 1.
                unsent |= {
                    k for k, v in asked.items() if k not in sent and (k, v) != ("temperature", 1)
                }
        if self._sampling.logprobs and self.response and not self.logprobs:
            unsent.add("logprobs")
        return sorted(unsent)
