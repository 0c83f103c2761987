"""Of several pages on people or things of one name, only the one that is meant is evidence."""

import re
from collections import defaultdict
from collections.abc import Sequence

from selfcheck.core.case import Document
from selfcheck.evidence.corpus import Corpus
from selfcheck.text.words import terms

_QUALIFIED = re.compile(r"(.+?)\s*[(（](.+)[)）]")


def without_namesakes(corpus: Corpus, said: Sequence[str]) -> Corpus:
    """Titles tell: "Mercury (planet)" and "Mercury (element)" are namesakes."""
    spoken = {term for text in said for term in terms(text)}
    groups: defaultdict[str, defaultdict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for index, document in corpus.documents.items():
        if title := _title(document):
            name = found[1] if (found := _QUALIFIED.fullmatch(title)) else title
            groups[name.casefold()][title].append(index)

    def fit(title: str, indexes: list[int]) -> int:
        held = {
            t
            for i in indexes
            for n in corpus.by_document.get(i, ())
            for t in corpus.passages[n].terms
        }
        return len(spoken & held) + 3 * len(spoken & set(terms(title)))

    dropped = set()
    for pages in groups.values():
        fits = {title: fit(title, indexes) for title, indexes in pages.items()}
        dropped |= {
            i
            for title, indexes in pages.items()
            if fits[title] < max(fits.values())
            for i in indexes
        }
    if not dropped:
        return corpus
    kept = {index: document for index, document in corpus.documents.items() if index not in dropped}
    return Corpus([passage for passage in corpus.passages if passage.index in kept], kept)


def _title(document: Document) -> str:
    title = (document.model_extra or {}).get("title") or document.id or ""
    return re.sub(r"\.(?:txt|md|markdown)$", "", str(title).rsplit("/", 1)[-1]).replace("_", " ")
