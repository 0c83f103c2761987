"""The documents in a knowledge base's files, cut into the chunks that are indexed."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from selfcheck.core.case import Document
from selfcheck.core.errors import InputError, one_line
from selfcheck.evidence.passages import Passage, passages
from selfcheck.text.language import detect

SUFFIXES = (".txt", ".md", ".markdown", ".jsonl")
_TEXT_KEYS = ("content", "text", "contents", "page_content")
_CHUNK = 500


def unusable(message: str) -> InputError:
    return InputError(message, code="knowledge_base")


def listing(root: Path) -> tuple[dict[str, Path], list[str]]:
    """The files that hold documents, by relative path, and the names of the others."""
    if root.is_file():
        found = {root.name: root}
    else:
        paths = {path.relative_to(root).as_posix(): path for path in sorted(root.rglob("*"))}
        found = {
            name: path
            for name, path in paths.items()
            if "/." not in f"/{name}" and not path.is_dir()
        }
    usable = {name: path for name, path in found.items() if path.suffix.lower() in SUFFIXES}
    return usable, [name for name in found if name not in usable]


def read(name: str, path: Path) -> Iterator[Document]:
    try:
        text = path.read_bytes().decode("utf-8-sig")
        if "\0" in text:
            raise ValueError("it holds NUL bytes")
    except (OSError, ValueError) as error:
        raise unusable(
            f"Cannot read {path} ({one_line(error)}). Save it as UTF-8 text, or move it away."
        ) from error
    if path.suffix.lower() != ".jsonl":
        heading = re.match(r"\s*# (.+)", text)
        yield Document(text, name, title=heading[1].strip() if heading else None)
        return
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            try:
                yield _document(json.loads(line), f"{name}:{number}")
            except (ValueError, RecursionError) as error:
                raise unusable(
                    f"{path}, line {number}: {one_line(error)}. Each line must be one JSON"
                    " document."
                ) from error


def _document(row: Any, position: str) -> Document:
    json.dumps(row, ensure_ascii=False).encode()  # refuses half of a surrogate pair
    if not isinstance(row, dict):
        return Document(row, position)
    data = {key: value for key, value in row.items() if key not in ("id", "trusted")}
    content = next((row[key] or "" for key in _TEXT_KEYS if key in row), data)
    name = row.get("id")
    return Document(
        content, position if name is None else name, row.get("trusted"), title=row.get("title")
    )


def chunks(document: Document) -> Iterator[list[Passage]]:
    """Runs of whole sentences."""
    chunk: list[Passage] = []
    size = 0
    for passage in passages(document.content, "knowledge", 0, document.id):
        length = len(passage.reading) * detect(passage.reading).density
        if chunk and size + length > _CHUNK:
            yield chunk
            chunk, size = [], 0
        chunk.append(passage)
        size += length
    if chunk:
        yield chunk
