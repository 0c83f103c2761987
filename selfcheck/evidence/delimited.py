"""Tables that a document holds as CSV, TSV or the like."""

import csv
import re
from collections.abc import Iterator, Sequence

from selfcheck.text import markdown
from selfcheck.text.markdown import Block

# A header's cells are short labels, and a comma between them has no space after it.
_LABEL = r"[^\s,;|][^\t\r\n,;|]{0,40}(?<![.。:!?])"
_HEADER = re.compile(
    rf'^(?:```\w*\r?\n)?(?="?[^\W\d])({_LABEL}([\t,;]| \| ){_LABEL}(?:\2{_LABEL})*)\r?$',
    re.MULTILINE,
)
_NEXT_LINE = re.compile(r"\r?\n([^\r\n]{1,10000})(?![^\r\n])")
_FENCE = re.compile(r"\s*```")
_LEAST_ROWS = 2


def blocks(text: str, skipped: int = 0) -> Iterator[Block]:
    """The text's Markdown blocks, and a header and rows for each such table."""
    at = skipped
    while header := _HEADER.search(text, at):
        delimiter, at = header[2].strip(" "), header.end(1)
        columns, rows = _cells(header[1], delimiter), []
        while line := _NEXT_LINE.match(text, at):
            cells = _cells(line[1], delimiter)
            if len(cells) != len(columns) or not any(map(str.isalnum, line[1])):
                break
            rows.append(Block(*line.span(1), "row", columns, cells))
            at = line.end()
        if len(rows) >= _LEAST_ROWS and _is_table(header[1], rows):
            yield from markdown.blocks(text, skipped, header.start())
            yield Block(*header.span(1), "header")
            yield from rows
            fence = _FENCE.match(text, at) if header[0].startswith("```") else None
            skipped = at = fence.end() if fence else at
    yield from markdown.blocks(text, skipped)


def _is_table(header: str, rows: Sequence[Block]) -> bool:
    """Lines of prose may each hold one comma too, between words or inside a number."""
    is_pair = header.count(",") == 1 and not any(row.cells[-1][:1].isdigit() for row in rows)
    return not is_pair and not re.search(r"\d,\d{3}\b", header)


def _cells(line: str, delimiter: str) -> tuple[str, ...]:
    return tuple(cell.strip() for cell in next(csv.reader([line], delimiter=delimiter)))
