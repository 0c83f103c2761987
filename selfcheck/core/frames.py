"""The rows of a data frame: pandas', Polars' or Arrow's."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from selfcheck.core.errors import InputError
from selfcheck.core.plain import plain
from selfcheck.core.result import is_run_line
from selfcheck.core.rows import FIELDS, Faulty, fields_of, header, key_of, record


def is_frame(value: Any) -> bool:
    return hasattr(value, "columns") and hasattr(value, "shape")


def rows_of(frame: Any) -> Iterator[dict[str, Any]]:
    headings, values = _table(frame)
    names = header(headings, "The data frame")
    return (record(names, map(_unfilled, row)) for row in values)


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
    import pyarrow

    def coarse(kind: Any) -> Any:
        """Python's times stop at microseconds."""
        if "[ns" not in str(kind):
            return kind
        if pyarrow.types.is_struct(kind):
            return pyarrow.struct(field.with_type(coarse(field.type)) for field in kind)
        if pyarrow.types.is_map(kind):
            return pyarrow.map_(kind.key_type, coarse(kind.item_type))
        if hasattr(kind, "value_type") and kind.num_fields:
            return pyarrow.large_list(coarse(kind.value_type))
        if pyarrow.types.is_timestamp(kind):
            return pyarrow.timestamp("us", kind.tz)
        others = {"time64[ns]": pyarrow.time64("us"), "duration[ns]": pyarrow.duration("us")}
        return others.get(str(kind), kind)

    columns = (column.cast(coarse(column.type), safe=False) for column in table.columns)
    return zip(*(column.to_pylist(maps_as_pydicts="lossy") for column in columns), strict=True)


def _unfilled(cell: Any) -> Any:
    """A typed column gives each document the keys of all the others, as nulls."""

    def own(item: Any) -> Any:
        if not isinstance(item, dict) or "content" not in item or "role" in item:
            return item
        return {key: value for key, value in item.items() if value is not None}

    cell = cell.tolist() if hasattr(cell, "tolist") else cell
    return list(map(own, cell)) if isinstance(cell, list) else own(cell)
