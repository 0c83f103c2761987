"""A response as its reader saw it, with its claims: a flat list that a page builds nodes from.

`{"open": tag}` and `{"close": true}` bracket an element, `{"text": ...}` is text, with its `claim`
and whether it is at `fault`, and `{"why": claim}` is the place for that claim's reason.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

from selfcheck.core.result import Claim
from selfcheck.report import faults

Piece = dict[str, Any]

# HTML and link definitions stay text. Escapes stay apart, so that each can be found in the source.
_PARSER = MarkdownIt("js-default").disable(["code", "reference", "text_join"])
_CLOSE = {"close": True}


def pieces(response: str, claims: Sequence[Claim]) -> list[Piece]:
    found = list(_Source(response, claims).blocks())
    last = {piece["claim"]: at for at, piece in enumerate(found) if "claim" in piece}
    for n, claim in reversed(list(enumerate(claims))):
        if claim.verdict in ("supported", "skipped"):
            continue
        if n in last:
            found.insert(last[n] + 1, {"why": n})
        else:  # Markdown hides it, but a mark must not vanish
            found += [{"open": "p"}, {"text": claim.text, "claim": n}, {"why": n}, _CLOSE]
    return found


class _Source:
    """The parser gives the lines of a block and no offsets, so each text is looked for in those."""

    def __init__(self, text: str, claims: Sequence[Claim]) -> None:
        self._text, self._at, self._end = text, 0, len(text)
        self._lines = [0, *(match.end() for match in re.finditer(r"\r\n?|\n", text)), len(text)]
        self._marks: dict[int, Piece] = {}
        for n, claim in enumerate(claims):
            at = claim.start
            for words, is_fault in faults.pieces(claim):
                mark = {"claim": n, "fault": True} if is_fault else {"claim": n}
                self._marks |= dict.fromkeys(range(at, at := at + len(words)), mark)

    def blocks(self) -> Iterator[Piece]:
        for token in _PARSER.parse(self._text):
            if token.map and token.type in ("inline", "fence"):
                self._at = max(self._at, self._lines[token.map[0] + (token.type == "fence")])
                self._end = self._lines[token.map[1]]
            if not token.hidden:
                yield from self._token(token)

    def _token(self, token: Token) -> Iterator[Piece]:
        if token.type == "inline":
            for child in token.children or ():
                yield from self._token(child)
        elif token.type == "text":
            yield from self._words(token.content)
        elif token.type == "text_special":
            yield self._mark(self._find(token.markup)) | {"text": token.content}
        elif token.type in ("fence", "code_inline", "image"):
            tag = {"fence": "pre", "code_inline": "code", "image": "u"}[token.type]
            yield from ({"open": tag}, *self._words(token.content), _CLOSE)
        elif token.nesting < 0:
            yield _CLOSE
        else:
            # A link or an image is only named: the page leads nowhere, and loads nothing.
            known = {"title": token.attrGet("href"), "start": token.attrGet("start")}
            opening = {name: value for name, value in known.items() if value is not None}
            yield opening | {"open": "u" if token.tag == "a" else token.tag}
            yield from [_CLOSE] * (not token.nesting)
        if token.type in ("link_close", "image") and token.markup != "autolink":
            self._find(")")

    def _words(self, content: str) -> Iterator[Piece]:
        placed = (
            character
            for word in re.findall(r"\s+|[^\s|]+|\|", content)
            for character in enumerate(word, self._find(word))
        )
        for mark, run in groupby(placed, lambda character: self._mark(character[0])):
            yield mark | {"text": "".join(character for _, character in run)}

    def _find(self, word: str) -> int:
        """Where it starts. The parser may have changed white space, so that is not looked for."""
        if word.isspace() or (start := self._text.find(word, self._at, self._end)) < 0:
            return self._at
        self._at = start + len(word)
        return start

    def _mark(self, at: int) -> Piece:
        return self._marks.get(at, {})
