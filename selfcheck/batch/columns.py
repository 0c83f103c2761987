"""Which columns a batch reads, and what it fills in for a row that lacks them."""

from collections.abc import Mapping
from typing import Any

from selfcheck.core.case import Case
from selfcheck.core.errors import InputError
from selfcheck.core.result import as_case, is_run_line
from selfcheck.core.rows import FIELDS, Faulty, fields_of, key_of


class Columns:
    """`chosen` maps a field of Case to its column. `defaults` fill what a row lacks."""

    def __init__(self, chosen: Mapping[str, str], defaults: Mapping[str, Any]) -> None:
        if unknown := [field for field in chosen if field not in Case.model_fields]:
            fields = ", ".join(Case.model_fields)
            raise InputError(
                f"{unknown[0]!r} is not a field. Write FIELD=COLUMN, with one of {fields}."
            )
        self._defaults = dict(defaults)
        self._system = self._defaults.pop("system", None)
        Case(**self._defaults)
        self.unseen = {key_of(column) for column in chosen.values()}
        self._fields = {key: field for key, field in FIELDS.items() if field not in chosen}
        self._fields |= {key_of(column): field for field, column in chosen.items()}

    def known(self, heading: str) -> bool:
        return self._fields.get(key_of(heading)) in (
            "prompt",
            "response",
            "context",
            "samples",
            "id",
        )

    def case(self, row: Any, joined: Mapping[str, Any] | None = None) -> Case:
        """`joined` holds the fields that another file gives this row."""
        if isinstance(row, Case | Faulty):
            return as_case(row)
        row = {"prompt": row} if isinstance(row, str) else row
        if not isinstance(row, dict):
            raise InputError("a row must be a JSON object or a prompt")
        row = {str(heading): value for heading, value in row.items()}
        if is_run_line(row):
            return as_case(row | self._defaults)
        self.unseen -= set(map(key_of, row))
        fields = fields_of(row, self._fields)
        if joined:
            fields = {**joined, **fields, "tags": joined.get("tags", {}) | fields["tags"]}
        if self._system and isinstance(prompt := fields.get("prompt"), str | list):
            turns = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
            fields["prompt"] = [{"role": "system", "content": self._system}, *turns]
        return Case(**(self._defaults | fields))
