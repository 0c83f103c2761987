"""A document or a sample as the short passages that evidence is chosen from."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

from selfcheck.core.reasoning import reasoning_end
from selfcheck.core.result import Origin
from selfcheck.evidence import delimited
from selfcheck.text import markdown, sentences
from selfcheck.text.language import detect
from selfcheck.text.windows import windows
from selfcheck.text.words import terms
from selfcheck.values import records
from selfcheck.values.quantities import Quantity, find
from selfcheck.values.records import Field

_MARKS = re.compile(r"(?<![A-Za-z_\]])\s?[\[【]\d{1,3}[\]】]\s?|^passage \d+:", re.IGNORECASE)
_SPEAKER = re.compile(
    r"(?:\[?\d\d?:\d\d(?::\d\d)?\]? )?\**([^\W\d][\w .()'-]{0,30}?)\**(?::\**\s|：)"
)
_REFERS_BACK = re.compile(
    r"(?:[^,.]{1,60}, )?(?:He|She|It|They|His|Her|Its|Their)\b|(?:.{1,3}，)?[他她它]", re.IGNORECASE
)
_OWNER = 80
_ROW = 260
SAMPLED = ("sample", "peer")


@dataclass(frozen=True, eq=False)
class Passage:
    kind: Origin
    index: int
    document_id: str | None
    text: str
    start: int | None
    end: int | None
    reading: str
    """What the models read: its owner first, and no markup."""
    owner: str = ""
    """Its heading, speaker or record."""
    fields: tuple[Field, ...] = ()
    table: str = ""
    about: str = ""
    """Where it opens with a pronoun, the subject of the sentence that it goes on from. It helps
    to find the passage, and no model reads it."""
    step: int | None = None
    """The tool call that it belongs to."""
    role: Literal["", "system", "user"] = ""
    """Whose turn of the prompt states it."""
    vectors: dict[str, Any] = field(default_factory=dict, init=False)
    """By the name of the model, so that a context that is used again is not embedded again."""

    @property
    def key(self) -> int:
        """Tells its document from the others of a corpus, where two lists stand side by side."""
        return ~self.index if self.kind in ("prompt", "peer") else self.index

    @cached_property
    def terms(self) -> frozenset[str]:
        heading, is_table, _ = self.table.partition("|")  # "Lake", above the names of lakes
        return frozenset(terms(f"{self.reading} {self.about} {heading if is_table else ''}"))

    @cached_property
    def quantities(self) -> tuple[Quantity, ...]:
        return find(self.reading)


def joined(items: Sequence[Passage]) -> str:
    """The passages as one text, in which a run with one owner names it once."""
    return " ".join(
        p.reading.removeprefix(f"{p.owner}: ")
        if n and p.owner == items[n - 1].owner and not p.table
        else p.reading
        for n, p in enumerate(items)
    )


def passages(
    content: Any, kind: Origin, index: int, document_id: str | None = None, owner: str = ""
) -> list[Passage]:
    blank = Passage(kind, index, document_id, "", None, None, "")
    if isinstance(content := records.parsed(content), str):
        return list(_of_text(content, blank, owner, reasoning_end(content) * (kind in SAMPLED)))
    return [passage for row in records.of_data(content, owner) for passage in _of_row(row, blank)]


def _owned(passage: Passage, owner: str, body: str) -> Passage:
    reading = f"{owner}: {body}" if owner and not body.startswith(owner) else body
    return replace(passage, text=passage.text or reading, reading=reading, owner=owner)


def _of_row(row: records.Row, blank: Passage) -> Iterator[Passage]:
    """A wide row comes in parts, and a long text in it sentence by sentence."""
    parts: list[list[Field]] = [[]]
    prose = [f for f in row.fields if isinstance(f.value, str) and len(f.value) > _ROW / 2]
    for short in row.fields:
        if short not in prose:
            if sum(len(str(each)) for each in (*parts[-1], short)) > _ROW:
                parts.append([])
            parts[-1].append(short)
    for part in filter(None, parts) if row.fields else parts:
        body = records.sentence(part) if part else row.owner
        yield _owned(
            replace(blank, fields=tuple(part), table=row.table), row.owner[: _OWNER * 2], body
        )
    for long in prose:
        for passage in _of_text(long.value, blank, (row.owner or long.label)[:_OWNER]):
            yield replace(
                passage, text=blank.text or passage.text, start=blank.start, end=blank.end
            )


def _of_text(text: str, blank: Passage, owner: str, skipped: int = 0) -> Iterator[Passage]:
    heading = lead = caption = subject = above = ""
    blocks = list(delimited.blocks(text, skipped))
    for number, block in enumerate(blocks):
        body = text[block.start : block.end]
        here = replace(blank, text=body, start=block.start, end=block.end)
        if block.kind == "header":  # its caption stands before the table, or else after it
            after = next(
                (b for n in range(number + 1, len(blocks)) if (b := blocks[n]).kind != "row"), block
            )
            lead = f"{heading} {lead[-2 * _OWNER :]} {text[after.start : after.end][:_OWNER]}"
            if number + 1 < len(blocks) and blocks[number + 1].kind == "row":
                continue
        if block.kind == "row":
            # A blank first cell goes on from the row above, as a merged one does.
            above = block.cells[0] or above * (blocks[number - 1].kind == "row")
            row = records.of_table((above, *block.cells[1:]), block.columns, lead)
            yield from _of_row(
                row._replace(owner=", ".join(filter(None, (heading, row.owner)))), here
            )
            continue
        data = records.parsed(markdown.fenced(body)) if block.kind == "code" else body
        if not isinstance(data, str):
            yield from (
                p for row in records.of_data(data) for p in _of_row(row, replace(here, text=""))
            )
            continue
        line = markdown.plain(body)
        heading = line[:_OWNER].rstrip(":：") if block.kind == "heading" else heading
        listed = lead[:-1] if block.kind == "item" and lead.endswith((":", "：")) else ""
        lead = lead if block.kind == "item" else line[-2 * _OWNER :]
        caption = line if records.is_caption(line) else caption
        speaker = _SPEAKER.match(body)
        # Samples are held against a claim's own sentence, and their headings only mislead.
        whose = (
            speaker[1]
            if speaker
            else (listed[-_OWNER:] or heading or owner) * (blank.kind not in SAMPLED)
        )
        for first, last in [(0, len(body))] if block.kind == "code" else sentences.split(body):
            for start, end in windows(body[first:last]):
                piece = body[first + start : first + end]
                if any(character.isalnum() for character in piece):
                    at = block.start + first + start
                    reading = markdown.plain(_MARKS.sub(" ", piece)) or piece
                    about = subject if _REFERS_BACK.match(reading) else ""
                    if not about and not start:
                        subject = detect(reading).subject(reading) or reading[:30]
                    whose = "" if re.fullmatch(r"(?i)passage \d+", whose) else whose
                    yield _owned(
                        replace(blank, text=piece, start=at, end=at + len(piece), about=about),
                        whose,
                        records.scaled(reading, caption),
                    )
