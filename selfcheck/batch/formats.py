"""The rows of a file, as they are written."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TextIO
from zipfile import BadZipFile

from selfcheck.batch import delimited
from selfcheck.batch.tables import Known, Raw
from selfcheck.core.errors import InputError, one_line
from selfcheck.core.frames import rows_of


def rows(path: Path, known: Known, encoding: str = "utf-8-sig") -> Iterator[Raw]:
    suffix = path.suffix.lower()
    try:
        if suffix in (".xlsx", ".xlsm"):
            from selfcheck.batch import workbook  # openpyxl is slow to import

            yield from workbook.rows(path, known)
            return
        if suffix == ".parquet":
            yield from enumerate(_parquet(path), 1)
            return
        if suffix not in _TEXT_FORMATS:
            raise InputError(
                f"Cannot tell the format of {path}. Name it {', '.join(_TEXT_FORMATS)}, .xlsx or"
                " .parquet."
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
        return delimited.rows(file, known)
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


def _parquet(path: Path) -> Iterator[dict[str, Any]]:
    try:
        from pyarrow import ArrowException, parquet
    except ImportError:
        raise InputError(f"Reading {path} needs pyarrow. Install selfcheck[parquet].") from None
    try:
        with parquet.ParquetFile(path) as file:
            # pandas stores an index that has no name as such a column.
            names = [n for n in file.schema_arrow.names if not n.startswith("__index_level_")]
            for batch in file.iter_batches(batch_size=256, columns=names):
                yield from rows_of(batch)
    except ArrowException as error:
        raise InputError(f"Cannot read {path}: {one_line(error)}") from error


_TEXT_FORMATS: dict[str, Callable[[TextIO, Known], Iterator[Raw]]] = {
    ".jsonl": _json,
    ".ndjson": _json,
    ".json": _json,
    ".csv": delimited.rows,
    ".tsv": delimited.rows,
    ".txt": _plain,
}
