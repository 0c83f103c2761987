"""Every LLM call goes through here: the cache, the limits, the one layer of retries, the bill."""

import math
import random
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from itertools import count
from typing import Any, NamedTuple

import anyio

from selfcheck.core.errors import InputError, ProviderError, SelfCheckError
from selfcheck.core.reasoning import reasoning_end
from selfcheck.core.result import Usage
from selfcheck.core.settings import Limits
from selfcheck.core.tasks import in_thread, loop_state
from selfcheck.samplers.base import Reply, Request, Sampler, resending
from selfcheck.samplers.cache import Cache
from selfcheck.samplers.failures import UnusableReply, from_status, scrub
from selfcheck.samplers.hosted import HostedSampler
from selfcheck.samplers.ledger import Ledger
from selfcheck.samplers.logprobs import from_offset
from selfcheck.samplers.prefixes import Prefixes
from selfcheck.samplers.timeouts import Timeouts

_TRIES = {"rate_limit": 16, "server": 5, "timeout": 2}
_OTHER_TRIES = 3


class Drawn(NamedTuple):
    """What came of a request that was sent ahead of its check."""

    reply: Reply | None
    error: ProviderError | None
    billed: bool = False
    """Whether another check has already counted it."""


class Gate:
    """What the checks of one Checker share."""

    def __init__(self, limits: Limits, cache: Cache | None) -> None:
        self.limits, self.cache, self.ledger = limits, cache, Ledger(limits)
        self.prefixes, self.timeouts = Prefixes(), Timeouts(limits.concurrency)
        self.drawn: Callable[[Sampler, Request], Drawn | None] | None = None

    @property
    def slots(self) -> anyio.Semaphore:
        state: dict[str, anyio.Semaphore] = loop_state(self)
        if "slots" not in state:
            state["slots"] = anyio.Semaphore(self.limits.concurrency)
        return state["slots"]


def unpriced(sampler: Sampler) -> InputError:
    return InputError(
        f"max_cost needs a price, and {sampler.name} has none. Use max_calls instead"
        + (
            ", or give its sampler a price (--price)."
            if isinstance(sampler, HostedSampler)
            else "."
        )
    )


class Calls:
    """The calls of one check."""

    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        self._sent = self._cached = 0
        self._paid: list[Reply] = []
        self._ages: list[Any] = [0]
        self.settings: dict[str, dict[str, Any]] = {}
        """For each role, what its first request really carried."""

    async def ask(
        self,
        sampler: Sampler,
        request: Request,
        role: str,
        usable: Callable[[str], object] = str.strip,
    ) -> Reply:
        """Only a `usable` reply is cached, so that a later run does not meet the same fault."""
        cache = self._gate.cache
        kept = await in_thread(cache.get, sampler, request, lane="disk") if cache else None
        if kept:
            self._cached += 1
            self._ages.append(kept.cached_at and round(time.time() - kept.cached_at))
        whole = kept or await self._fetch(sampler, request)
        reply = _answer(whole)
        if cache and not kept and not reply.interrupted and usable(reply.text):
            with anyio.CancelScope(shield=True):
                await in_thread(cache.put, sampler, request, whole, lane="disk")
        if role not in self.settings or request.number == 1:
            self.settings[role] = request.settings if reply.sent is None else reply.sent
        return reply

    def usage(self, seconds: float) -> Usage:
        def total(field: str) -> Any:
            values = [getattr(reply, field) for reply in self._paid]
            return None if None in values else sum(values)

        return Usage(
            calls=self._sent,
            cached_calls=self._cached,
            cache_age=None if None in self._ages else max(self._ages),
            input_tokens=total("input_tokens"),
            output_tokens=total("output_tokens"),
            cost=total("cost"),
            seconds=round(seconds, 3),
        )

    async def _fetch(self, sampler: Sampler, request: Request) -> Reply:
        ahead = self._gate.drawn
        if ahead and (drawn := await in_thread(ahead, sampler, request, lane="disk")):
            return self._take(drawn)
        if prepare := getattr(sampler, "prepare", None):
            await prepare()
        prefixes = sampler.prefixes(request) if isinstance(sampler, HostedSampler) else []
        async with self._gate.prefixes.turn(prefixes):
            return await self._persist(sampler, request)

    def _take(self, drawn: Drawn) -> Reply:
        self._cached += drawn.billed
        self._sent += not drawn.billed
        if drawn.reply and not drawn.billed:
            self._paid.append(drawn.reply)
        if drawn.error:
            raise drawn.error
        assert drawn.reply is not None
        return drawn.reply

    async def _persist(self, sampler: Sampler, request: Request) -> Reply:
        waited = 0.0
        for tries in count(1):
            try:
                return await self._send(sampler, request)
            except ProviderError as error:
                if error.retry_after is None or tries >= _TRIES.get(error.code, _OTHER_TRIES):
                    raise
                wait = error.retry_after or min(8, 0.25 * 2**tries) * random.uniform(0.5, 1)
                if (waited := waited + wait) > self._gate.limits.retry_deadline:
                    raise
                await anyio.sleep(wait)
        raise AssertionError

    async def _send(self, sampler: Sampler, request: Request) -> Reply:
        gate, admitted = self._gate, False

        async def admit() -> None:
            nonlocal admitted
            await settle(None)
            await gate.ledger.admit()
            admitted, self._sent = True, self._sent + 1

        async def settle(reply: Reply | None, reckoned: float | None = None) -> None:
            nonlocal admitted
            if reply is not None:
                self._paid.append(reply)
            if admitted:
                admitted = False
                with anyio.CancelScope(shield=True):
                    await gate.ledger.settle(reckoned or (reply.cost if reply else None))

        paid = reckoned = None
        async with gate.slots:
            await admit()
            try:
                paid = await _timed(sampler, request, gate, admit)
            except UnusableReply as error:
                paid = error.reply
                raise
            except ProviderError as error:
                if error.code in ("timeout", "bad_reply"):  # the server may have done the work
                    paid = Reply("")
                    if isinstance(sampler, HostedSampler):
                        reckoned = sampler.most_cost(request)
                raise
            finally:
                await settle(paid, reckoned)
        if paid.cost is None and gate.limits.max_cost is not None:
            raise unpriced(sampler)
        return paid


def _answer(reply: Reply) -> Reply:
    """The reply without its reasoning."""
    start = reasoning_end(reply.text)
    text = reply.text[start:].encode(errors="replace").decode()
    return replace(reply, text=text, logprobs=from_offset(reply.logprobs, start))


async def _timed(
    sampler: Sampler, request: Request, gate: Gate, admit: Callable[[], Awaitable[None]]
) -> Reply:
    seconds = math.inf if getattr(sampler, "untimed", False) else gate.limits.timeout

    async def resend() -> None:
        scope.deadline = math.inf  # a wait for the rate limit is not the server's
        await admit()
        scope.deadline = anyio.current_time() + seconds

    token = resending.set(resend)
    try:
        server = str(getattr(sampler, "base_url", None) or sampler.name)
        with gate.timeouts.timed(server, seconds) as scope:
            reply = await sampler.sample(request)
            if not isinstance(reply, Reply) or not isinstance(reply.text, str):
                raise TypeError("its `sample` must return a Reply that holds text")
            return reply
    except SelfCheckError:
        raise
    except Exception as error:  # a user's own code
        if isinstance(getattr(error, "status_code", None), int):
            raise from_status(error, sampler.name) from error
        message = f"{sampler.name} failed: {type(error).__name__}: {scrub(error)}"
        raise ProviderError(message) from error
    finally:
        resending.reset(token)
    message = f"{sampler.name} gave no reply in {seconds:g} s. Raise the timeout, or try later."
    raise ProviderError(message, code="timeout", retry_after=0)
