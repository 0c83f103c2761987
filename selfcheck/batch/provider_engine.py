"""A batch whose responses and samples are drawn through the provider's batch API, at half price.

Rows go in waves. A wave's requests are drawn first, and the ordinary checks then find them ready.
"""

import json
from collections import deque
from collections.abc import AsyncGenerator, Callable, Iterator
from contextlib import aclosing
from dataclasses import dataclass, field
from pathlib import Path

from selfcheck.batch import estimate
from selfcheck.batch.provider_jobs import Jobs
from selfcheck.batch.provider_state import ProviderState
from selfcheck.checker import Checker, setup_of, with_setup
from selfcheck.core.case import Case
from selfcheck.core.errors import BudgetError, InputError
from selfcheck.core.result import Result, failed
from selfcheck.core.tasks import in_thread
from selfcheck.pipeline.setup import Setup
from selfcheck.samplers.base import Request
from selfcheck.samplers.cache import key_of
from selfcheck.samplers.hosted import Body, HostedSampler
from selfcheck.samplers.prices import BATCH_SHARE

# Within the limits of both APIs. The rows bound the memory.
_MOST_REQUESTS, _MOST_ROWS = 50_000, 20_000


async def on_provider(
    checker: Checker, run: Path, say: Callable[[str], None], cases: Iterator[Case]
) -> AsyncGenerator[Result, None]:
    # People choose this engine to save money, so a judge has to be named.
    setup = setup_of(checker).with_named_judge()
    checker = with_setup(checker, setup)
    if not isinstance(model := setup.model, HostedSampler):
        raise InputError("The provider engine needs a model anthropic:ID or openai:ID.")
    if setup.sampling.adaptive:
        raise InputError("The provider engine draws all samples at once. Leave out --adaptive.")
    state, finished, complete = await in_thread(ProviderState, run, lane="disk"), False, True
    jobs, queue = Jobs(model, state, setup.gate.ledger, say), deque[Case]()
    setup.gate.drawn = state.take
    try:
        settings = {"model": model.name, **setup.sampling.model_dump(exclude_defaults=True)}
        await in_thread(state.bind, settings, lane="disk")
        await jobs.collect()
        while True:
            wave = _Wave(setup, model, state, jobs.most_bytes)
            while (case := queue.popleft() if queue else next(cases, None)) is not None:
                if not await in_thread(wave.add, case, lane="disk"):
                    queue.appendleft(case)
                    break
            if not wave.rows:
                break
            if wave.bodies:
                await jobs.submit(wave.bodies)
                await jobs.collect()
            ready, keys, again = await in_thread(wave.parted, lane="disk")
            queue.extendleft(reversed(again))
            async with aclosing(checker.check_many(ready, ordered=False)) as results:
                async for result in results:
                    complete &= result.status != "failed"
                    yield result
            await in_thread(state.used, keys, lane="disk")  # a check may have left its samples
        if queue:
            message = "The budget cannot cover another row. Raise max_calls or max_cost to go on."
            yield failed({"id": queue[0].id}, BudgetError(message))
        finished = complete and not queue
    finally:
        setup.gate.drawn = None
        state.close(finished=finished)


@dataclass
class _Wave:
    """As many whole rows as one batch and the budget take."""

    setup: Setup
    model: HostedSampler
    state: ProviderState
    most_bytes: int
    rows: list[tuple[Case, list[str]]] = field(default_factory=list)
    """Each with the keys of the requests that the cache does not answer."""
    bodies: dict[str, Body] = field(default_factory=dict)
    bytes: int = 0
    calls: int = 0
    dollars: float = 0

    def add(self, case: Case) -> bool:
        wanted = self._wanted(case)
        bodies = {
            key: self.model.body(request)
            for key, request in wanted.items()
            if key not in self.bodies and not self.state.has(key)
        }
        sizes = [len(json.dumps(body)) for body in bodies.values()]
        judging = estimate.judging(case, self.setup)
        calls = self.calls + len(bodies) + sum(planned.calls for planned in judging)
        drawing = sum(self.model.most_cost(wanted[key]) or 0 for key in bodies) * BATCH_SHARE
        dollars = self.dollars + drawing + sum(p.cost or 0 for p in judging)
        full = (
            len(self.rows) >= _MOST_ROWS
            or len(self.bodies) + len(bodies) > _MOST_REQUESTS
            or self.bytes + sum(sizes) > self.most_bytes
        )
        if (full and self.rows) or (bodies and not self._affords(calls, dollars, len(bodies))):
            return False
        self.rows.append((case, list(wanted)))
        self.bodies |= bodies
        self.bytes, self.calls, self.dollars = self.bytes + sum(sizes), calls, dollars
        return True

    def parted(self) -> tuple[list[Case], list[str], list[Case]]:
        """The rows that have all their draws, the keys of those, and the rows for the next wave."""
        ready, taken, again = [], [], []
        for case, keys in self.rows:
            if all(map(self.state.has, keys)):
                ready.append(case)
                taken += keys
            else:
                again.append(case)
        return ready, taken, again

    def _wanted(self, case: Case) -> dict[str, Request]:
        cache, model = self.setup.gate.cache, self.model
        return {
            key_of(model, request): request
            for sampler, request in estimate.draws(case, self.setup)
            if sampler is model and not (cache and cache.get(model, request))
        }

    def _affords(self, calls: int, dollars: float, requests: int) -> bool:
        calls_left, dollars_left, dearest = self.setup.gate.ledger.left()
        # The last of the money goes a row at a time, while calls as dear as any so far would fit.
        alone = not self.rows and dollars_left > dearest * requests
        return calls <= calls_left and (dollars <= dollars_left or alone)
