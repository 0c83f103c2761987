"""Submitting requests to a provider's batch API, at most once, and waiting for what comes back."""

import secrets
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from itertools import count
from typing import Any, TypeVar

import anyio

from selfcheck.batch.provider_state import ProviderState, Submitted
from selfcheck.core.errors import InputError, ProviderError
from selfcheck.core.tasks import in_thread
from selfcheck.samplers.batch_api import BATCH_APIS, BatchAPI, Line
from selfcheck.samplers.calls import Drawn
from selfcheck.samplers.failures import UnusableReply
from selfcheck.samplers.hosted import Body, HostedSampler
from selfcheck.samplers.ledger import Ledger
from selfcheck.samplers.openai import OpenAISampler
from selfcheck.samplers.prices import BATCH_SHARE

T = TypeVar("T")

_TRIES_TO_SUBMIT = 4
_TRIES_TO_READ = 20
_SECONDS_A_TRANSFER = 1800
# Our clock and the provider's may differ by this much.
_SKEW = 3600


def _pause(tries: int) -> float:
    return min(60, 0.1 * 2 ** min(tries, 10))


class Jobs:
    def __init__(
        self, model: HostedSampler, state: ProviderState, ledger: Ledger, say: Callable[[str], None]
    ) -> None:
        self._model, self._state, self._ledger, self._say = model, state, ledger, say
        self._failures = 0

    async def submit(self, bodies: Mapping[str, Body]) -> None:
        """After a passing fault it returns, and `collect` finds out whether the batch was made."""
        token, model, state = secrets.token_hex(6), self._model, self._state
        await model.prepare()
        sent = {key: model.sent(body) for key, body in bodies.items()}
        await in_thread(state.submitting, token, model.name, sent, lane="disk")
        named = {f"{token}-{key}": body for key, body in bodies.items()}
        try:
            batch_id = await self._call(lambda api: api.create(token, named))
        except ProviderError as error:
            self._failures += 1
            if error.retry_after is None and error.code != "bad_reply":  # it said no
                await in_thread(state.ended, token, {}, lane="disk")
            if error.code == "unknown_model":
                raise InputError(f"{error} It may have no batch API; use --engine local.") from None
            if error.retry_after is None or self._failures >= _TRIES_TO_SUBMIT:
                raise
            await anyio.sleep(min(error.retry_after, 60) or _pause(self._failures + 2))
        else:
            self._failures = 0
            await in_thread(state.submitted, token, batch_id, lane="disk")

    async def collect(self) -> None:
        """Waits for every batch that is out, of this run or of one that was killed."""
        for batch in await in_thread(self._state.outstanding, lane="disk"):
            if batch.model != self._model.name:
                raise InputError(
                    f"{self._state.path} waits for a batch of {batch.model}. Use that model, or"
                    " write to another file."
                )
            lines = await self._results(batch)
            draws = {} if lines is None else await in_thread(self._read, batch, lines)
            await in_thread(self._state.ended, batch.token, draws, lane="disk")

    async def _results(self, batch: Submitted) -> dict[str, Line] | None:
        """None if the batch never reached the provider."""
        if batch.id:
            return await self._wait(batch.id, len(batch.requests))
        size, since = len(batch.requests), batch.at - _SKEW
        for batch_id in await self._patiently(lambda api: api.find(batch.token, size, since)):
            lines = await self._wait(batch_id, size)
            if all(name.startswith(batch.token) for name in lines if name):
                return lines
        return None

    async def _wait(self, batch_id: str, size: int) -> dict[str, Line]:
        self._say(f"Waiting for the batch {batch_id} of {size:,} requests, for up to 24 hours.")
        for polls in count(1):
            if (lines := await self._patiently(lambda api: api.results(batch_id))) is not None:
                return lines
            await anyio.sleep(_pause(polls))
        raise AssertionError

    def _read(self, batch: Submitted, lines: dict[str, Line]) -> dict[str, Drawn]:
        """A request whose setting was refused is left out, so that it is sent again without."""
        draws, model = {}, self._model
        for key, sent in batch.requests.items():
            line = lines.get(f"{batch.token}-{key}")
            if line and isinstance(model, OpenAISampler) and model.learn(*line, sent):
                self._ledger.charge(None)
                continue
            draws[key] = self._drawn(line or lines.get("") or Line(None, "no result"), sent)
            self._ledger.charge(reply.cost if (reply := draws[key].reply) else None)
        return draws

    def _drawn(self, line: Line, sent: dict[str, Any]) -> Drawn:
        model, failure = self._model, None
        if line.status is None and "expired" in str(line.body):
            message = f"The batch of {model.name} expired before this request. Run again."
            return Drawn(None, ProviderError(message, code="timeout"))
        if line.status != 200:
            return Drawn(None, model.failure(line.body, line.status))
        try:
            reply = model.read(line.body, sent)
        except UnusableReply as error:
            reply, failure = error.reply, error
        except ProviderError as error:
            return Drawn(None, error)
        except (AttributeError, LookupError, TypeError, ValueError):
            message = f"The batch of {model.name} holds something that is no chat reply."
            return Drawn(None, ProviderError(message, code="bad_reply"))
        return Drawn(replace(reply, cost=reply.cost and reply.cost * BATCH_SHARE), failure)

    async def _patiently(self, action: Callable[[BatchAPI], Awaitable[T]]) -> T:
        for tries in count(1):
            try:
                return await self._call(action)
            except ProviderError as error:
                if error.code == "unknown_model":
                    raise InputError(
                        f"{self._model.name} does not know the batch in {self._state.path}. Use the"
                        " key that submitted it, or delete that file to submit it again."
                    ) from None
                if error.retry_after is None or tries >= _TRIES_TO_READ:
                    message = f"{error} The batch goes on; run again to collect it."
                    raise ProviderError(message, code=error.code) from None
                await anyio.sleep(min(error.retry_after, 60) or _pause(tries))
        raise AssertionError

    async def _call(self, action: Callable[[BatchAPI], Awaitable[T]]) -> T:
        client = await self._model.client()
        try:
            api = BATCH_APIS[self._model.provider](client)
        except AttributeError:
            message = f"{type(client).__name__} has no batch API. Use the local engine."
            raise ProviderError(message, code="rejected") from None
        with self._model.translated(client), anyio.move_on_after(_SECONDS_A_TRANSFER):
            return await action(api)
        message = f"The batch API of {self._model.name} did not answer."
        raise ProviderError(message, code="timeout", retry_after=0)
