"""Comparing quantities by value."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import replace

from selfcheck.text.language import detect
from selfcheck.values.quantities import Quantity, find, is_year

_ABOUT = 0.06
_BOUND = 1.5
"""How far "over" and "under" may stand from a value anywhere in the evidence."""
_POUND = 453.592
_MONEY = {"dollar", "euro", "sterling", "yuan", "yen", "franc", "rupee"}


def _admitted(claimed: Quantity) -> tuple[float, float]:
    """The values that an amount's wording admits."""
    value = claimed.value
    slack = claimed.step / 2 if claimed.rounded or claimed.hedge == "about" else 0
    if claimed.hedge == "about" and not (1000 <= value <= 2100 and value % 100):
        is_round = claimed.value / claimed.size / claimed.scale % 10 == 0
        slack = max(slack, abs(value) * (0.1 if is_round else _ABOUT))
    slack += abs(value) * 1e-9
    low = value / _BOUND if claimed.hedge == "under" else value - slack
    high = value * _BOUND if claimed.hedge == "over" else value + slack
    return min(low, high), max(low, high)


def matches(stated: Quantity, claimed: Quantity) -> bool:
    """Whether what a source states is the value that is claimed."""
    if claimed.kind == "date":
        if is_year(stated):
            return claimed.parts == (stated.value, None, None)
        pairs = zip(claimed.parts, stated.parts, strict=True)
        return stated.kind == "date" and all(a is None or a == b for a, b in pairs)
    if claimed.kind == "code":
        return stated.kind == "code" and stated.label == claimed.label
    if claimed.kind == "time":
        clock = 1440 if claimed.label and stated.label else 720
        if stated.kind == "time" and (stated.value >= 780 or stated.value < 60) and claimed.label:
            clock = 1440
        minutes = stated.value if stated.kind == "time" else stated.value * 60
        plain_hour = stated.kind == "amount" and not stated.dimension and stated.value <= 24
        return (stated.kind == "time" or plain_hour) and (minutes - claimed.value) % clock == 0
    if stated.kind == "date":
        return not claimed.dimension and claimed.value in (stated.parts[0], stated.parts[2])
    if stated.kind == "time":
        return not claimed.dimension and claimed.value * 60 in (stated.value, stated.value - 720)
    return stated.kind == "amount" and _same_amount(stated, claimed)


def _same_amount(stated: Quantity, claimed: Quantity) -> bool:
    low, high = _admitted(claimed)
    if stated.value < 0 < claimed.value and stated.dimension not in ("celsius", "fahrenheit"):
        stated = replace(stated, value=-stated.value)  # "fell by 4%": the words give the sign
    if claimed.is_limit and claimed.other_end is None and (stated.other_end or high) > high:
        return False  # "5 to 7 days" is not "within 5 days"
    if stated.dimension == claimed.dimension:
        if stated.size != claimed.size and claimed.hedge not in ("over", "under"):
            # A conversion is rounded.
            low, high = (
                min(low, claimed.value - claimed.step / 2),
                max(high, claimed.value + claimed.step / 2),
            )
            if not math.isclose(stated.value, claimed.value, rel_tol=_ABOUT) and not claimed.hedge:
                return False
        return low <= stated.value <= high and {stated.hedge, claimed.hedge} != {"over", "under"}
    if {stated.dimension, claimed.dimension} == {"celsius", "fahrenheit"}:
        c, f = (stated, claimed) if stated.dimension == "celsius" else (claimed, stated)
        return abs(c.value * 1.8 + 32 - f.value) <= (
            5 if c.value >= 100 else 2
        )  # oven dials are coarse
    if claimed.dimension == "percent" and not stated.dimension and 0 < stated.value < 1:
        return low <= 100 * stated.value <= high or low <= stated.value <= high
    pounds = {stated.dimension, claimed.dimension} == {"mass", "sterling"} and _POUND in (
        stated.size,
        claimed.size,
    )
    if stated.dimension and claimed.dimension and not pounds:
        return False
    return low <= stated.value / stated.size * claimed.size <= high  # one side names no unit


def within(stated: Quantity, claimed: Quantity) -> bool:
    """Whether a value of the same sort keeps a claimed bound or range, however loose."""
    if (
        claimed.kind != "amount"
        or is_year(claimed)
        or not (rivals(stated, claimed) or not stated.dimension + claimed.dimension)
    ):
        return False
    if claimed.other_end is not None:
        low, high = sorted((claimed.value, claimed.other_end))
        return low <= stated.value <= high and stated.other_end is None
    if {stated.hedge, claimed.hedge} == {"over", "under"} or is_year(stated):
        return False
    return {"over": stated.value >= claimed.value, "under": stated.value <= claimed.value}.get(
        claimed.hedge or "", False
    )


def rivals(stated: Quantity, claimed: Quantity) -> bool:
    """Whether two quantities measure the same sort of thing."""
    if claimed.kind == "date" or is_year(claimed):
        mine = claimed.parts if claimed.kind == "date" else (int(claimed.value), None, None)
        theirs = (int(stated.value), None, None) if is_year(stated) else stated.parts
        return any(a and b and a != b for a, b in zip(mine, theirs, strict=True))
    if stated.kind != claimed.kind or is_year(stated):
        return False
    if claimed.kind == "code":
        return stated.label[0] == claimed.label[0]
    if claimed.kind == "time":
        return True
    if stated.dimension or claimed.dimension:
        return (
            stated.dimension == claimed.dimension or {stated.dimension, claimed.dimension} <= _MONEY
        )
    return stated.label == claimed.label and bool(
        claimed.label or not (stated.soft or claimed.soft)
    )


class Values:
    """The quantities of a whole context, so arranged that a look-up reads few of them."""

    def __init__(self, quantities: Iterable[Quantity]) -> None:
        distinct = {
            (q.kind, q.value, q.dimension, q.size, q.parts, q.label, q.hedge, q.other_end): q
            for q in quantities
        }
        self._others: dict[object, list[Quantity]] = {}
        keyed = []
        for q in distinct.values():
            keyed += [(key, q) for key in _keys(q)]
            if q.kind != "amount":
                self._others.setdefault(_group(q), []).append(q)
        keyed.sort(key=lambda pair: pair[0])
        self._keys, self._sorted = [key for key, _ in keyed], [q for _, q in keyed]

    def hold(self, claimed: Quantity) -> bool:
        if any(matches(stated, claimed) for stated in self._candidates(claimed)):
            return True
        year = claimed.parts[0]  # news gives the day in one place and the year in another
        return bool(year and self.hold_day(claimed) and self._near(year, year))

    def hold_day(self, claimed: Quantity) -> bool:
        """Whether a date's day and month are given with no year."""
        _, month, day = claimed.parts
        days = self._others.get(("date", month), []) if month and day else []
        return any(q.parts == (None, month, day) for q in days)

    def _candidates(self, claimed: Quantity) -> list[Quantity]:
        if claimed.kind != "amount":
            number = claimed.parts[0] or claimed.value / 60 % 12 or 12
            return self._others.get(_group(claimed), []) + self._near(number, number)
        low, high = _admitted(claimed)
        low, high = low - claimed.step, high + claimed.step
        found = self._near(low, high) + self._near(low / claimed.size, high / claimed.size)
        if claimed.dimension in ("celsius", "fahrenheit"):
            other = (
                claimed.value * 1.8 + 32
                if claimed.dimension == "celsius"
                else (claimed.value - 32) / 1.8
            )
            found += self._near(other - 5, other + 5)
        return found

    def _near(self, low: float, high: float) -> list[Quantity]:
        return self._sorted[bisect_left(self._keys, low) : bisect_right(self._keys, high)]


def _keys(quantity: Quantity) -> set[float]:
    if quantity.kind == "date":
        return {part for part in (quantity.parts[0], quantity.parts[2]) if part}
    if quantity.kind == "time":
        return {quantity.value / 60, quantity.value / 60 - 12}
    sizes = (1, quantity.size, -1, 0.01) if quantity.kind == "amount" else ()
    return {quantity.value / size for size in sizes}


def _group(quantity: Quantity) -> object:
    return quantity.kind, quantity.label if quantity.kind == "code" else quantity.parts[1]


def respell(premise: str, statement: str) -> str:
    """`premise` with its values spelled as `statement` spells them, where they are equal.

    NLI models take "1,200,000" and "1.2 million" for a contradiction.
    """
    claimed = [q for q in find(statement) if not q.soft or q.value > 1]
    if not claimed or detect(premise) != detect(statement):
        return premise
    stated = find(premise)
    edits: dict[int, tuple[int, str]] = {}
    for i, mine in enumerate(claimed):
        written = statement[mine.start : mine.end]
        written = (
            written[0].lower() + written[1:]
            if mine.kind == "amount" and written[:2].istitle()
            else written
        )
        opens_range = mine.other_end is not None and mine.value < mine.other_end
        if opens_range:
            written = (
                "between " * statement[: mine.start].endswith("between ")
                + statement[mine.start : claimed[i + 1].end]
            )
        for q in stated:
            own = premise[q.start : q.end]
            is_other_limit = q.hedge in ("over", "under") and q.value != mine.value
            if q.other_end is not None or q.kind != mine.kind or is_other_limit:
                continue
            if (opens_range or mine.other_end is None) and within(q, mine):
                edits.setdefault(q.start, (q.end, f"{own} ({written})"))
            elif mine.other_end is None and matches(q, mine) and q.hedge in (None, mine.hedge):
                is_alike = bool(q.dimension) == bool(mine.dimension) and q.value * mine.value >= 0
                # A whole date would lose the parts that another of the statement's needs.
                if is_alike and (q.kind != "date" or q.parts == mine.parts):
                    edits.setdefault(q.start, (q.end, written))
    for start, (end, words) in sorted(edits.items(), reverse=True):
        premise = premise[:start] + words + premise[end:]
    return premise
