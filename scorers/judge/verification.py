"""Whether each value of a claim is accounted for by the judge's quotes and sums."""

import ast
import operator
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from typing import Any

from selfcheck.evidence.passages import Passage
from selfcheck.evidence.probe import Probe
from selfcheck.values.compare import Values, matches, rivals, within
from selfcheck.values.links import is_among, links
from selfcheck.values.quantities import Quantity, find, is_count

_OPERATORS: dict[type, Callable[..., float]] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv,
    ast.USub: operator.neg,
}  # fmt: skip
# Counts, and what units are converted by.
_COMMON = {*range(13), 24, 30, 31, 32, 52, 60, 100, 365, 1000, 1024, 3600, 1e4, 1e6, 1.8}
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d|\d\d?:\d\d")


def results(expressions: Iterable[str], known: Sequence[Values]) -> list[float]:
    """What the sums come to whose operands are known. Dates are in days, and times in minutes."""
    found: list[float] = []

    def is_known(number: float) -> bool:
        spellings = (
            q for n in (number, number * 100, abs(number - 1) * 100) for q in find(f"{n:.10g}")
        )
        is_result = any(abs(number - each) < 0.011 for each in found)
        return number in _COMMON or is_result or any(v.hold(q) for q in spellings for v in known)

    def is_known_moment(written: str) -> bool:
        """The judge has to give a date a year, even where the evidence gives none."""
        moments = find(written)
        is_held = any(v.hold(q) or v.hold_day(q) for q in moments for v in known)
        return is_held or any(_is_result(q, each) for q in moments for each in found)

    for written in (part for each in expressions for part in each[:500].split(";")):
        text = written.partition("=")[0].translate(str.maketrans("×÷−", "*/-", "$€£¥,"))
        with suppress(ValueError, SyntaxError, ArithmeticError, KeyError, RecursionError):
            plain = _MOMENT.sub(_as_number, text).replace("%", "/100")
            tree = ast.parse(plain.strip(), mode="eval").body
            numbers = map(float, re.findall(r"\d*\.?\d+", _MOMENT.sub(" ", text)))
            if (
                isinstance(tree, ast.BinOp)
                and all(map(is_known, numbers))
                and all(map(is_known_moment, _MOMENT.findall(text)))
            ):
                found.append(_evaluated(tree))
    return found


def _as_number(moment: re.Match[str]) -> str:
    hours, colon, minutes = moment[0].partition(":")
    if colon:
        return str(int(hours) * 60 + int(minutes))
    return str(date.fromisoformat(moment[0]).toordinal())


def _evaluated(node: Any) -> float:
    if isinstance(node, ast.Constant) and isinstance(node.value, int | float):
        return float(node.value)
    if not isinstance(node, ast.BinOp | ast.UnaryOp):
        raise ValueError("no arithmetic")
    operands = [node.left, node.right] if isinstance(node, ast.BinOp) else [node.operand]
    return _OPERATORS[type(node.op)](*map(_evaluated, operands))


def _is_result(claimed: Quantity, result: float) -> bool:
    if claimed.kind == "date" and 1 <= result <= date.max.toordinal():
        day = date.fromordinal(int(result))
        parts = (int(result), None, None) if result < 3000 else (day.year, day.month, day.day)
        return matches(replace(claimed, parts=parts), claimed)
    if claimed.kind == "time":
        return (result - claimed.value) % 720 == 0
    sizes = [
        claimed.size,
        claimed.size * claimed.scale,
        1,
        60,
        *[100] * (claimed.dimension == "percent"),
    ]
    return claimed.kind == "amount" and any(
        abs(abs(result) * size - abs(claimed.value)) <= claimed.step / 2
        or matches(replace(claimed, value=abs(result) * size, hedge=None, other_end=None), claimed)
        for size in sizes
    )


def unaccounted(
    probe: Probe, quotes: str, quoted: Sequence[Passage], asked: str, worked: Sequence[float]
) -> Iterator[str]:
    """The claim's values that are in no quote, sum or question.

    One that stands elsewhere in the evidence will do, unless the quote gives another in its place.
    """
    said, given = probe.statement, find(quotes)
    mine, near = find(said), Values(q for passage in quoted for q in passage.quantities)
    stated, digits = Values([*given, *find(asked)]), re.findall(r"\d[\d,.]*\d|\d", quotes)
    for claimed in mine:
        written = said[claimed.start : claimed.end]
        if claimed.soft or (is_count(claimed) and not probe.claim.asserts):
            continue
        if (
            stated.hold(claimed)
            or claimed in probe.derived
            or any(within(q, claimed) for q in given)
        ):
            continue
        # A table's header may give the unit and the scale of a quoted cell.
        is_cell = near.hold(claimed) and any(number in written for number in digits)
        if is_cell or any(_is_result(claimed, result) for result in worked):
            continue
        others = (q for q in given if not any(matches(q, each) for each in mine))
        if not probe.corpus.values.hold(claimed) or any(rivals(q, claimed) for q in others):
            yield written
    for link in probe.claim.links:
        if not is_among(link, probe.corpus.links) and link not in links(asked):
            yield link
