"""Drawing the response and the samples."""

import time
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import replace
from functools import partial

from selfcheck.core.case import MAX_RESPONSE, Case, Message, messages
from selfcheck.core.errors import FATAL_CODES, ProviderError
from selfcheck.core.progress import report
from selfcheck.core.result import Reason, Result, Usage
from selfcheck.core.settings import Sampling
from selfcheck.core.tasks import gather
from selfcheck.pipeline.setup import Setup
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


def sampler_for(setup: Setup, number: int) -> Sampler:
    """The samples go round the peers and then the model, whose own add the least."""
    turns = [*setup.peers, *filter(None, [setup.model])]
    return turns[(number - 1) % len(turns) if number else -1]


class Draws:
    """The calls of one check, and what it draws. Request 0 is the response."""

    def __init__(self, setup: Setup, asking: list[Message], *, is_rewrite: bool = False) -> None:
        self._setup, self._messages, self.is_rewrite = setup, asking, is_rewrite
        self.calls, self._started = Calls(setup.gate), time.perf_counter()
        self._replies: dict[int, Reply] = {}
        self._errors: list[ProviderError] = []
        self._drawn = 0
        self.asked = 0
        """The number of the last sample that was asked for."""

    @classmethod
    def of(cls, case: Case, setup: Setup) -> "Draws":
        return cls(setup, messages(case))

    @property
    def response(self) -> str | None:
        return self._replies[0].text if 0 in self._replies else None

    @property
    def logprobs(self) -> list[tuple[int, int, float]] | None:
        """For each token of the response: its start, its end and its log-probability."""
        return self._replies[0].logprobs if 0 in self._replies else None

    def _samples(self, *, own: bool) -> dict[int, str]:
        return {
            number: reply.text if reply.finish != "refused" else ""
            for number, reply in sorted(self._replies.items())
            if number and (sampler_for(self._setup, number) is self._setup.model) == own
        }

    def filled(self, case: Case) -> Case:
        drawn = {
            "response": case.response if self.response is None else self.response,
            "samples": [*self._samples(own=True).values()] or case.samples,
            "peer_samples": [*self._samples(own=False).values()] or case.peer_samples,
        }
        return case.model_copy(update=drawn)

    def writer(self, case: Case) -> str | None:
        earlier = case.provenance.model if isinstance(case, Result) else None
        return earlier or (self._setup.model.name if self._setup.model else None)

    def peers(self, case: Case) -> list[str]:
        """The model of each of the case's peer samples, as far as that is known."""
        drawn = [sampler_for(self._setup, number).name for number in self._samples(own=False)]
        return drawn or (case.provenance.peers if isinstance(case, Result) else [])

    def usage(self) -> Usage:
        return self.calls.usage(time.perf_counter() - self._started)

    async def draw(self, *, response: bool = False, up_to: int = 0) -> None:
        """All at once. A lost sample is borne as long as one arrives."""
        if not (numbers := [0] * response + list(range(self.asked + 1, up_to + 1))):
            return
        self.asked, self._drawn = max(self.asked, up_to), self._drawn + len(numbers)
        named = dict.fromkeys(sampler_for(self._setup, number).name for number in numbers)
        report(f"Drawing {len(numbers)} from {', '.join(named)}")
        jobs: Iterable[Callable[[], Awaitable[None]]] = (partial(self._one, n) for n in numbers)
        await gather(jobs)
        if self._errors and not any(self._replies):
            raise self._errors[0]
        if len(self.response or "") > MAX_RESPONSE:
            raise ProviderError(
                f"The response is past the limit of {MAX_RESPONSE:,} characters; set max_tokens."
            )

    def _request(self, number: int) -> Request:
        request = request_for(self._messages, self._setup.sampling, number)
        return replace(request, repeated=self._drawn > 1 + len(self._setup.peers))

    async def _one(self, number: int) -> None:
        role, sampler = "samples" if number else "response", sampler_for(self._setup, number)
        try:
            self._replies[number] = await self.calls.ask(sampler, self._request(number), role)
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
            writer = sampler_for(self._setup, 0).name
            message = f"{writer} stopped the response early, so it may not be whole."
            found.append(Reason(code="cut_off", message=message))
        elif 0 in self._replies and self._replies[0].finish == "cut_off":
            message = "The response was cut off. Raise max_tokens for all of it."
            found.append(Reason(code="cut_off", message=message))
        for name, unsent in self._unsent().items():
            message = f"{name} does not take {', '.join(sorted(unsent))}, so it was not sent."
            found.append(Reason(code="setting_not_sent", message=message))
        texts = [
            r.text.strip()
            for n, r in self._replies.items()
            if n and r.finish != "refused" and r.text.strip()
        ]
        copies = len(set(texts)) == 1 and (len(texts) > 1 or texts[0] == response.strip())
        if copies and len(terms(texts[0])) >= _LONG_ANSWER:
            message = (
                "Every sample is identical, so the server seems not to be sampling and agreement "
                "shows nothing. Check that it honours the temperature."
            )
            found.append(Reason(code="not_sampling", message=message))
        return found

    def _unsent(self) -> dict[str, set[str]]:
        """By model, the settings that did not reach it."""
        unsent: dict[str, set[str]] = {}
        for number, reply in sorted(self._replies.items()):
            request, lost = self._request(number), set()
            if reply.sent is not None:
                sent = {name.replace("_completion", "") for name in reply.sent}
                # A model that takes no temperature samples at 1.
                lost = {
                    k
                    for k, v in request.settings.items()
                    if k not in sent and (k, v) != ("temperature", 1)
                }
            if lost := lost | (
                {"logprobs"} if request.logprobs and reply.text and not reply.logprobs else set()
            ):
                unsent.setdefault(sampler_for(self._setup, number).name, set()).update(lost)
        return unsent
