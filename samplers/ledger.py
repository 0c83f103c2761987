"""The budget and the pace of a Checker's calls."""

import math
import time
from collections import deque

import anyio

from selfcheck.core.errors import BudgetError
from selfcheck.core.settings import Limits


class Ledger:
    """Every call is admitted before it is sent, and settled after."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._period = limits.period.total_seconds() if limits.period else None
        self._opened = time.monotonic()
        self._next_slot = 0.0
        self._calls = 0
        self._in_flight: deque[float] = deque()
        self._spent = 0.0
        self._dearest: float | None = None

    async def admit(self) -> None:
        while not self._has_room():  # noqa: ASYNC110 - settled from any event loop
            await anyio.sleep(0.01)
        self._calls += 1
        self._in_flight.append(max(time.monotonic(), self._next_slot))
        if rate := self._limits.requests_per_minute:
            slot = max(time.monotonic(), self._next_slot)
            self._next_slot = slot + 60 / rate
            try:
                await anyio.sleep(max(0, slot - time.monotonic()))
            except BaseException:
                self._landed()
                raise

    async def settle(self, cost: float | None) -> None:
        self._landed()
        self._spend(cost)

    def charge(self, cost: float | None) -> None:
        """For a call that was made in a provider's batch, within what was `left`."""
        self._calls += 1
        self._spend(cost)

    def left(self) -> tuple[float, float, float]:
        """The calls and the dollars that remain, and the cost of the dearest call so far."""
        self._renew()
        limits = self._limits.max_calls, self._limits.max_cost
        calls, dollars = (math.inf if limit is None else limit for limit in limits)
        return calls - self._calls, dollars - self._spent, self._dearest or 0

    def _spend(self, cost: float | None) -> None:
        if cost is not None:
            self._spent += cost
            self._dearest = max(cost, self._dearest or 0)

    def _renew(self) -> None:
        if self._period and time.monotonic() - self._opened >= self._period:
            self._opened, self._calls, self._spent = time.monotonic(), 0, 0.0

    def _landed(self) -> None:
        if self._in_flight:
            self._in_flight.popleft()

    def _has_room(self) -> bool:
        """False while calls in flight might use up the money, so it overruns by one at most."""
        self._renew()
        max_calls, max_cost = self._limits.max_calls, self._limits.max_cost
        if max_calls is not None and self._calls >= max_calls:
            raise BudgetError(
                f"The budget of {max_calls} calls is spent. Raise max_calls to go on."
            )
        if max_cost is None:
            return True
        if self._spent >= max_cost:
            raise BudgetError(f"The budget of ${max_cost:g} is spent. Raise max_cost to go on.")
        if self._in_flight and time.monotonic() - self._in_flight[0] > self._limits.timeout:
            self._landed()  # its worker died
        dearest = math.inf if self._dearest is None else self._dearest
        return not self._in_flight or self._spent + dearest * (len(self._in_flight) + 1) <= max_cost
