"""The rows of a file, as they are written: JSON Lines, JSON, CSV, TSV, xlsx or plain lines."""

import csv
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO
from zipfile import BadZipFile

from selfcheck.core.errors import InputError, one_line

Raw = tuple[int, Any]
"""The number by which a person would find a row, and its value or what is wrong with it."""
Known = Callable[[str], bool]
"""Whether a heading names a column that is read."""

_TITLE_ROWS = 20
_LONGEST_CELL = 10_000_000


def rows(path: Path, known: Known, encoding: str = "utf-8-sig") -> Iterator[Raw]:
    suffix = path.suffix.lower()
    try:
        if suffix in (".xlsx", ".xlsm"):
            yield from _workbook(path, known)
            return
        if suffix not in _TEXT_FORMATS:
            raise InputError(
                f"Cannot tell the format of {path}. Name it {', '.join(_TEXT_FORMATS)} or .xlsx."
            )
        with path.open(encoding=encoding, newline="") as file:
            if "\0" in file.read(4096):
                raise UnicodeError("it holds NUL bytes")
            file.seek(0)
            yield from _TEXT_FORMATS[suffix](file, known)
    except UnicodeError as error:
        raise InputError(
            f"{path} is not {encoding.removesuffix('-sig')} text ({one_line(error)}). Save it as "
            "UTF-8, or name its encoding with --encoding."
        ) from error
    except (OSError, BadZipFile, LookupError, SyntaxError) as error:
        raise InputError(f"Cannot read {path}: {one_line(error)}") from error


def _plain(file: TextIO, known: Known) -> Iterator[Raw]:
    headings = file.readline().strip().split("\t")
    file.seek(0)
    if len(headings) > 1 and any(map(known, headings)):  # how Excel names tab-separated text
        return _delimited(file, known)
    return ((number, line.strip()) for number, line in enumerate(file, 1) if line.strip())


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        return InputError(f"not valid JSON ({one_line(error)})")


def _json(file: TextIO, _: Known) -> Iterator[Raw]:
    """Published data sets call JSON Lines `.json`, so the content decides."""
    first = next((line.strip() for line in file if line.strip()), "")
    file.seek(0)
    not_lines = file.name.lower().endswith(".json") and first[:1] not in '{"'
    if first.startswith("[") or first == "{" or not_lines:
        whole = _parsed(file.read())
        if isinstance(whole, InputError):
            raise InputError(
                f"{file.name} is {whole}. Give one array of rows, or one object a line."
            )
        yield from enumerate(whole if isinstance(whole, list) else [whole], 1)
    else:
        yield from ((n, _parsed(line)) for n, line in enumerate(file, 1) if line.strip())


def _delimited(file: TextIO, known: Known) -> Iterator[Raw]:
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))

    def recognised(delimiter: str) -> tuple[int, int]:
        file.seek(0)
        top = islice(csv.reader(file, delimiter=delimiter), _TITLE_ROWS)
        return max(
            ((sum(map(known, row)), len(row)) for row in top if any(map(known, row))),
            default=(0, 0),
        )

    reader = None
    try:
        delimiter = max("\t,;|" if file.name.lower().endswith(".tsv") else ",;\t|", key=recognised)
        file.seek(0)
        reader = csv.reader(file, delimiter=delimiter, strict=True, skipinitialspace=True)
        yield from _table(reader, known, file.name)
    except csv.Error as error:
        where = f", line {reader.line_num}" if reader else ""
        raise InputError(
            f"{file.name}{where}: {error}. Look for a quote mark that is not closed or not doubled."
        ) from error


def _workbook(path: Path, known: Known) -> Iterator[Raw]:
    from openpyxl import load_workbook

    book = load_workbook(path, read_only=True, data_only=True)
    try:
        tables = []
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # many writers record a wrong size
            if any(known(str(cell)) for row in islice(sheet.values, _TITLE_ROWS) for cell in row):
                tables.append(sheet)
        if len(tables) > 1:
            raise InputError(
                f"{path} has cases on several sheets ({', '.join(s.title for s in tables)}). Keep"
                " one."
            )
        yield from _table((tables or book.worksheets)[0].values, known, str(path))
    finally:
        book.close()


def _table(lines: Iterable[Sequence[Any]], known: Known, name: str) -> Iterator[Raw]:
    texts = (
        (n, ["" if cell is None else str(cell) for cell in line]) for n, line in enumerate(lines, 1)
    )
    filled = ((n, cells) for n, cells in texts if any(cell.strip() for cell in cells))
    top = list(islice(filled, _TITLE_ROWS))
    if not top:
        return
    start = max(range(len(top)), key=lambda i: sum(map(known, top[i][1])))
    header = [cell.strip() for cell in top[start][1]]
    if not any(map(known, header)):
        raise InputError(
            f"{name} has no prompt or response column; its first row is {one_line(header, 100)}. "
            "Add a header row, or name the column with --column prompt=NAME."
        )
    named = [heading.casefold() for heading in header if heading]
    if twice := [heading for heading in named if named.count(heading) > 1]:
        raise InputError(f"{name} has two columns called {twice[0]!r}. Rename one.")
    for number, cells in chain(top[start + 1 :], filled):
        if any(cell.strip() for cell in cells[len(header) :]):
            yield (
                number,
                InputError(
                    "it has more cells than the header; put quotes round text that holds the"
                    " separator"
                ),
            )
        elif [cell.strip() for cell in cells] != header:
            pairs = enumerate(zip(header, cells, strict=False), 1)
            yield (
                number,
                {
                    heading or f"column_{n}": Cell(cell)
                    for n, (heading, cell) in pairs
                    if cell.strip()
                },
            )


class Cell(str):
    """Text from a table, which may spell a list or an object."""


_TEXT_FORMATS: dict[str, Callable[[TextIO, Known], Iterator[Raw]]] = {
    ".jsonl": _json,
    ".ndjson": _json,
    ".json": _json,
    ".csv": _delimited,
    ".tsv": _delimited,
    ".txt": _plain,
}
