"""A batch's input as numbered rows, each a Case or what is wrong with it."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from selfcheck.batch import formats, layouts
from selfcheck.batch.columns import Columns
from selfcheck.core.case import Case
from selfcheck.core.database import StrPath
from selfcheck.core.errors import InputError

Input = StrPath | Iterable[Case | Mapping[str, Any] | str]


@dataclass(frozen=True)
class Row:
    number: int
    case: Case | InputError
    id: str | None = None
    """The row's own id, which even a faulty row may have."""


def read_rows(source: Input, columns: Columns, encoding: str = "utf-8-sig") -> Iterator[Row]:
    if isinstance(source, str | os.PathLike):
        raw = formats.rows(Path(source), columns.known, encoding)
    else:
        raw = enumerate(source, 1)
    for number, value in raw:
        for item in layouts.expand(dict(value) if isinstance(value, Mapping) else value):
            try:
                case = item if isinstance(item, Case | InputError) else columns.case(item)
            except InputError as error:
                case = error
            named = item.get("id") if isinstance(item, dict) else None
            own = (
                case.id
                if isinstance(case, Case)
                else str(named)
                if isinstance(named, str | int)
                else None
            )
            yield Row(number, case, own if own is None or own.isprintable() else repr(own))
    if columns.unseen:
        raise InputError(f"No row has a column called {min(columns.unseen)!r}. Check --column.")
