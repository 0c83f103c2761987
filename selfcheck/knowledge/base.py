"""What a knowledge base does, and a user's retriever function as one."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Any, Protocol

import anyio

from selfcheck.core.case import MAX_CONTEXT, Document, as_document, as_source, as_text
from selfcheck.core.errors import SelfCheckError
from selfcheck.core.result import Reason
from selfcheck.core.tasks import gather, in_thread
from selfcheck.evidence.corpus import Corpus
from selfcheck.knowledge.namesakes import without_namesakes
from selfcheck.samplers.failures import scrub

Retriever = Callable[[str, int], Awaitable[Sequence[Any]]]
EmbeddingChoice = Callable[[bool], str]
"""From whether the base is all in English to the name of the model that embeds it."""

TOP = 3
_RETRIEVALS_AT_ONCE = 8
_TIMEOUT = 120


class Knowledge(Protocol):
    name: str
    reasons: list[Reason]

    async def retrieve(
        self, statements: Sequence[str], question: str, choose: EmbeddingChoice
    ) -> Corpus: ...

    def close(self) -> None: ...


class Retrieved:
    def __init__(self, retriever: Retriever) -> None:
        self.name = getattr(retriever, "__qualname__", type(retriever).__qualname__)
        self.reasons: list[Reason] = []
        self._retriever = retriever

    async def retrieve(
        self, statements: Sequence[str], question: str, choose: EmbeddingChoice
    ) -> Corpus:
        slots = anyio.Semaphore(_RETRIEVALS_AT_ONCE)
        lists = await gather(partial(self._ask, s[:1000], slots) for s in dict.fromkeys(statements))
        distinct = {(d.id, as_text(d.content)): d for found in lists for d in found}
        if sum(len(text) for _, text in distinct) > MAX_CONTEXT:
            message = (
                f"The retriever returned more than {MAX_CONTEXT:,} characters. Return passages, not"
                " whole files."
            )
            raise SelfCheckError(message, code="retriever")
        corpus = await in_thread(Corpus.of, dict(enumerate(distinct.values())), "knowledge")
        return await in_thread(without_namesakes, corpus, [question, *statements])

    async def _ask(self, query: str, slots: anyio.Semaphore) -> list[Document]:
        try:
            async with slots:
                with anyio.fail_after(_TIMEOUT):
                    found = await self._retriever(query, TOP)
            if not isinstance(found, list | tuple):
                raise TypeError(f"it returned {type(found).__name__}, not a list of documents")
            return [as_document(as_source(item)) for item in found]
        except Exception as error:  # the user's own code
            message = f"The retriever {self.name} failed: {type(error).__name__}: {scrub(error)}"
            raise SelfCheckError(message, code="retriever") from error

    def close(self) -> None:
        pass
