"""The blocks of a Markdown or plain text, as spans of that text, with markers left out."""

import re
import sys
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from typing import Literal

from markdown_it import MarkdownIt

from selfcheck.text.words import STOP_WORDS

Kind = Literal["prose", "item", "heading", "header", "row", "code"]

_LINE = re.compile(r"([^\r\n]*)(?:\r\n|\r|\n|\Z)")
_MARKER = re.compile(
    r"[\s>]*(?:(?:[-*+•◦▪]\s+|[•·]|\d{1,3}[.)]\s+|\d{1,2}[.、．)）](?=[^\d\s])|[(（]\d{1,2}[)）]\s*"
    r"|[一二三四五六七八九十]{1,3}、|\[[ xX]\]\s+|\d{1,3}\.$(?<!^...\.))|#{1,6}\s+){0,3}"
)
_INLINE = (
    (re.compile(r"!?\[([^\[\]]{1,300})\]\([^()\s]{1,500}\)"), r"\1"),
    (re.compile(r"\*\*|~~|`|<br\s?/?>|</?cite\b[^<>]{0,100}>|[\u200b\ufeff]"), ""),
    (re.compile(r"(?<![\w*])([*_])(?=\S)([^*_]{1,200})(?<=\S)\1(?!\w)"), r"\2"),
    (re.compile(r"\s+"), " "),
)
_BOLD_LINE = re.compile(r"\*\*[^*]+\*\*[:：]?")
_WRAP_WIDTH = 60


@dataclass(frozen=True)
class Block:
    start: int
    end: int
    kind: Kind
    columns: tuple[str, ...] = ()
    cells: tuple[str, ...] = ()


@cache
def _parser() -> MarkdownIt:
    # Indented text is more often a sloppy list than code, and must not escape the check.
    return MarkdownIt().enable("table").disable(["code", "html_block", "inline", "lheading"])


def plain(text: str) -> str:
    """`text` without emphasis, links and line breaks."""
    for pattern, replacement in _INLINE:
        text = pattern.sub(replacement, text)
    return text.strip()


def cells(row: str) -> tuple[str, ...]:
    return tuple(plain(cell) for cell in re.split(r"(?<!\\)\|", row.strip().strip("|")))


def fenced(code: str) -> str:
    """What stands between the fences."""
    return code.partition("\n")[2].rstrip("`~ \r\n")


def blocks(text: str, skipped: int = 0, stop: int = sys.maxsize) -> list[Block]:
    lines = [match.span(1) for match in _LINE.finditer(text, skipped, stop)]
    kinds = _line_kinds(text[skipped:stop])
    found: list[Block] = []
    columns: tuple[str, ...] = ()
    adjacent = False
    for number, (start, end) in enumerate(lines):
        kind = kinds.get(number, "prose")
        if kind in ("prose", "heading") and (marker := _MARKER.match(text[start:end])):
            if marker.end() < end - start or len(lines) > 2:  # "42." alone is an answer
                start += marker.end()
            kind = "item" if kind == "prose" and marker[0].strip("> \t") else kind
        start, line = end - len(text[start:end].lstrip()), text[start:end].strip()
        end = start + len(line)
        if kind == "code" and kinds.get(number - 1) == "code" and found:
            found[-1] = replace(found[-1], end=end) if line else found[-1]
        elif kind != "code" and not any(character.isalnum() for character in line):
            adjacent = False
        elif kind == "prose" and adjacent and _continues(text, found[-1], line):
            found[-1] = replace(found[-1], end=end)
        else:
            columns = cells(line) if kind == "header" else columns
            kind = "heading" if _BOLD_LINE.fullmatch(line) else kind
            found.append(Block(start, end, kind, *((columns, cells(line)) * (kind == "row"))))
            adjacent = kind in ("prose", "item")
    return [
        replace(block, kind="heading") if _is_title(text, block, following) else block
        for block, following in pairwise(found)
    ] + found[-1:]


def _is_title(text: str, block: Block, following: Block) -> bool:
    """A short line in title case, with no stop, above a sentence, a list or a table."""
    words = text[block.start : block.end].split()
    opens = following.kind != "prose" or re.search("[.!?:]", text[following.start : following.end])
    is_short = block.kind == "prose" and len(words) <= 8 and words[-1][-1].isalpha()
    return bool(
        opens
        and is_short
        and all(w[0].isupper() or w in STOP_WORDS or w == "&" for w in words)
        and ":" not in "".join(words)
    )


def _line_kinds(text: str) -> dict[int, Kind]:
    named: dict[str, Kind] = {
        "fence": "code",
        "heading_open": "heading",
        "thead_open": "header",
        "tbody_open": "row",
    }
    return {
        number: named[token.type]
        for token in _parser().parse(text)
        if token.type in named and token.map
        for number in range(*token.map)
    }


def _continues(text: str, block: Block, line: str) -> bool:
    """Whether a line break is only a wrapped line."""
    previous = text[max(block.start, block.end - 200) : block.end].splitlines()[-1]
    if previous[-1] in ",，、" or (
        line[0].islower() and previous[-1] not in ":：" and not re.match(r"\w+: ", line)
    ):
        return True
    if not previous[-1].isascii() or not previous[-1].isalnum():
        return False
    return previous.split()[-1] in STOP_WORDS or (
        len(previous) >= _WRAP_WIDTH and block.kind == "prose" and ":" not in line[:30]
    )
