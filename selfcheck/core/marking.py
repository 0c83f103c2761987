"""A result as marked text: HTML for a notebook, and plain text for a failed test."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from html import escape
from itertools import groupby
from typing import TYPE_CHECKING

from selfcheck.core.errors import one_line

if TYPE_CHECKING:
    from selfcheck.core.result import Claim, CrossCheck, Result

# Translucent, so that they suit a light and a dark page.
_COLOURS = {
    "supported": "rgba(46,160,67,.18)",
    "contradicted": "rgba(248,81,73,.3)",
    "unsupported": "rgba(240,136,62,.3)",
    "uncertain": "rgba(210,180,34,.3)",
    "failed": "rgba(163,113,247,.3)",
}
_EVIDENCE = 3


def as_html(result: Result) -> str:
    parts = [f"<p><b>{escape(_headline(result))}</b></p>"]
    for check in _checks(result):
        if check is not result:
            parts.append(f"<p><b>Cross-check: {check.method}</b></p>")
        marked = "".join(_html(*piece) for piece in _pieces(result.response or "", check.claims))
        parts.append(f'<p style="white-space:pre-wrap">{marked}</p>')
        items = ("<br>".join(map(escape, lines)) for lines in _faults(check.claims))
        parts.append(f"<ul>{''.join(f'<li>{item}</li>' for item in items)}</ul>")
    parts += [f"<div><small>{escape(reason.message)}</small></div>" for reason in result.reasons]
    # The classes keep Jupyter from reading what stands between two prices as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def as_plain_text(result: Result) -> str:
    lines = [_headline(result)]
    for check in _checks(result):
        if check is not result:
            lines += ["", f"Cross-check: {check.method}"]
        marked = "".join(
            f"[[{text}]]" if claim and _is_doubted(claim) else text
            for text, claim in _pieces(result.response or "", check.claims)
        )
        lines += ["", *marked.splitlines(), ""]
        lines += ["\n    ".join(fault) for fault in _faults(check.claims)]
    text = "\n".join([*lines, *(reason.message for reason in result.reasons)])
    return "".join(c if c.isprintable() or c in "\n\t" else repr(c)[1:-1] for c in text)


def _checks(result: Result) -> list[Result | CrossCheck]:
    return [result, *result.cross_checks]


def _headline(result: Result) -> str:
    found = result.status if result.support is None else f"support {result.support:.0%}"
    return f"{result.decision}: {', '.join(filter(None, (result.method, found)))}"


def _pieces(response: str, claims: Sequence[Claim]) -> Iterator[tuple[str, Claim | None]]:
    at = 0
    for claim in claims:
        start = max(at, claim.start)
        yield response[at:start], None
        yield response[start : claim.end], claim
        at = max(at, claim.end)
    yield response[at:], None


def _html(text: str, claim: Claim | None) -> str:
    if claim is None or claim.verdict not in _COLOURS:
        return escape(text)
    at_fault = {at for span in claim.spans for at in range(span.start, span.end)}
    inner = ""
    for is_fault, run in groupby(
        enumerate(text, claim.end - len(text)), lambda character: character[0] in at_fault
    ):
        words = escape("".join(character for _, character in run))
        inner += f"<u><b>{words}</b></u>" if is_fault else words
    title = escape(f"{claim.verdict}: {claim.explanation}")
    style = f"background:{_COLOURS[claim.verdict]};color:inherit"
    return f'<mark style="{style}" title="{title}">{inner}</mark>'


def _is_doubted(claim: Claim) -> bool:
    return claim.verdict not in ("supported", "skipped")


def _faults(claims: Sequence[Claim]) -> Iterator[list[str]]:
    for claim in filter(_is_doubted, claims):
        lines = [f"{claim.verdict}: {one_line(claim.text)}", claim.explanation]
        for item in claim.evidence[:_EVIDENCE]:
            where = item.document_id or f"{item.kind} {item.index + 1}"
            lines.append(f"{where}: {one_line(item.text)}")
        yield lines
