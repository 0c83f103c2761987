"""A folder or file of documents as a knowledge base."""

from collections.abc import Sequence
from pathlib import Path

import anyio
import numpy as np
from numpy.typing import NDArray

from selfcheck.core.database import StrPath
from selfcheck.core.digest import digest
from selfcheck.core.errors import SelfCheckError
from selfcheck.core.hub import cache_folder
from selfcheck.core.progress import report
from selfcheck.core.result import Reason
from selfcheck.core.tasks import in_thread, loop_state
from selfcheck.evidence.corpus import Corpus
from selfcheck.knowledge import files
from selfcheck.knowledge.base import TOP, EmbeddingChoice, Knowledge, Retrieved, Retriever
from selfcheck.knowledge.index import Index
from selfcheck.knowledge.namesakes import without_namesakes
from selfcheck.models.embedding import Vectors, embedding

_EMBEDDED_AT_ONCE = 512


def open_knowledge(source: StrPath | Retriever) -> Knowledge:
    return Retrieved(source) if callable(source) else Folder(source)


class Folder:
    """The files are compared with the index once, at the first check."""

    def __init__(self, path: StrPath) -> None:
        self._root = Path(path).expanduser().resolve()
        if not str(path) or not self._root.exists():
            raise files.unusable(
                f"The knowledge base {str(path)!r} does not exist. Check the path."
            )
        self.name = str(self._root)
        self.reasons: list[Reason] = []
        self.index = Index(cache_folder() / f"index-{digest(self.name, length=16)}.sqlite")
        self._english: bool | None = None
        self._vectors: dict[str, tuple[NDArray[np.int64], Vectors]] = {}

    async def retrieve(
        self, statements: Sequence[str], question: str, choose: EmbeddingChoice
    ) -> Corpus:
        async with loop_state(self).setdefault("lock", anyio.Lock()):
            if self._english is None:
                self._english = await in_thread(self._update, lane="index")
            model = choose(self._english)
            if model not in self._vectors:
                await self._embed(model)
        queries = [text[:1000] for text in (*statements, question) if text]
        vectors = await embedding(model).vectors(queries)
        return await in_thread(self._search, queries, vectors, model, lane="index")

    def close(self) -> None:
        self.index.database.close()

    def _update(self) -> bool:
        report(f"Indexing {self._root.name}")
        found, ignored = files.listing(self._root)
        kinds = ", ".join(files.SUFFIXES)
        try:
            self.index.update(found)
        except SelfCheckError as error:
            error.code = "knowledge_base"
            raise
        if not (languages := self.index.languages()):
            raise files.unusable(
                f"The knowledge base {self._root} holds no text. Add files that end in {kinds}."
            )
        if ignored:
            message = (
                f"{len(ignored)} files of the knowledge base, such as {ignored[0]}, are not {kinds}"
                " and were not read."
            )
            self.reasons = [Reason(code="files_ignored", message=message)]
        # One stray chunk in another language is no reason to embed everything again.
        return "zh" not in languages and "en" in languages

    async def _embed(self, model: str) -> None:
        last = 0
        while texts := await in_thread(
            self.index.unembedded, model, last, _EMBEDDED_AT_ONCE, lane="index"
        ):
            report(f"Indexing {self._root.name}: passage {min(texts):,}")
            vectors = await embedding(model).vectors(list(texts.values()))
            await in_thread(self.index.add_vectors, model, list(texts), vectors, lane="index")
            last = max(texts)
        self._vectors[model] = await in_thread(self.index.vectors, model, lane="index")

    def _search(self, queries: list[str], vectors: Vectors, model: str) -> Corpus:
        ids, matrix = self._vectors[model]
        found: set[int] = set()
        for start in range(0, len(queries), 32):
            for cosines in vectors[start : start + 32] @ matrix.T:
                top = min(TOP, len(ids))
                found.update(ids[np.argpartition(-cosines, top - 1)[:top]].tolist())
        for query in queries:
            found.update(self.index.bm25(query, TOP))
        return without_namesakes(Corpus(*self.index.fetch(sorted(found))), queries)
