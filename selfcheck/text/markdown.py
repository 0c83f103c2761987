"""The blocks of a Markdown or plain text, as spans of that text, with markers left out."""

import re
import sys
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from typing import Literal

from markdown_it import MarkdownIt

from selfcheck.text.words import HAN, STOP_WORDS

Kind = Literal["prose", "item", "heading", "header", "row", "code"]

_LINE = re.compile(r"([^\r\n]*)(?:\r\n|\r|\n|\Z)")
_MARKER = re.compile(
    r"[\s>]*(?:(?:[-*+•◦▪]\s+|[•·]|\d{1,3}[.)]\s+|\d{1,2}[.、．)）](?=[^\d\s])|[(（]\d{1,2}[)）]\s*"
    r"|[一二三四五六七八九十]{1,3}、|\[[ xX]\]\s+|\d{1,3}\.$(?<!^...\.))|#{1,6}\s+){0,3}"
)
_TAGS = "a|b|br|cite|details|div|em|h[1-6]|i|li|mark|p|small|span|strong|sub|summary|sup|u"
_INLINE = (
    (re.compile(r"!?\[([^\[\]]{1,300})\]\([^()\s]{1,500}\)"), r"\1"),
    (re.compile(r"\*\*|~~|`|[\u200b\ufeff]"), ""),
    (re.compile(rf"</?(?:{_TAGS})\b[^<>]{{0,300}}>"), " "),
    (re.compile(r"(?<![\w*])([*_])(?=\S)([^*_]{1,200})(?<=\S)\1(?!\w)"), r"\2"),
    (re.compile(r"\s+"), " "),
)
_BOLD_LINE = re.compile(r"\*\*[^*]+\*\*[:：]?")
_WRAP_WIDTH = 60
_FENCE = re.compile(r"\s*(?:`{3,}|~{3,})\s*([\w+#-]*)\s*$", re.ASCII)
_TEXT_FENCES = ("", "text", "txt", "plain", "plaintext", "md", "markdown", "email", "csv", "tsv")
_SYNTAX = re.compile(
    r"[{};\\]\s*$|^\s*(?:[\"{}\]<#/@]|\$ |\[\s*(?:$|[{\"]))|[A-Za-z\]]\(|\w ?[-+:]?="
)
_SENTENCE = re.compile(rf"\W{{0,4}}(?:[A-Z][a-z']*\S* [a-z]+\S* \S|[{HAN}]{{4}})")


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
    return re.sub(r"\A\s*(?:```|~~~).*\s", "", code).rstrip("`~ \r\n")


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
        elif kind != "code" and (_FENCE.match(line) or not any(map(str.isalnum, line))):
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
        "heading_open": "heading",
        "thead_open": "header",
        "tbody_open": "row",
    }
    lines, kinds = _LINE.findall(text), dict[int, Kind]()
    for token in _parser().parse(text):
        numbers = range(*token.map or (0, 0))
        if token.type in named:
            kinds |= dict.fromkeys(numbers, named[token.type])
        elif token.type == "fence":
            is_text = token.info.strip().lower() in _TEXT_FENCES
            code = _code_lines([lines[n] for n in numbers], is_text=is_text)
            kinds |= {n: "code" for n, is_code in zip(numbers, code, strict=True) if is_code}
    return kinds


def _code_lines(lines: list[str], *, is_text: bool) -> list[bool]:
    """A fence may hold prose, or never close, so each line goes by its own look."""

    def is_code(line: str) -> bool:
        if is_text:  # where a line in lower case, with no label or stop, is a command
            return bool(_SYNTAX.search(line) or re.fullmatch(r"\s*[a-z][^:,]*[^.:,]", line))
        return bool(_SYNTAX.search(line) or not _SENTENCE.match(line))

    said = [None if _FENCE.match(line) or not line.strip() else is_code(line) for line in lines]
    # Fences and blank lines go with the line before, and the opening with the first.
    last = next((each for each in said if each is not None), False)
    return [last := last if each is None else each for each in said]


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
