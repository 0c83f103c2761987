"""Submitting requests to a provider's batch API, at most once, and waiting for what comes back."""

import json
import secrets
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from itertools import accumulate, count, islice
from operator import methodcaller
from typing import Any, TypeVar

import anyio

from selfcheck.batch.provider_state import ProviderState, Submitted
from selfcheck.core.errors import InputError, ProviderError
from selfcheck.core.tasks import in_thread
from selfcheck.samplers.batch_api import BATCH_APIS, BatchAPI, Line
from selfcheck.samplers.calls import Drawn
from selfcheck.samplers.failures import UnusableReply, error_in
from selfcheck.samplers.hosted import Body, HostedSampler
from selfcheck.samplers.ledger import Ledger
from selfcheck.samplers.prices import BATCH_SHARE

T = TypeVar("T")

_TRIES_TO_SUBMIT = 4
_TRIES_TO_READ = 20
_SECONDS_A_TRANSFER = 1800
# Our clock and the provider's may differ by this much.
_SKEW = 3600
# OpenAI lets every account enqueue this many tokens, and so at least this many bytes.
_LEAST_QUEUE = 90_000


def _pause(tries: int) -> float:
    return min(60, 0.1 * 2 ** min(tries, 10))


def _finding(token: str, size: int, at: float) -> Callable[[BatchAPI], Awaitable[list[str]]]:
    return lambda api: api.find(token, size, at - _SKEW, at + _SECONDS_A_TRANSFER + _SKEW)


def _bill(batch_id: str | None, draws: Mapping[str, Drawn]) -> str:
    """The run's own total counts only the replies that its checks take."""
    costs = [drawn.reply.cost for drawn in draws.values() if drawn.reply]
    price = "an unknown cost" if None in costs else f"${sum(filter(None, costs)):.4f}"
    return f"The batch {batch_id} answered {len(costs):,} requests, at {price}."


class Jobs:
    def __init__(
        self, model: HostedSampler, state: ProviderState, ledger: Ledger, say: Callable[[str], None]
    ) -> None:
        self._model, self._state, self._ledger, self._say = model, state, ledger, say
        self._api = BATCH_APIS[model.provider]
        self._failures = self._bytes_out = 0
        self.most_bytes = 100_000_000
        """Within the limits of both APIs, and halved when the account's queue is too short."""

    async def submit(self, bodies: Mapping[str, Body]) -> None:
        """Submits those that fit. After a passing fault, `collect` finds out if it was made."""
        token, model, state = secrets.token_hex(6), self._model, self._state
        await model.prepare()
        totals = list(accumulate(len(json.dumps(body)) for body in bodies.values()))
        size = max(1, sum(total <= self.most_bytes for total in totals))
        bodies, self._bytes_out = dict(islice(bodies.items(), size)), totals[size - 1]
        sent = {key: model.sent(body) for key, body in bodies.items()}
        named = {f"{token}-{key}": body for key, body in bodies.items()}
        try:
            if not self._api.labelled:
                others = await self._call(_finding(token, size, time.time()))
                await in_thread(state.note, "lookalikes", others, lane="disk")
            await in_thread(state.submitting, token, model.name, sent, lane="disk")
            batch_id = await self._call(lambda api: api.create(token, named))
        except ProviderError as error:
            self._failures += 1
            if error.retry_after is None and error.code != "bad_reply":  # it said no
                await in_thread(state.save, token, None, {}, lane="disk")
                await self._delete(token, None)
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
            batch_id, lines = await self._results(batch) if batch.requests else (batch.id, None)
            fault = error_in(lines[""].body) if lines and "" in lines else {}
            too_large = fault.get("code") == "token_limit_exceeded"
            # One request cannot be halved: it is too long, or other batches fill the queue.
            alone = too_large and len(batch.requests) == 1
            draws = {}
            if lines is not None and (not too_large or (alone and self._bytes_out > _LEAST_QUEUE)):
                draws = await in_thread(self._read, batch, lines)
                self._say(_bill(batch_id, draws))
            await in_thread(self._state.save, batch.token, batch_id, draws, lane="disk")
            await self._delete(batch.token, batch_id)
            if too_large and self._bytes_out and not draws:
                if alone:
                    message = f"{self._model.name} takes no more batches: {fault.get('message')}"
                    raise ProviderError(f"{message} Run again later.", code="rate_limit")
                self.most_bytes = self._bytes_out // 2
                self._say(f"The batch {batch_id} is too large for the account, so it is halved.")

    async def _results(self, batch: Submitted) -> tuple[str | None, dict[str, Line] | None]:
        try:
            return await self._wait(batch)
        except ProviderError as error:
            if error.code == "unknown_model":
                raise InputError(
                    f"{self._model.name} does not know the batch in {self._state.path}. Use the"
                    " key that submitted it, or delete that file to submit it again."
                ) from None
            message = f"{error} The batch goes on; run again to collect it."
            raise ProviderError(message, code=error.code) from None

    async def _wait(self, batch: Submitted) -> tuple[str | None, dict[str, Line] | None]:
        """The batch's id and lines. Both are None if it never reached the provider."""
        size, certain = len(batch.requests), batch.id or self._api.labelled
        ids = [batch.id] if batch.id else await self._candidates(batch)
        doubt = (
            " It may be another program's, which shows only when it ends. If you know that it is,"
            f" delete {self._state.path} and run again."
        )
        for name in ids:
            waiting = f"Waiting for the batch {name} of {size:,} requests, for up to 24 hours."
            self._say(waiting if certain else waiting + doubt)
        polls = 0
        while ids:
            await anyio.sleep(polls and _pause(polls))
            polls += 1
            for name in list(ids):
                if (lines := await self._patiently(methodcaller("results", name))) is not None:
                    if certain or any(key.startswith(batch.token) for key in lines):
                        return name, lines
                    ids.remove(name)
        return None, None

    async def _candidates(self, batch: Submitted) -> list[str]:
        found = await self._patiently(_finding(batch.token, len(batch.requests), batch.at))
        others = await in_thread(self._state.noted, "lookalikes", lane="disk") or ()
        return [name for name in found if name not in others]

    async def _delete(self, token: str, batch_id: str | None) -> None:
        """A failure here loses nothing, so the run goes on."""
        try:
            await self._patiently(lambda api: api.delete(token, batch_id), _TRIES_TO_SUBMIT)
        except ProviderError as error:
            # It is gone already, or a wrong key let nothing be uploaded.
            if error.code != "unknown_model" and (batch_id or error.code != "auth"):
                left = (
                    f"the batch {batch_id}" if batch_id else f"the upload selfcheck-{token}.jsonl"
                )
                self._say(f"Could not delete {left} from your account, so do it by hand: {error}")
        await in_thread(self._state.forget, token, lane="disk")

    def _read(self, batch: Submitted, lines: dict[str, Line]) -> dict[str, Drawn]:
        """A request whose setting was refused is left out, so that it is sent again without."""
        draws = {}
        for key, sent in batch.requests.items():
            line = lines.get(f"{batch.token}-{key}")
            if line and self._model.learn(*line, sent):
                self._ledger.charge(None)
                continue
            draws[key] = self._drawn(line or lines.get("") or Line(None, "ended"), sent)
            self._ledger.charge(reply.cost if (reply := draws[key].reply) else None)
        return draws

    def _drawn(self, line: Line, sent: dict[str, Any]) -> Drawn:
        model, failure = self._model, None
        if line.status is None and isinstance(line.body, str):
            message = f"The batch of {model.name} is {line.body}, and holds no reply. Run again."
            code = "timeout" if line.body == "expired" else "provider"
            return Drawn(None, ProviderError(message, code=code))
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

    async def _patiently(
        self, action: Callable[[BatchAPI], Awaitable[T]], most: int = _TRIES_TO_READ
    ) -> T:
        for tries in count(1):
            try:
                return await self._call(action)
            except ProviderError as error:
                if error.retry_after is None or tries >= most:
                    raise
                await anyio.sleep(min(error.retry_after, 60) or _pause(tries))
        raise AssertionError

    async def _call(self, action: Callable[[BatchAPI], Awaitable[T]]) -> T:
        client = await self._model.client()
        with self._model.translated(client), anyio.move_on_after(_SECONDS_A_TRANSFER):
            return await action(self._api(client))
        message = f"The batch API of {self._model.name} did not answer."
        raise ProviderError(message, code="timeout", retry_after=0)
