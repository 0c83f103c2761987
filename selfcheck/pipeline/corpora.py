"""Samples, context, tool results and prompt as corpora of evidence."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from selfcheck.core.case import Case, Document, documents, messages, text_of, tool_results
from selfcheck.policy import at_least
from selfcheck.scorers.corpus import Corpus
from selfcheck.text import records
from selfcheck.text.kinds import kind_of
from selfcheck.text.passages import Passage, passages
from selfcheck.text.units import final_answer, short_answer

# Users often leave out the question mark.
_ASKS = re.compile(
    r"^(?:wh\w+|how|is|are|was|were|do|does|did|can|could|would|will|please|tell|explain|say|confirm)\b"
    r"|\b(?:whether|i wonder)\b|是否|是不是|什[么麼]|多少|怎[么麼]|如何|^[请請]",
    re.IGNORECASE,
)


def of_samples(samples: Sequence[str], question: str) -> Corpus:
    """Empty samples and refusals are left out. The rest keep their indexes."""
    usable = {
        i: found for i, sample in enumerate(samples) if (found := _sample(sample, i, question))
    }
    items = [passage for found in usable.values() for passage in found]
    refusals = sum(bool(sample.strip()) for sample in samples) - len(usable)
    return Corpus(items, {index: Document(samples[index]) for index in usable}, refusals)


@lru_cache(maxsize=128)
def _sample(text: str, index: int, question: str) -> list[Passage]:
    found = passages(text, "sample", index)
    if found and (final := final_answer(found[-1].reading, question)):
        return [*found[:-1], replace(found[-1], reading=final)]
    first = found[0].reading if question and found else ""
    short = first and short_answer(first, question, alone=len(found) == 1)
    if short and kind_of(first) != "refusal":
        return [replace(found[0], reading=short), *found[1:]]
    declines = ("refusal", "absence", "courtesy", "question")
    return [] if all(kind_of(passage.reading) in declines for passage in found) else found


def of_context(case: Case) -> Corpus:
    """The caller's documents, and what tools returned in the conversation."""
    given = [["context", i, d.content, d.id, d.trusted, ""] for i, d in enumerate(documents(case))]
    for index, result in tool_results(case).items():
        arguments = records.parsed((result.model_extra or {}).get("arguments"))
        asked = (
            [f for row in records.of_data(arguments) for f in row.fields]
            if isinstance(arguments, dict)
            else []
        )
        call = records.words(result.id or "") + (
            f" ({records.sentence(asked)[:-1][:100]})" if asked else ""
        )
        given.append(["prompt", index, result.content, result.id, None, call])
    return _context(json.dumps(given))


@lru_cache(maxsize=32)
def _context(key: str) -> Corpus:
    """A context that is used again is neither split nor embedded again."""
    items, found = [], {}
    for kind, index, content, name, trusted, call in json.loads(key):
        items += passages(content, kind, index, name, call)
        found[index if kind == "context" else ~index] = Document(content, name, trusted)
    return Corpus(items, found)


def of_prompt(case: Case, context: Corpus) -> Corpus:
    """What the caller's own turns state. A question or a request states nothing."""
    roles = {"system", "developer"}
    if context.passages and not at_least(case.risk, "high"):
        roles.add("user")
    items, stated = [], {}
    for index, message in enumerate(messages(case)):
        if message["role"] in roles and ~index not in context.documents:
            is_user = message["role"] == "user"
            found = [
                p
                for p in passages(text_of(message), "prompt", index)
                if _states(p.reading, is_user=is_user)
            ]
            if found:
                items += found
                stated[~index] = Document(" ".join(passage.text for passage in found))
    return Corpus(items, stated)


def _states(sentence: str, *, is_user: bool) -> bool:
    asks = sentence.rstrip("\"'”)").endswith(("?", "？", "吗", "嗎", "呢"))
    return not asks and not (
        is_user and (_ASKS.search(sentence) or kind_of(sentence) not in ("claim", "general"))
    )
