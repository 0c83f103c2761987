"""A batch's input as numbered rows, each a Case or what is wrong with it."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from selfcheck.batch import formats, layouts
from selfcheck.batch.columns import Columns
from selfcheck.batch.tables import Raw
from selfcheck.core.case import Case
from selfcheck.core.database import StrPath
from selfcheck.core.errors import InputError
from selfcheck.core.frames import is_frame, rows_of
from selfcheck.core.plain import plain

Input = StrPath | Iterable[Case | Mapping[str, Any] | str]


@dataclass(frozen=True)
class Row:
    number: int
    case: Case | InputError
    id: str | None = None
    """The row's own id, which even a faulty row may have."""


def read_rows(
    source: Input, columns: Columns, encoding: str = "utf-8-sig", join: Input | None = None
) -> Iterator[Row]:
    joined = {} if join is None else _by_id(join, encoding)
    for number, item in _items(source, columns, encoding):
        named = item.get("id") if isinstance(item, dict) else None
        own = str(named).strip() if isinstance(named, str | int) else None
        try:
            case = item if isinstance(item, InputError) else columns.case(item)
            if join is not None and isinstance(case, Case):
                if case.id not in joined:
                    raise InputError(f"no row of the joined input has its id, {case.id!r}")
                case = columns.case(item, joined[case.id])
        except InputError as error:
            case = error
        own = case.id if isinstance(case, Case) else own
        yield Row(number, case, own if own is None or own.isprintable() else repr(own))
    if columns.unseen:
        raise InputError(f"No row has a column called {min(columns.unseen)!r}. Check --column.")


def _items(source: Input, columns: Columns, encoding: str) -> Iterator[Raw]:
    if isinstance(source, str | os.PathLike):
        raw = formats.rows(Path(source), columns.known, encoding)
    else:
        raw = enumerate(rows_of(source) if is_frame(source) else source, 1)
    for number, value in raw:
        for offset, row in enumerate(layouts.unpack(value)):
            try:
                items = layouts.expand(plain(row) if isinstance(row, Mapping) else row)
            except InputError as error:
                items = [error]
            yield from ((number + offset, item) for item in items)


def _by_id(source: Input, encoding: str) -> dict[str | None, dict[str, Any]]:
    found: dict[str | None, dict[str, Any]] = {}
    for row in read_rows(source, Columns({}, {}), encoding):
        if not isinstance(case := row.case, Case) or case.id is None or case.id in found:
            fault = "it needs an id of its own" if isinstance(case, Case) else case
            raise InputError(f"Row {row.number} of the joined input: {fault}.")
        given = case.model_fields_set & Case.model_fields.keys()
        found[case.id] = {name: getattr(case, name) for name in given}
    return found
