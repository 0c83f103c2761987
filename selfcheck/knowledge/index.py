"""A knowledge base's index on disk: chunks, their words for BM25, and their vectors."""

import json
import sqlite3
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from selfcheck.core.case import Document
from selfcheck.core.database import Database
from selfcheck.evidence.passages import Passage
from selfcheck.knowledge import files
from selfcheck.models.embedding import Vectors
from selfcheck.text.language import detect
from selfcheck.text.words import terms
from selfcheck.values.records import Field

_SCHEMA = """
CREATE TABLE files (name TEXT PRIMARY KEY, stamp TEXT NOT NULL);
CREATE TABLE chunks (
    id INTEGER PRIMARY KEY AUTOINCREMENT, file TEXT NOT NULL, document_id TEXT NOT NULL, title TEXT,
    trusted INTEGER, language TEXT NOT NULL, passages TEXT NOT NULL
);
CREATE INDEX chunks_by_file ON chunks (file);
CREATE INDEX chunks_by_language ON chunks (language);
CREATE VIRTUAL TABLE words USING fts5 (terms, tokenize = "ascii tokenchars '.'");
CREATE VIRTUAL TABLE word_counts USING fts5vocab (words, 'row');
CREATE TABLE vectors (chunk INTEGER NOT NULL, model TEXT NOT NULL, vector BLOB NOT NULL);
CREATE UNIQUE INDEX vectors_by_chunk ON vectors (chunk, model)
"""
# Files are indexed again when the way in which they are read has changed.
_READING = 2
_QUERY_TERMS = 32
# Ranking reads every chunk that holds a query word, and the commonest words decide nothing.
_POSTINGS_READ = 20_000


class Index:
    def __init__(self, path: Path) -> None:
        self.database = Database(path, "index", _SCHEMA)

    def update(self, found: dict[str, Path]) -> int:
        """Index the files that are new or changed, forget those that are gone, and count both."""
        with self.database.transaction() as db:
            known = dict(db.execute("SELECT name, stamp FROM files"))
        stamps = {name: _stamp(path) for name, path in found.items()}
        stale = [name for name in known | stamps if known.get(name) != stamps.get(name)]
        for name in stale:
            with self.database.transaction() as db:
                for table, column in (("words", "rowid"), ("vectors", "chunk")):
                    db.execute(
                        f"DELETE FROM {table} WHERE {column} IN (SELECT id FROM chunks WHERE file"
                        " = ?)",
                        (name,),
                    )
                db.execute("DELETE FROM chunks WHERE file = ?", (name,))
                db.execute("DELETE FROM files WHERE name = ?", (name,))
                if name in found:
                    for document in files.read(name, found[name]):
                        _add(db, name, document)
                    db.execute("INSERT INTO files VALUES (?, ?)", (name, stamps[name]))
        return len(stale)

    def languages(self) -> set[str]:
        with self.database.transaction() as db:
            return {row[0] for row in db.execute("SELECT DISTINCT language FROM chunks")}

    def unembedded(self, model: str, after: int, limit: int) -> dict[int, str]:
        with self.database.transaction() as db:
            rows = db.execute(
                "SELECT id, title, passages FROM chunks WHERE id > ? AND NOT EXISTS"
                " (SELECT 1 FROM vectors WHERE chunk = id AND model = ?) ORDER BY id LIMIT ?",
                (after, model, limit),
            )
            return {
                n: _searched(title, [p[3] for p in json.loads(stored)]) for n, title, stored in rows
            }

    def add_vectors(self, model: str, ids: Sequence[int], vectors: Vectors) -> None:
        rows = ((n, model, v.astype("<f2").tobytes()) for n, v in zip(ids, vectors, strict=True))
        with self.database.transaction() as db:
            db.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", rows)

    def vectors(self, model: str) -> tuple[NDArray[np.int64], Vectors]:
        with self.database.transaction() as db:
            rows = db.execute(
                "SELECT chunk, vector FROM vectors WHERE model = ?", (model,)
            ).fetchall()
        matrix = np.frombuffer(b"".join(row[1] for row in rows), "<f2").reshape(len(rows), -1)
        return np.array([row[0] for row in rows]), matrix.astype(np.float32)

    def bm25(self, query: str, limit: int) -> list[int]:
        with self.database.transaction() as db:
            count = "SELECT doc, term FROM word_counts WHERE term = ?"
            counted = sorted(
                row for term in set(terms(query)) for row in db.execute(count, (term,))
            )
            totals = np.cumsum([n for n, _ in counted])
            kept = counted[: min(_QUERY_TERMS, max(1, int((totals <= _POSTINGS_READ).sum())))]
            if not kept:
                return []
            match = " OR ".join(f'"{term}"' for _, term in kept)
            rank = "SELECT rowid FROM words WHERE words MATCH ? ORDER BY rank LIMIT ?"
            return [row[0] for row in db.execute(rank, (match, limit))]

    def fetch(self, ids: Sequence[int]) -> tuple[list[Passage], dict[int, Document]]:
        """The chunks as numbered documents. Offsets are those of the whole document."""
        query = "SELECT document_id, title, trusted, passages FROM chunks WHERE id = ?"
        with self.database.transaction() as db:
            rows = [row for n in ids for row in db.execute(query, (n,))]
        found, documents = [], {}
        for index, (name, title, trusted, stored) in enumerate(rows):
            own = [
                Passage("knowledge", index, name, text, start, end, reading, *_record(record))
                for text, start, end, reading, record in json.loads(stored)
            ]
            found += own
            documents[index] = Document(" ".join(p.text for p in own), name, trusted, title=title)
        return found, documents


def _record(stored: Any) -> tuple[str, tuple[Field, ...], str, str]:
    """A passage's record and subject. The first release stored one field, as a list."""
    if not isinstance(stored, dict):
        return (
            "",
            (Field(*stored[1:3]),) if stored and isinstance(stored[2], bool | None) else (),
            "",
            "",
        )
    fields = tuple(Field(label, () if value == [] else value) for label, value in stored["fields"])
    return stored["owner"], fields, stored["table"], stored.get("about", "")


def _stamp(path: Path) -> str:
    try:
        status = path.stat()
    except OSError as error:
        raise files.unusable(
            f"Cannot read {path} ({error.strerror}). Mend it, or move it away."
        ) from error
    return f"{_READING}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def _searched(title: str | None, readings: list[str]) -> str:
    return " ".join(filter(None, [title, *readings]))


def _add(db: sqlite3.Connection, name: str, document: Document) -> None:
    title = str((document.model_extra or {}).get("title") or "") or None
    for chunk in files.chunks(document):
        text = _searched(title, [passage.reading for passage in chunk])
        stored = [
            (
                p.text,
                p.start,
                p.end,
                p.reading,
                {"owner": p.owner, "fields": p.fields, "table": p.table, "about": p.about},
            )
            for p in chunk
        ]
        row = (
            name,
            document.id,
            title,
            document.trusted,
            detect(text).code,
            json.dumps(stored, ensure_ascii=False),
        )
        added = db.execute("INSERT INTO chunks VALUES (NULL, ?, ?, ?, ?, ?, ?)", row)
        db.execute(
            "INSERT INTO words (rowid, terms) VALUES (?, ?)",
            (added.lastrowid, " ".join(terms(text))),
        )
