"""From the lines of a CSV file or a sheet to rows: finding the header, and naming the cells."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from selfcheck.core.errors import InputError, one_line
from selfcheck.core.rows import Unreadable, header, record

Raw = tuple[int, Any]
"""The number by which a person would find a row, and its value or what is wrong with it."""
Known = Callable[[str], bool]
"""Whether a heading names a column that is read."""
Line = Sequence[str]

TITLE_ROWS = 20


class NoHeader(InputError):
    """No line at the top of a table names a column that is read."""


def top_of(lines: Iterable[Line]) -> list[Line]:
    return list(islice(filter(width, lines), TITLE_ROWS))


def width(line: Line) -> int:
    return sum(bool(cell.strip()) for cell in line)


def header_of(top: Sequence[Line], known: Known) -> int | None:
    """The first line with a known heading, unless that is a title above a better one."""
    counts = [sum(map(known, line)) for line in top]
    best = None
    for at, count in enumerate(counts):
        if count and best is None:
            best = at
        elif best is not None and count > counts[best]:
            # A row of data may read like a header. What it would head tells them apart.
            below = top[at + 1 :]
            heads_rows = 2 * sum(len(line) > 1 for line in below) > len(below)
            is_title = at == best + 1 or 1 < width(top[best]) < width(top[at])
            best = at if heads_rows and is_title else best
    return best


def table(lines: Iterable[tuple[int, Line]], known: Known, name: str) -> Iterator[Raw]:
    """`lines` come with their numbers."""
    filled = (
        (number, [cell if isinstance(cell, Unreadable) else cell.strip() for cell in line])
        for number, line in lines
        if width(line)
    )
    top = list(islice(filled, TITLE_ROWS))
    if not top:
        return
    start = header_of([line for _, line in top], known)
    headings = top[start or 0][1]
    if start is None:
        raise NoHeader(
            f"{name} has no prompt or response column; its first row is {one_line(headings, 100)}. "
            "Add a header row, or name the column with --column prompt=NAME."
        )
    names = header(headings, name)
    for number, cells in chain(top[start + 1 :], filled):
        if any(cells[len(names) :]):
            fault = (
                "it has more cells than the header; put quotes round text that holds the separator"
            )
            yield number, InputError(fault)
        elif cells != headings:
            yield number, record(names, cells)
