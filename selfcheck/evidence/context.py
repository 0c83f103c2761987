"""The caller's documents, with the conversation's tool calls and what its turns state."""

import json
from functools import lru_cache

from selfcheck.core.case import Case, documents, steps
from selfcheck.evidence import prompt, trace
from selfcheck.evidence.corpus import Corpus
from selfcheck.evidence.passages import Passage, passages


def of_context(case: Case) -> Corpus:
    given, called = documents(case), steps(case)
    items = _split(json.dumps([[document.content, document.id] for document in given]))
    traced, calls = trace.read(called)
    stated, turns = prompt.read(case, has_documents=bool(items or traced), besides=calls)
    return Corpus([*items, *traced, *stated], dict(enumerate(given)) | calls | turns, called)


@lru_cache(maxsize=32)
def _split(key: str) -> list[Passage]:
    """A context that is used again is not split again."""
    given = enumerate(json.loads(key))
    return [
        p for index, (content, name) in given for p in passages(content, "context", index, name)
    ]
