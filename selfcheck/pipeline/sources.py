"""Samples, context and prompt as corpora of evidence."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from selfcheck.core.case import Case, Document, documents, messages, text_of
from selfcheck.policy import at_least
from selfcheck.scorers.corpus import Corpus
from selfcheck.text.kinds import kind_of
from selfcheck.text.passages import Passage, passages
from selfcheck.text.statements import is_short_answer, with_question

_ASKS = re.compile(
    r"[?？]\W*$|^(?:what|which|who|whom|whose|when|where|why|how|is|are|was|were|do|does|did|can|could"
    r"|would|will|please|tell|explain|describe|summari[sz]e|list|write|give|say|confirm|check|verify"
    r"|answer)\b|\b(?:whether|i"
    r" wonder)\b|[吗嗎呢]\W*$|是否|是不是|什[么麼]|多少|怎[么麼]|如何|^[请請]",
    re.IGNORECASE,
)


def of_samples(samples: Sequence[str], question: str) -> Corpus:
    """Empty samples and refusals are left out. The rest keep their indexes."""
    usable = {
        i: found for i, sample in enumerate(samples) if (found := _sample(sample, i, question))
    }
    items = [passage for found in usable.values() for passage in found]
    return Corpus(items, {index: Document(samples[index]) for index in usable})


@lru_cache(maxsize=128)
def _sample(text: str, index: int, question: str) -> list[Passage]:
    found = passages(text, "sample", index)
    if all(kind_of(p.reading) in ("refusal", "courtesy", "question") for p in found):
        return []
    if question and found and is_short_answer(found[0].reading, alone=len(found) == 1):
        found[0] = replace(found[0], reading=with_question(found[0].reading, question))
    return found


def of_context(case: Case) -> Corpus:
    return _context(json.dumps([[d.content, d.id, d.trusted] for d in documents(case)]))


@lru_cache(maxsize=32)
def _context(key: str) -> Corpus:
    """A context that is used again is neither split nor embedded again."""
    return Corpus.of(dict(enumerate(Document(*fields) for fields in json.loads(key))), "context")


def of_prompt(case: Case, context: Corpus) -> Corpus:
    """What the caller's own turns state. A question states nothing."""
    roles = {"system", "developer", "tool"}
    if context.passages and not at_least(case.risk, "high"):
        roles.add("user")
    items, stated = [], {}
    for index, message in enumerate(messages(case)):
        if message["role"] in roles:
            found = passages(text_of(message), "prompt", index)
            if found := [p for p in found if not _ASKS.search(p.reading)]:
                items += found
                stated[index] = Document(" ".join(passage.text for passage in found))
    return Corpus(items, stated)
