"""Dividing a case's response into the statements that are checked."""

import re
from collections.abc import Callable, Sequence

from selfcheck.claims.kinds import Kind, is_plain_claim, kind_by_meaning, kind_of
from selfcheck.claims.reader import Reader
from selfcheck.claims.statement import Statement
from selfcheck.core.case import MAX_CLAIMS, Case, as_text, documents, question, steps
from selfcheck.core.errors import InputError, one_line
from selfcheck.core.result import Claim
from selfcheck.core.tasks import in_thread
from selfcheck.models.entailment import entailment
from selfcheck.pipeline.setup import Setup
from selfcheck.policy import at_least
from selfcheck.text.citations import Citations, indexed
from selfcheck.text.language import ENGLISH, detect
from selfcheck.text.sentences import Span


def statements(case: Case, setup: Setup, kind: Callable[[str], Kind] = kind_of) -> list[Statement]:
    response, asked = case.response or "", question(case)
    sources = [asked, *(as_text(d.content) for d in documents(case))] if indexed(response) else []
    has_documents = case.context is not None or bool(setup.knowledge or steps(case))
    citations = Citations(has_documents, frozenset().union(*map(indexed, sources)))
    reader = Reader(response, asked, at_least(case.risk, "medium"), setup.nlp, citations, kind)
    found = reader.given(_spans(response, case.sentences)) if case.sentences else reader.read()
    if len(found) > MAX_CLAIMS:
        raise InputError(
            f"{len(found):,} claims is past the limit of {MAX_CLAIMS:,}; check it in parts."
        )
    return found


async def read(case: Case, setup: Setup, known: dict[str, Kind] | None = None) -> list[Statement]:
    """The statements, with the NLI model's say on each sentence whose words leave its kind open.

    `known` keeps what has been classified. Without the default NLI models, words alone decide.
    """
    known, unsure = {} if known is None else known, dict[str, None]()

    def kind(sentence: str) -> Kind:
        if sentence not in known and not is_plain_claim(sentence):
            unsure[sentence] = None
        return known.get(sentence) or kind_of(sentence)

    while True:
        found = await in_thread(statements, case, setup, kind)
        if not unsure or setup.nli_model or "nli" not in setup.scorer_names:
            return found
        for english in {detect(sentence) is ENGLISH for sentence in unsure}:
            some = [sentence for sentence in unsure if (detect(sentence) is ENGLISH) == english]
            meanings = await entailment(setup.models(english=english).nli[0]).describe(some)
            name = "english" if english else "multilingual"
            for sentence, meant in zip(some, meanings, strict=True):
                known[sentence] = kind_by_meaning(sentence, name, meant)
        unsure.clear()


def _spans(response: str, sentences: Sequence[str]) -> list[Span]:
    spans, at = [], 0
    for number, sentence in enumerate(sentences):
        # Splitters often change the white space.
        pattern = r"\s*".join(map(re.escape, sentence.split()))
        found = re.compile(pattern).search(response, at)
        if not pattern or found is None:
            raise InputError(
                f"sentences[{number}] ({one_line(repr(sentence), 60)}) is blank or is not in the "
                "response. Give each as it stands there, in order."
            )
        spans.append(found.span())
        at = found.end()
    return spans


def leaves_out(response: str, given: Sequence[Claim]) -> bool:
    """Whether a whole sentence that states something lies outside the caller's own split."""
    edges = [0, *(edge for each in given for edge in (each.start, each.end)), len(response)]
    gaps = (response[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
    return any(
        each.asserts and each.text.endswith((".", "。", "!", "！"))
        for gap in gaps
        for each in Reader(gap).read()
    )
