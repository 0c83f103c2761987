"""What the caller's own turns state. A question or a request states nothing."""

import re
from collections.abc import Collection
from dataclasses import replace

from selfcheck.claims.kinds import kind_of
from selfcheck.core.case import Case, Document, messages, text_of
from selfcheck.evidence.passages import Passage, passages
from selfcheck.policy import at_least
from selfcheck.text.clauses import phrases

# Users often leave out the question mark, and ask by saying what they believe.
_ASKS = re.compile(
    r"^(?:wh\w+|how|is|are|was|were|do|does|did|can|could|would|will|should|please|tell|explain|say"
    r"|confirm|true or false)\b|\b(?:whether|i (?:wonder|heard|read|think|believe|assume))\b"
    r"|是否|是不是|能不能|什[么麼]|多少|怎[么麼]|如何|^[请請]|[听聽][说說]",
    re.IGNORECASE,
)
_OWN_CASE = re.compile(r"\b(?:i|im|my|mine|we|our)\b|我", re.IGNORECASE)


def read(
    case: Case, *, has_documents: bool, besides: Collection[int]
) -> tuple[list[Passage], dict[int, Document]]:
    """The passages, and their turns by `Passage.key`."""
    trusts_user = has_documents and not at_least(case.risk, "high")
    turns, items, stated = messages(case), [], {}
    last = max((n for n, turn in enumerate(turns) if turn["role"] == "user"), default=0)
    for index, turn in enumerate(turns):
        found = []
        if turn["role"] in ("system", "developer"):
            written = passages(text_of(turn), "prompt", index)
            found = [replace(p, role="system") for p in written if not _is_question(p.reading)]
        elif turn["role"] == "user" and trusts_user and ~index not in besides:
            written = passages(text_of(turn), "prompt", index)
            found = [p for each in written if (p := _told(each, is_asked_about=index == last))]
        if found:
            items += found
            stated[~index] = Document(" ".join(passage.text for passage in found))
    return items, stated


def _is_question(sentence: str) -> bool:
    return sentence.rstrip("\"'”)").endswith(("?", "？", "吗", "嗎", "呢"))


def _told(passage: Passage, *, is_asked_about: bool) -> Passage | None:
    """The part of a user's sentence that comes before any question.

    In the turn that is being answered, that must be about the user's own case.
    """
    said = passage.reading
    parts = phrases(said)[: -1 if _is_question(said) else None]
    end = next(
        (a for a, b in parts if _ASKS.search(said[a:b].strip())), parts[-1][1] if parts else 0
    )
    said = said[:end].rstrip(",， ")
    if not (_OWN_CASE.search(said) or (said and not is_asked_about and kind_of(said) == "claim")):
        return None
    is_quoted = passage.text.startswith(said) and passage.start is not None
    whole = replace(passage, reading=f"User: {said}", role="user", about="")
    return replace(whole, text=said, end=(passage.start or 0) + len(said)) if is_quoted else whole
