"""What the judge is shown of the evidence, and where its quotes stand there."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from selfcheck.core.case import as_text
from selfcheck.evidence.corpus import Corpus
from selfcheck.evidence.passages import Passage
from selfcheck.evidence.probe import Probe
from selfcheck.text.words import terms, tokens

# Above this many characters the judge reads the selected passages, and not whole documents.
_WHOLE = 60_000


def shown(probes: Sequence[Probe]) -> dict[str, list[Any]]:
    corpus = probes[0].corpus
    name = "samples" if corpus.is_sampled else "documents"
    if sum(len(as_text(document.content)) for document in corpus.documents.values()) > _WHOLE:
        near = (p for probe in probes for excerpt in probe.excerpts for p in excerpt.passages)
        return {name: list(dict.fromkeys(passage.reading for passage in near))}
    found: dict[str, list[Any]] = {name: []}
    for key, document in corpus.documents.items():
        first = next((corpus.passages[n] for n in corpus.by_document.get(key, ())), None)
        part = first and (
            f"{first.role}_said" if first.role else first.step is not None and "calls"
        )
        found.setdefault(part or name, []).append(document.content)
    return found


def loose(text: str) -> str:
    return re.sub(r"\\[nt]|[\s\"'“”‘’*`\\]+", "", text).casefold()


def pieces(quote: str) -> list[str]:
    return [piece.strip() for piece in re.split(r"\.{3}|…+", quote) if piece.strip()]


@lru_cache(maxsize=4)
def _texts(corpus: Corpus) -> dict[int, str]:
    return {key: loose(as_text(document.content)) for key, document in corpus.documents.items()}


def locate(piece: str, corpus: Corpus) -> Passage | None:
    """The passage that holds these very words, whatever their spacing and quotation marks."""
    needle, words = loose(piece).rstrip(".。,，;；"), terms(piece)
    if not words and len(tokens(piece)) < 2:
        return None
    holders = [key for key, text in _texts(corpus).items() if needle in text]
    numbers = [n for key in holders for n in corpus.by_document.get(key, ())]
    numbers = numbers or [n for n, p in enumerate(corpus.passages) if needle in loose(p.reading)]
    if not numbers:
        return None
    covered = corpus.coverage(corpus.weights(words))
    return _narrowed(corpus.passages[max(numbers, key=lambda n: covered[n])], piece, corpus)


def _narrowed(passage: Passage, piece: str, corpus: Corpus) -> Passage:
    content = corpus.documents[passage.key].content
    if not isinstance(content, str) or passage.start is None:
        return passage
    start = content.find(piece, max(0, passage.start - len(piece)))
    if start < 0 or not content.startswith(passage.text, passage.start):
        return passage  # such as a part of a longer document
    return replace(passage, text=piece, start=start, end=start + len(piece))
