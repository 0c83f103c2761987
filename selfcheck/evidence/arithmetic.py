"""What follows by arithmetic from the values that a source states."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from functools import lru_cache
from itertools import combinations, permutations, product
from typing import NamedTuple

from selfcheck.evidence.passages import Passage
from selfcheck.text.clauses import phrases
from selfcheck.text.english import Phrases
from selfcheck.text.words import terms
from selfcheck.values.quantities import Quantity, find, is_year
from selfcheck.values.records import Field

_MINUTE, _DAY, _YEAR = 60, 86_400, 31_557_600
# Among many results one fits by chance. This is how many near misses a claimed value may have.
_CHANCE = 0.35


class Operand(NamedTuple):
    quantity: Quantity
    written: str
    passage: Passage | None = None


class Derivation(NamedTuple):
    value: float
    dimension: str
    operation: str
    """A field of `Phrases`."""
    formula: str
    operands: Sequence[Operand]

    def sentence(self, result: str, say: Phrases) -> str:
        written = say.conjunction.join(operand.written for operand in self.operands)
        return str(getattr(say, self.operation).format(written, result))


def operands(text: str, passage: Passage | None = None) -> list[Operand]:
    found: list[Operand] = []
    for q in find(text):
        before = found[-1].quantity if found and not (passage and passage.fields) else q
        if q.kind == before.kind == "amount" and not (q.dimension or q.label or is_year(q)):
            # "90 seconds, down from 150"
            q = replace(
                q, value=q.value * before.size, dimension=before.dimension, size=before.size
            )
        if q.kind != "code" and not (q.soft and q.value <= q.size):
            found.append(Operand(q, text[q.start : q.end], passage))
    return found


def nearest(given: Sequence[Operand], statement: str) -> list[Operand]:
    """Those first whose own phrase and owner share most words with the statement."""
    said = set(terms(statement))

    def shared(operand: Operand) -> int:
        assert operand.passage is not None
        text = operand.passage.reading
        start, end = next(span for span in phrases(text) if operand.quantity.start < span[1])
        return len(said & set(terms(f"{operand.passage.owner} {text[start:end]}")))

    return sorted(given, key=shared, reverse=True)


def multiples(
    claimed: Quantity, counts: Sequence[Operand], given: Sequence[Operand]
) -> Derivation | None:
    """With counts from the claim itself: "two adults and one child cost $41"."""
    prices = [
        o
        for o in given
        if o.quantity.kind == "amount" and o.quantity.dimension == claimed.dimension
    ][:4]
    for size in (1, 2):
        for some, each in product(combinations(counts[:3], size), permutations(prices, size)):
            pairs = list(zip(some, each, strict=True))
            value = sum(
                n.quantity.value / n.quantity.size * price.quantity.value for n, price in pairs
            )
            if abs(value - claimed.value) <= claimed.step / 100:
                formula = " + ".join(f"{n.written} × {price.written}" for n, price in pairs)
                return Derivation(
                    value,
                    claimed.dimension,
                    "product",
                    formula,
                    [o for pair in pairs for o in pair],
                )
    return None


def derive(
    claimed: Quantity, given: Sequence[Operand], series: Sequence[Sequence[Operand]]
) -> Derivation | None:
    """The plainest sum that gives the claimed amount, unless chance would explain it as well."""
    if claimed.kind != "amount" or not claimed.value:
        return None
    target = abs(claimed.value)
    slack = max(claimed.step / 2, target * 0.025 * bool(claimed.hedge))
    seen: set[float] = set()
    for found in _results(given, series):
        value = abs(found.value) * (1 if found.dimension else claimed.size)
        is_plain = "" in (found.dimension, claimed.dimension) and found.dimension != "percent"
        is_plain &= found.operation != "ratio" or not claimed.dimension
        is_plain &= found.operation != "product" or claimed.dimension != "percent"
        if claimed.dimension and not found.dimension:
            # A product has the unit of its first factor, and the rest that of all their parts.
            parts = found.operands[: 1 if found.operation == "product" else None]
            is_plain &= all(_may_be_in(operand, claimed) for operand in parts)
        if found.operation == "ratio" and found.value == 1:  # any value over itself
            continue
        if (
            claimed.soft
            and found.operation not in ("sum", "difference")
            and claimed.label != "time"
        ):
            continue
        if found.dimension != claimed.dimension and not is_plain:
            continue
        is_exact = found.operation in ("sum", "difference") and not (
            claimed.rounded or claimed.hedge
        )
        low = target - (
            target / 10 if claimed.hedge == "under" else 0 if claimed.hedge == "over" else slack
        )
        high = target + (
            target / 10 if claimed.hedge == "over" else 0 if claimed.hedge == "under" else slack
        )
        if abs(value - target) <= target * 1e-9 or (not is_exact and low <= value <= high):
            return found if (len(seen) - 1) * (high - low) / target <= _CHANCE else None
        if target / 2 < value < target * 2:
            seen.add(value)
    return None


def _may_be_in(operand: Operand, claimed: Quantity) -> bool:
    """A bare number may be in the claim's unit. Weeks and "six books" are not in months."""
    q = operand.quantity
    if q.dimension:
        return (q.dimension, q.size) == (claimed.dimension, claimed.size)
    return not q.label or bool(operand.passage and operand.passage.fields)


def _results(given: Sequence[Operand], series: Sequence[Sequence[Operand]]) -> Iterator[Derivation]:
    """The plainer first."""
    amounts = [o for o in given if o.quantity.kind == "amount" and not is_year(o.quantity)]
    alike = [pair for pair in combinations(amounts, 2) if _dimension(pair) is not None]
    triples = [three for three in combinations(amounts[:8], 3) if _dimension(three) is not None]
    for group in (*series, *alike):
        yield _total(group)
    for pair in combinations(given, 2):
        if gap := _gap(
            *sorted(pair, key=lambda o: (o.quantity.value, str(o.quantity.parts)), reverse=True)
        ):
            yield gap
    for one, other in permutations(amounts, 2):
        a, b, pair = one.quantity, other.quantity, (one, other)
        x, y = one.written, other.written
        if not b.value:
            continue
        if b.dimension == "percent" != a.dimension:
            if {a.hedge, b.hedge} <= {"over", "under"}:  # the limits of two rules
                continue
            for share, sign in ((b.value, "×"), (100 + b.value, "+"), (100 - b.value, "−")):
                yield Derivation(
                    a.value * share / 100, a.dimension, "product", f"{x} {sign} {y}", pair
                )
        elif b.dimension in ("", "duration") or a.dimension != b.dimension:
            yield Derivation(a.value * b.value / b.size, a.dimension, "product", f"{x} × {y}", pair)
            yield Derivation(a.value / b.value * b.size, a.dimension, "ratio", f"{x} / {y}", pair)
        if a.dimension == b.dimension:
            yield Derivation(a.value / b.value, "", "ratio", f"{x} / {y}", pair)
            yield Derivation(
                100 * (a.value / b.value - 1), "percent", "change", f"({x} − {y}) / {y}", pair[::-1]
            )
            yield Derivation(100 * a.value / b.value, "percent", "ratio", f"{x} / {y}", pair)
    for group in (*series, *alike):
        total = _total(group)
        yield total._replace(
            value=total.value / len(group),
            operation="mean",
            formula=f"({total.formula}) / {len(group)}",
        )
        for part in group if total.value else ():
            share = 100 * part.quantity.value / total.value
            yield Derivation(
                share,
                "percent",
                "ratio",
                f"{part.written} / ({total.formula})",
                (part, part._replace(written=total.formula)),
            )
    yield from map(_total, triples)


def _dimension(group: Sequence[Operand]) -> str | None:
    found = {operand.quantity.dimension for operand in group}
    return found.pop() if len(found) == 1 else None


def _total(group: Sequence[Operand]) -> Derivation:
    formula = (
        " + ".join(o.written for o in group)
        if len(group) <= 12
        else f"the sum of {len(group)} values"
    )
    return Derivation(
        sum(o.quantity.value for o in group),
        group[0].quantity.dimension,
        "sum",
        formula,
        group[:12],
    )


def _gap(one: Operand, other: Operand) -> Derivation | None:
    a, b = one.quantity, other.quantity
    years = [q.value if is_year(q) else q.parts[0] for q in (a, b)]
    if a.kind == b.kind == "time":
        value, dimension = (a.value - b.value) * _MINUTE, "duration"
    elif a.parts[2] and b.parts[2] and (years[0] == years[1] or not all(years)):
        days = [
            date(2001, min(q.parts[1] or 1, 12), 1).toordinal() + (q.parts[2] or 0) for q in (a, b)
        ]
        value, dimension = (days[0] - days[1]) * _DAY, "duration"
    elif years[0] and years[1]:
        value, dimension = (years[0] - years[1]) * _YEAR, "duration"
    elif a.kind == b.kind == "amount" and a.dimension == b.dimension and not any(years):
        value, dimension = a.value - b.value, a.dimension
    elif a.kind == b.kind == "amount" and not (a.dimension and b.dimension) and not any(years):
        value, dimension = a.value / a.size - b.value / b.size, ""  # data often leaves a unit out
    else:
        return None
    return Derivation(
        value, dimension, "difference", f"{one.written} − {other.written}", (other, one)
    )


def series(given: Sequence[Operand]) -> list[list[Operand]]:
    """The amounts of one kind, in each passage and over all, where they are three or more."""
    groups: dict[object, list[Operand]] = {}
    for operand in given:
        if operand.quantity.kind == "amount" and not is_year(operand.quantity):
            for place in (operand.passage, None):
                groups.setdefault((place, operand.quantity.dimension), []).append(operand)
    return [group for group in groups.values() if len(group) > 2]


@lru_cache(maxsize=8)
def columns(rows: tuple[Passage, ...]) -> dict[str, list[Operand]]:
    """The values of each column that holds amounts of one kind."""
    found: dict[str, list[Operand]] = {}
    for row in rows:
        for label, value in row.fields:
            for operand in operands(value, row)[:1] if isinstance(value, str) else ():
                if (
                    operand.quantity.kind == "amount"
                    and not operand.quantity.start
                    and not label.endswith("id")
                ):
                    found.setdefault(label, []).append(
                        operand._replace(quantity=replace(operand.quantity, label=label))
                    )
    return {
        label: column
        for label, column in found.items()
        if len(column) > 1 and _dimension(column) is not None
    }


def extremes(rows: Sequence[Passage], statement: str, say: Phrases) -> list[str]:
    """Which rows hold the largest and the smallest value, in the columns that it may mean."""
    said, table = set(terms(statement)), columns(tuple(rows))
    meant = [label for label in table if said & set(terms(label))] or list(table)
    found = []
    for label in meant[:3]:
        for pick, phrase in ((max, say.highest), (min, say.lowest)):
            best = pick(operand.quantity.value for operand in table[label])
            owners = [
                o.passage.owner for o in table[label] if o.passage and o.quantity.value == best
            ]
            found.append(
                phrase.format(
                    say.conjunction.join(o.rpartition(", ")[2] for o in owners[:3]), label
                )
            )
    return found


def counts(rows: Sequence[Passage], statement: str, say: Phrases) -> dict[str, int]:
    """How many rows there are, and how many have the values that the statement names."""
    said = set(terms(statement))

    def is_named(field: Field) -> bool:
        words = set(terms(field.value if isinstance(field.value, str) else field.label))
        return (
            bool(words) and field.value is not None and words <= said and not find(str(field.value))
        )

    named = [tuple(filter(is_named, row.fields)) for row in rows]
    tally = Counter(each for fields in named for each in {fields, *((f,) for f in fields)} if each)
    total = (
        sum(bool(row.fields) and row.fields[0].label == rows[0].fields[0].label for row in rows)
        if rows[0].fields
        else len(rows)
    )
    found = {say.total.format(total): total}
    for fields, times in sorted(tally.items(), key=lambda item: (-len(item[0]), str(item)))[:3]:
        found[say.matching.format(times, say.comma.join(map(str, fields)))] = times
    return found
