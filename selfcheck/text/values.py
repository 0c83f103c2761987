"""Comparing quantities by value."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence

from selfcheck.text.language import has_han
from selfcheck.text.quantities import Quantity, find, is_year

_ABOUT = 0.06
_BOUND = 1.5
"""How far from the real value "over" and "under" may stand."""


def _admitted(claimed: Quantity) -> tuple[float, float]:
    """The values that an amount's wording admits."""
    value = claimed.value
    slack = claimed.step / 2 if claimed.rounded or claimed.hedge == "about" else 0
    if claimed.hedge == "about" and not (1000 <= value <= 2100 and value % 100):
        slack = max(slack, abs(value) * _ABOUT)
    slack += abs(value) * 1e-9
    low = value / _BOUND if claimed.hedge == "under" else value - slack
    high = value * _BOUND if claimed.hedge == "over" else value + slack
    return min(low, high), max(low, high)


def bears(stated: Quantity, claimed: Quantity) -> bool:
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
    if claimed.is_limit and claimed.other_end is None and (stated.other_end or high) > high:
        return False  # "5 to 7 days" is not "within 5 days"
    if stated.dimension == claimed.dimension:
        if stated.size != claimed.size:  # a conversion is rounded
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
    if stated.dimension and claimed.dimension:
        return False
    return low <= stated.value / stated.size * claimed.size <= high  # one side names no unit


def spanned(claimed: Quantity, stated: Sequence[Quantity]) -> list[Quantity]:
    """The values of one passage that a claimed range sums up, if it holds all of their kind."""
    if claimed.other_end is None or is_year(claimed):
        return []
    low, high = sorted((claimed.value, claimed.other_end))
    alike = [q for q in stated if rivals(q, claimed)]
    return alike if all(low <= q.value <= high and q.other_end is None for q in alike) else []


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
    money = {"dollar", "euro", "sterling", "yuan"}
    if stated.dimension or claimed.dimension:
        return (
            stated.dimension == claimed.dimension or {stated.dimension, claimed.dimension} <= money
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

    def bear(self, claimed: Quantity) -> bool:
        if any(bears(stated, claimed) for stated in self._candidates(claimed)):
            return True
        year, month, day = claimed.parts
        if year and month and day:  # news gives the day in one place and the year in another
            days = self._others.get(("date", month), [])
            return any(q.parts == (None, month, day) for q in days) and bool(self._near(year, year))
        return False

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
    return {quantity.value, quantity.value / quantity.size} if quantity.kind == "amount" else set()


def _group(quantity: Quantity) -> object:
    return quantity.kind, quantity.label if quantity.kind == "code" else quantity.parts[1]


def respell(premise: str, statement: str) -> str:
    """`premise` with its values spelled as `statement` spells them, where they are equal.

    NLI models take "1,200,000" and "1.2 million" for a contradiction.
    """
    claimed = [q for q in find(statement) if not q.soft or q.value > 1]
    if not claimed or has_han(premise) != has_han(statement):
        return premise
    stated = find(premise)
    edits: dict[int, tuple[int, str]] = {}
    for i, mine in enumerate(claimed):
        equal = [q for q in stated if q.kind == mine.kind and bears(q, mine)]
        for q in equal:
            single = mine.other_end is None and q.other_end is None
            if single and q.dimension == mine.dimension and q.hedge in (None, mine.hedge):
                edits.setdefault(q.start, (q.end, statement[mine.start : mine.end]))
        opens_range = mine.other_end is not None and mine.value < mine.other_end
        if opens_range and not equal and (inside := spanned(mine, stated)):
            words = statement[mine.start : claimed[i + 1].end]
            words = f"between {words}" if " and " in words else words
            listed = inside[-1].start - inside[0].end < 12 * len(inside)
            for q in inside[:1] if listed else inside:
                edits[q.start] = (inside[-1].end if listed else q.end, words)
    for start, (end, words) in sorted(edits.items(), reverse=True):
        premise = premise[:start] + words + premise[end:]
    return premise
