"""Which rows a run has, and which of them are done. It lives on disk, so memory stays flat."""

import sqlite3
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from selfcheck.batch import fingerprints, runfile
from selfcheck.batch.source import Row
from selfcheck.core.case import Case
from selfcheck.core.digest import digest
from selfcheck.core.errors import InputError
from selfcheck.core.result import Result
from selfcheck.core.versions import versions
from selfcheck.pipeline.methods import methods_for
from selfcheck.pipeline.setup import Setup

_SCHEMA = """
CREATE TABLE rows (
    position INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, number INTEGER NOT NULL, body TEXT,
    is_result INTEGER, fault TEXT, fingerprint TEXT, done INTEGER DEFAULT 0,
    at INTEGER, length INTEGER
);
CREATE TABLE repeats (stem TEXT PRIMARY KEY, times INTEGER NOT NULL)
"""


class Manifest:
    def __init__(self, rows: Iterable[Row], setup: Setup) -> None:
        """Reads the whole input, so that a fault of the file shows before anything is paid for."""
        self._db = sqlite3.connect("", check_same_thread=False)
        self._db.executescript(_SCHEMA)
        self._settings = fingerprints.of_settings(setup)
        self._first_settings = fingerprints.of_first_release(setup)
        for row in rows:
            self._enrol(row, setup)
        self.total: int = self._one("SELECT count(*) FROM rows")
        if not self.total:
            raise InputError("The input has no rows.")
        if not self._one("SELECT count(*) FROM rows WHERE fault IS NULL"):
            raise InputError(f"No row can be checked. {self._one('SELECT fault FROM rows')}")

    def _one(self, query: str, *values: object) -> Any:
        row = self._db.execute(query, values).fetchone()
        return row[0] if row else None

    def _enrol(self, row: Row, setup: Setup) -> None:
        case, name, body, fingerprint = row.case, row.id, None, None
        fault = str(case) if isinstance(case, InputError) else None
        if isinstance(case, Case):
            _refuse_another_model(case, setup)
            own = fingerprints.fields_given(case)
            body, fingerprint = case.model_dump_json(exclude_unset=True), fingerprints.of_row(own)
            name = name or self._stable_id(own)
            try:
                methods_for(case, setup)
            except InputError as error:
                fault = str(error)
        if name and (first := self._one("SELECT number FROM rows WHERE id = ?", name)):
            name, fault = None, f"its id is that of row {first}; ids must differ"
        name = name or self._numbered(f"#row-{row.number}")
        fault = fault and f"Row {row.number}: {fault}"
        self._db.execute(
            "INSERT INTO rows VALUES (NULL, ?, ?, ?, ?, ?, ?, 0, NULL, NULL)",
            (name, row.number, body, isinstance(case, Result), fault, fingerprint),
        )

    def _stable_id(self, fields: dict[str, object]) -> str:
        """From what is asked, so that two models' answers to it can be paired."""
        asked = fields.get("prompt") or fields.get("response")
        if isinstance(asked, list):  # and likewise the answers under two system prompts
            turns = [turn.get("content") for turn in asked if turn["role"] != "system"]
            asked = turns[0] if len(turns) == 1 else turns
        return self._numbered(digest(asked, length=12))

    def _numbered(self, stem: str) -> str:
        times = 1 + (self._one("SELECT times FROM repeats WHERE stem = ?", stem) or 0)
        self._db.execute("INSERT OR REPLACE INTO repeats VALUES (?, ?)", (stem, times))
        return stem if times == 1 else f"{stem}-{times}"

    def resume(self, path: Path, *, redo_changed: bool) -> None:
        """Take over the finished rows of an earlier run of the same job."""
        with path.open("rb") as file:
            for offset, line, result in runfile.scan(file):
                made_with = result.provenance.fingerprints
                now = self._settings if fingerprints.RECIPE in made_with else self._first_settings
                if result.status == "failed":
                    self.record(result, offset, len(line))
                elif changed := fingerprints.changed(made_with, now):
                    raise InputError(
                        f"{path} was made with other settings ({', '.join(changed)}). Use the same "
                        "ones, or write to another file."
                    )
                elif self._is_unchanged(result):
                    self.record(result, offset, len(line))
                elif not redo_changed:
                    raise InputError(
                        f"The row {result.id!r} of {path} has changed in the input or by --risk,"
                        " --method or --system, or is gone. Write to another file, or pass"
                        " --redo-changed to replace such rows."
                    )

    def _is_unchanged(self, result: Result) -> bool:
        made_with = result.provenance.fingerprints
        row = made_with.get("row")
        if row == self._one("SELECT fingerprint FROM rows WHERE id = ?", result.id):
            return True
        is_ours = result.provenance.versions.get("selfcheck") == versions()["selfcheck"]
        if (is_ours and fingerprints.RECIPE in made_with) or not (case := self.case(result.id)):
            return False
        # Another release may spell dates and numbers otherwise. In a tag, that harmed no check.
        case = case.model_copy(update={"tags": result.tags})
        return row == fingerprints.of_row(fingerprints.fields_given(case))

    def case(self, name: str | None) -> Case | None:
        """As the input has it."""
        query = "SELECT body, is_result FROM rows WHERE id = ? AND body IS NOT NULL"
        row = self._db.execute(query, (name,)).fetchone()
        return row and (Result if row[1] else Case).model_validate_json(row[0])

    def stamp(self, result: Result) -> Result:
        row = self._one("SELECT fingerprint FROM rows WHERE id = ?", result.id)
        marks = self._settings | ({"row": row} if row else {})
        provenance = result.provenance.model_copy(update={"fingerprints": marks})
        return result.model_copy(update={"provenance": provenance})

    def record(self, result: Result, offset: int, length: int) -> None:
        self._db.execute(
            "UPDATE rows SET done = ?, at = ?, length = ? WHERE id = ? AND NOT done",
            (result.status != "failed", offset, length, result.id),
        )

    def pending(self, limit: int | None) -> Iterator[tuple[str, Case | str]]:
        """The rows still to do among the first `limit`: each id with its Case or its fault."""
        query = (
            "SELECT position, id, body, is_result, fault FROM rows"
            " WHERE NOT done AND position > ? AND position <= ? ORDER BY position LIMIT 1"
        )
        position = 0
        while row := self._db.execute(query, (position, limit or self.total)).fetchone():
            position, name, body, is_result, fault = row
            kind = Result if is_result else Case
            yield name, fault or kind.model_validate_json(body).model_copy(update={"id": name})

    def done(self, limit: int | None) -> int:
        return int(
            self._one("SELECT count(*) FROM rows WHERE done AND position <= ?", limit or self.total)
        )

    def tidy(self, path: Path) -> None:
        """Leave one line for each row that has one, in the order of the input."""
        written = "FROM rows WHERE at IS NOT NULL ORDER BY position"
        runfile.keep_only(path, self._db.execute(f"SELECT at, length {written}"))
        with path.open("rb") as file:
            at = 0
            for (position,), line in zip(
                self._db.execute(f"SELECT position {written}"), file, strict=True
            ):
                self._db.execute(
                    "UPDATE rows SET at = ?, length = ? WHERE position = ?",
                    (at, len(line), position),
                )
                at += len(line)

    def close(self) -> None:
        self._db.close()


def _refuse_another_model(case: Case, setup: Setup) -> None:
    wrote = case.provenance.model if isinstance(case, Result) else None
    if wrote and setup.model and setup.model.name != wrote:
        raise InputError(
            f"This run was written by {wrote}, not {setup.model.name}. Leave the model out to "
            "rescore it, or start from the prompts."
        )
