"""The rows of a data frame: pandas', Polars' or Arrow's, none of which is imported."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from selfcheck.core.errors import InputError
from selfcheck.core.plain import plain
from selfcheck.core.result import is_run_line
from selfcheck.core.rows import FIELDS, Cell, Faulty, fields_of, key_of


def is_frame(value: Any) -> bool:
    return hasattr(value, "columns") and hasattr(value, "shape")


def rows_of(frame: Any) -> Iterator[dict[str, Any]]:
    headings, values = _table(frame)
    if twice := [heading for heading in headings if headings.count(heading) > 1]:
        raise InputError(f"The data frame has two columns called {twice[0]!r}. Rename one.")
    return (
        {heading: _cell(value) for heading, value in zip(headings, row, strict=True)}
        for row in values
    )


def cases_of(frame: Any) -> Iterator[Mapping[str, Any]]:
    """For each row, the fields of its case, or what is wrong with it."""
    headings, _ = _table(frame)
    if not {FIELDS.get(key_of(h)) for h in headings} & {"prompt", "response", "sentences"}:
        raise InputError(
            f"The data frame has no prompt or response among {', '.join(map(repr, headings))}. "
            "Rename the column."
        )
    return map(_fields, rows_of(frame))


def _fields(row: dict[str, Any]) -> Mapping[str, Any]:
    try:
        row = plain(row)
        return row if is_run_line(row) else fields_of(row)
    except InputError as error:
        return Faulty(row.get("id"), error)


def _table(frame: Any) -> tuple[list[str], Iterable[Iterable[Any]]]:
    if hasattr(frame, "itertuples"):
        if named := [name for name in frame.index.names if name and name not in frame.columns]:
            frame = frame.reset_index(named)
        return list(map(str, frame.columns)), frame.itertuples(index=False, name=None)
    if hasattr(frame, "iter_rows"):
        return frame.columns, frame.iter_rows()
    if hasattr(frame, "to_pylist"):
        return frame.column_names, _arrow_rows(frame)
    raise InputError(f"Cannot read a {type(frame).__name__}. Give a pandas or Polars DataFrame.")


def _arrow_rows(table: Any) -> Iterator[Iterable[Any]]:
    for row in table.to_pylist(maps_as_pydicts="lossy"):
        yield row.values()


def _cell(value: Any) -> Any:
    """A frame that was read from CSV spells its lists, as the file does."""
    return Cell(value) if isinstance(value, str) and value.strip() else value
