"""The cells of an xlsx workbook, as a person sees them."""

import re
import warnings
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import iterparse

from openpyxl import load_workbook
from openpyxl.utils import coordinate_to_tuple, range_boundaries
from openpyxl.utils.datetime import from_excel
from xlfmt import format_value

from selfcheck.batch.tables import Known, Line, Raw, header_of, table, top_of, width
from selfcheck.core.errors import InputError
from selfcheck.core.plain import plain
from selfcheck.core.rows import Unreadable

_NOTES = re.compile(r"read.?me|notes?|instructions?|about|help|legend|(使用)?说明", re.IGNORECASE)
_CONTROL = re.compile(r"_x(00[01][0-9A-Fa-f])_")
_PLAIN = re.compile(r"[-(]?(?!0\d)[\d,.]*(E[-+]\d+)?\)?")
# The built-in dates and times of East Asian and Thai Excel, which openpyxl takes for numbers.
_LOCAL_DATES = {*range(27, 37), *range(50, 59), *range(71, 82)}
_NOT_CALCULATED = "it is a formula that was never calculated; open and save the workbook first"


def rows(path: Path, known: Known) -> Iterator[Raw]:
    with warnings.catch_warnings(action="ignore"):  # about styles, which do not matter here
        book = load_workbook(path, read_only=True, data_only=True)
    with closing(book):
        tables: list[Any] = []
        notes: list[Any] = []
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # many writers record a wrong size
            top = top_of(list(map(_shown, row)) for row in filter(None, sheet.iter_rows()))
            if (at := header_of(top, known)) is not None:
                is_aside = sheet.sheet_state != "visible" or _NOTES.fullmatch(sheet.title.strip())
                (notes if is_aside or _describes(top[at:], known) else tables).append(sheet)
        if len(sheets := tables or notes or book.worksheets[:1]) > 1:
            names = ", ".join(sheet.title for sheet in sheets)
            raise InputError(f"{path} has cases on several sheets ({names}). Keep one.")
        yield from table(_lines(sheets[0]), known, str(path))


def _describes(lines: list[Line], known: Known) -> bool:
    """Whether these lines explain the columns of another sheet, instead of heading their own."""
    header, *below = lines
    if sum(map(known, header)) > 1 or not below:
        return not below
    has_prose = any(len(cell.split()) > 3 for cell in header)
    return has_prose or any(known(cell) for line in below for cell in line)


def _lines(sheet: Any) -> Iterator[tuple[int, Line]]:
    merged, uncalculated = _unseen(sheet)
    above: dict[int, tuple[int, str]] = {}  # by column, the last row of a merged cell and its text
    for number, row in enumerate(sheet.iter_rows(), 1):
        if not row:  # one formatted cell at the foot of the sheet makes a million of these
            continue
        cells = {column: _shown(cell) for column, cell in enumerate(row, 1)}
        cells |= dict.fromkeys(uncalculated.get(number, ()), Unreadable(_NOT_CALCULATED))
        if width(list(cells.values())):  # a row that is only the lower part of another is none
            cells |= {column: text for column, (last, text) in above.items() if number <= last}
        above |= {column: (last, cells.get(column, "")) for column, last in merged.get(number, ())}
        yield number, [cells.get(column, "") for column in range(1, max(cells, default=0) + 1)]


def _unseen(sheet: Any) -> tuple[dict[int, list[tuple[int, int]]], dict[int, list[int]]]:
    """What openpyxl passes over when it streams a sheet.

    By row: the column and last row of each merged cell; and the columns of formulas with no value.
    """
    merged: dict[int, list[tuple[int, int]]] = {}
    uncalculated: dict[int, list[int]] = {}
    with sheet._get_source() as source:
        for _, element in iterparse(source):
            tag = element.tag.rpartition("}")[2]
            if tag == "mergeCell":
                column, first, _, last = range_boundaries(element.get("ref"))
                merged.setdefault(first, []).append((column, last))
            elif tag == "c" and element.find("{*}f") is not None and element.get("r"):
                if not element.findtext("{*}v") and element.get("t") not in ("str", "inlineStr"):
                    row, column = coordinate_to_tuple(element.get("r"))
                    uncalculated.setdefault(row, []).append(column)
            elif tag == "row":
                element.clear()
    return merged, uncalculated


def _shown(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if cell.data_type == "e":
        return Unreadable(value)
    if isinstance(value, str):
        return _CONTROL.sub(lambda escape: chr(int(escape[1], 16)), value)
    if isinstance(value, int | float) and not isinstance(value, bool):
        if cell.style_array.numFmtId not in _LOCAL_DATES:
            return _number(value, cell.number_format or "")
        try:
            value = from_excel(value, cell.parent.parent.epoch)
        except (OverflowError, ValueError):
            return Unreadable(f"{value} is no date")
    return str(plain(value))


def _number(value: float, code: str) -> str:
    """As its format shows it, unless that only rounds it, groups its digits or hides it."""
    bare = str(value) if isinstance(value, int) else f"{value:.15g}"
    try:
        shown, unsigned = (format_value(number, code).strip() for number in (value, abs(value)))
    except (ArithmeticError, ValueError):
        return bare
    is_word = any(map(str.isalpha, shown)) and f'"{shown}"' in code
    if _PLAIN.fullmatch(shown) or not (is_word or any(map(str.isdigit, shown))):
        return bare
    # Brackets or a colour are a minus sign to an accountant, and to no reader of the text.
    is_signless = value < 0 and re.sub(r"[()\s]", "", shown) == re.sub(r"[()\s]", "", unsigned)
    return f"-{unsigned}" if is_signless else shown
