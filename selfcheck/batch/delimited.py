"""The lines of a CSV or TSV file."""

import csv
from collections.abc import Iterator
from itertools import dropwhile, islice
from typing import TextIO

from selfcheck.batch.tables import Known, Line, Raw, header_of, table, top_of
from selfcheck.core.errors import InputError

_LONGEST_CELL = 10_000_000


def rows(file: TextIO, known: Known) -> Iterator[Raw]:
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))

    def recognised(delimiter: str) -> tuple[int, int]:
        file.seek(0)
        top = top_of(islice(csv.reader(file, delimiter=delimiter), 1000))
        at = header_of(top, known)
        return (0, 0) if at is None else (sum(map(known, top[at])), len(top[at]))

    reader = None
    try:
        is_tsv = file.name.lower().endswith((".tsv", ".txt"))
        delimiter = max("\t,;|" if is_tsv else ",;\t|", key=recognised)
        if delimiter == "\t" and not _is_quoted(file):
            yield from table(enumerate(_split(file), 1), known, file.name)
        else:
            file.seek(0)
            reader = csv.reader(file, delimiter=delimiter, strict=True, skipinitialspace=True)
            yield from table(enumerate(reader, 1), known, file.name)
    except csv.Error as error:
        where = f", line {reader.line_num}" if reader else ""
        raise InputError(
            f"{file.name}{where}: {error}. Look for a quote mark that is not closed or not doubled."
        ) from error


def _split(file: TextIO) -> Iterator[Line]:
    file.seek(0)
    return (line.rstrip("\r\n").split("\t") for line in file)


def _is_quoted(file: TextIO) -> bool:
    """TSV has no quoting, but Excel and pandas write it with that of CSV."""
    split = _shape(_split(file))
    is_regular = len(split[1]) == 1
    try:
        file.seek(0)
        quoted = _shape(csv.reader(file, delimiter="\t", strict=True, skipinitialspace=True))
    except csv.Error:
        # With ragged lines, a quote mark left open may be that of a cell with line breaks.
        cells = (cell for line in _split(file) for cell in line)
        return len(split[1]) > 1 and any(c[:1] == '"' and c.count('"') % 2 for c in cells)
    return not is_regular or quoted == split


def _shape(lines: Iterator[Line]) -> tuple[int, set[int]]:
    """The number of lines below any titles, and how many cells they have."""
    count, widths = 0, set()
    for line in dropwhile(lambda line: len(line) < 2, filter(any, lines)):
        count += 1
        widths.add(len(line))
    return count, widths
