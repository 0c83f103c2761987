"""The store: every check's figures, and the text of those that were stopped."""

import time
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from selfcheck.core.case import documents, messages
from selfcheck.core.database import Database, StrPath
from selfcheck.core.errors import InputError, SelfCheckError
from selfcheck.core.events import logger
from selfcheck.core.result import Reason, Result, case_fields
from selfcheck.guard.prompts import Prompts
from selfcheck.policy import Policy

_SCHEMA = """
CREATE TABLE checks (
    id INTEGER PRIMARY KEY, call_id TEXT NOT NULL, at REAL NOT NULL,
    method TEXT, model TEXT, prompt_template TEXT, category TEXT, risk TEXT NOT NULL,
    status TEXT NOT NULL, decision TEXT NOT NULL, support REAL, hallucination_score REAL,
    n_claims INTEGER NOT NULL, n_flagged INTEGER NOT NULL, cost REAL
);
CREATE INDEX checks_by_time ON checks (at);
CREATE TABLE texts (
    call_id TEXT PRIMARY KEY, at REAL NOT NULL, result TEXT NOT NULL, flagged INTEGER NOT NULL,
    rewrite TEXT, waiting INTEGER NOT NULL, is_hallucinated INTEGER, note TEXT, reviewed_at REAL
);
CREATE INDEX texts_waiting ON texts (at) WHERE waiting
"""
_PAGE = 200
_FAILED = "store_failed"


class Store:
    """A SQLite file that several processes may share. Its methods block: use a thread."""

    def __init__(self, path: StrPath, *, keep_text: bool = True) -> None:
        self._database = Database(path, "store", _SCHEMA)
        self._keep_text = keep_text

    def _tried(self) -> "Store":
        """For a command, which stops at a bad file. A library's checks go on, and say so."""
        self._database.try_out()
        return self

    def add(self, *attempts: Result) -> None:
        """Record one check, or the attempts of one `guard` call in order."""
        now, last = time.time(), attempts[-1]
        mended = (
            last.response
            if last.status == "checked" and last.decision == "pass" and not last.flagged
            else None
        )
        with self._database.transaction() as db:
            for result in attempts:
                call_id, tags = result.provenance.call_id, result.tags
                db.execute(
                    "INSERT INTO checks VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                    (
                        call_id, now, result.method, result.provenance.model,
                        tags.get("prompt_template"), tags.get("category"), result.risk,
                        result.status, result.decision, result.support, result.hallucination_score,
                        sum(claim.verdict != "skipped" for claim in result.claims),
                        len(result.flagged), result.usage.cost,
                    ),
                )  # fmt: skip
                waiting = result is last and result.decision == "review"
                stopped = bool(result.flagged) or (result.status, result.decision) == (
                    "checked",
                    "block",
                )
                if self._keep_text and (stopped or waiting):
                    rewrite = mended if result is not last else None
                    db.execute(
                        "INSERT OR IGNORE INTO texts VALUES (?, ?, ?, ?, ?, ?, NULL, NULL, NULL)",
                        (call_id, now, result.model_dump_json(), stopped, rewrite, waiting),
                    )

    def waiting(self) -> Iterator[Result]:
        """What waits for a person, oldest first. `provenance.call_id` names each."""
        return (result for result, _ in self._texts("waiting"))

    def get(self, call_id: str) -> Result:
        """The start of an id will do, as long as it is that of one check."""
        found = self._texts("call_id >= ? AND call_id < ?", call_id, call_id + "~")
        first, second = next(found, None), next(found, None)
        if first is None or second is not None or not call_id:
            many = "More than one check" if second else "No check whose text was kept"
            raise InputError(
                f"{many} has an id that starts with {call_id!r}. `review list` shows the ids."
            )
        return first[0]

    def approve(self, call_id: str, note: str = "") -> None:
        """A person found the response sound."""
        self._label(call_id, False, note)

    def reject(self, call_id: str, note: str = "") -> None:
        """A person found something made up in it."""
        self._label(call_id, True, note)

    def labelled(self) -> Iterator[Result]:
        """Reviewed results, with `is_hallucinated` set and the note in the tag `review_note`."""
        return (result for result, _ in self._texts("reviewed_at IS NOT NULL"))

    def archive(self) -> Iterator[dict[str, Any]]:
        """Every stopped response as a row of a batch input."""
        for result, _ in self._texts("flagged OR is_hallucinated"):
            row = result.model_dump(
                mode="json", include=set(case_fields(result)), exclude_none=True
            )
            claims = " | ".join(claim.text for claim in result.flagged)
            yield row | {
                "id": result.provenance.call_id,
                "tags": result.tags | {"flagged_claims": claims},
            }

    def preference_pairs(self) -> Iterator[dict[str, Any]]:
        """A flagged attempt and its passing rewrite, in TRL's conversational DPO format."""
        for result, rewrite in self._texts("rewrite IS NOT NULL AND is_hallucinated IS NOT 0"):
            # Without the documents, the pair would teach the model to state what it was not given.
            prompt = Prompts(result, Policy()).opening() if documents(result) else messages(result)
            yield {
                "prompt": prompt,
                "chosen": [{"role": "assistant", "content": rewrite}],
                "rejected": [{"role": "assistant", "content": result.response}],
            }

    def prune(self, older_than: timedelta) -> int:
        """Delete old checks, and count them. Text that waits for a person or has a label stays."""
        before = time.time() - older_than.total_seconds()
        with self._database.transaction() as db:
            db.execute(
                "DELETE FROM texts WHERE at < ? AND NOT waiting AND reviewed_at IS NULL", (before,)
            )
            count = db.execute("DELETE FROM checks WHERE at < ?", (before,)).rowcount
        self._database.erase_log()
        return count

    def close(self) -> None:
        self._database.close()

    def _label(self, call_id: str, is_hallucinated: bool, note: str) -> None:
        row = is_hallucinated, note, time.time(), self.get(call_id).provenance.call_id
        with self._database.transaction() as db:
            db.execute(
                "UPDATE texts SET waiting = 0, is_hallucinated = ?, note = ?, reviewed_at = ? WHERE"
                " call_id = ?",
                row,
            )

    def _texts(self, condition: str, *values: str) -> Iterator[tuple[Result, str | None]]:
        """Page by page, so that no reader holds the file for long."""
        query = (
            "SELECT rowid, result, rewrite, is_hallucinated, note FROM texts"
            f" WHERE ({condition}) AND rowid > ? ORDER BY rowid LIMIT {_PAGE}"
        )
        last = 0
        while True:
            with self._database.transaction() as db:
                rows = db.execute(query, (*values, last)).fetchall()
            if not rows:
                return
            last = rows[-1][0]
            for _, stored, rewrite, label, note in rows:
                result = Result.model_validate_json(stored)
                if label is not None:
                    tags = result.tags | ({"review_note": note} if note else {})
                    result = result.model_copy(
                        update={"is_hallucinated": bool(label), "tags": tags}
                    )
                yield result, rewrite


def unrecorded(result: Result, error: SelfCheckError) -> Result:
    """The result, saying that the store did not take it."""
    logger().error(_FAILED, call_id=result.provenance.call_id, cause=str(error))
    lost = "is not in the review queue" if result.decision == "review" else "was not recorded"
    reason = Reason(code=_FAILED, message=f"This check {lost}. {error}")
    return result.model_copy(update={"reasons": [*result.reasons, reason]})


def store_failure(result: Result) -> Reason | None:
    return next((reason for reason in result.reasons if reason.code == _FAILED), None)


def database_of(store: Store) -> Database:
    return store._database
