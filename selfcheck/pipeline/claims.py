"""Dividing a response into the claims that are checked."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from selfcheck.core.case import MAX_CLAIMS, Case, as_text, documents, question
from selfcheck.core.errors import InputError, one_line
from selfcheck.core.tasks import in_thread
from selfcheck.pipeline.setup import Setup
from selfcheck.scorers.runtime.entailment import entailment
from selfcheck.text.citations import indexed
from selfcheck.text.kinds import Kind, is_plain_claim, kind_of
from selfcheck.text.language import ENGLISH, detect
from selfcheck.text.sentences import Span
from selfcheck.text.units import Reader, Unit


def units(
    case: Case, *, atomic: bool, nlp: Any = None, kind: Callable[[str], Kind] = kind_of
) -> list[Unit]:
    response, asked = case.response or "", question(case)
    sources = [asked, *(as_text(d.content) for d in documents(case))] if indexed(response) else []
    reader = Reader(response, asked, atomic, nlp, frozenset().union(*map(indexed, sources)), kind)
    found = reader.given(_spans(response, case.sentences)) if case.sentences else reader.read()
    if len(found) > MAX_CLAIMS:
        raise InputError(
            f"{len(found):,} claims is past the limit of {MAX_CLAIMS:,}; check it in parts."
        )
    return found


async def read(case: Case, setup: Setup, known: dict[str, Kind], *, atomic: bool) -> list[Unit]:
    """The units, with the NLI model's say on each sentence whose words leave its kind open.

    `known` keeps what has been classified. Without the default NLI models, words alone decide.
    """
    while True:
        unsure: dict[str, None] = {}

        def kind(sentence: str, unsure: dict[str, None] = unsure) -> Kind:
            if sentence not in known and not is_plain_claim(sentence):
                unsure[sentence] = None
            return known.get(sentence) or kind_of(sentence)

        found = await in_thread(
            lambda kind=kind: units(case, atomic=atomic, nlp=setup.nlp, kind=kind)
        )
        if not unsure or setup.nli_model or all(s.name != "nli" for s in setup.scorers):
            return found
        for english in {detect(sentence) is ENGLISH for sentence in unsure}:
            some = [sentence for sentence in unsure if (detect(sentence) is ENGLISH) == english]
            meanings = await entailment(setup.models(english=english).nli[0]).describe(some)
            for sentence, meant in zip(some, meanings, strict=True):
                known[sentence] = kind_of(sentence, "english" if english else "multilingual", meant)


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


def leaves_out(response: str, given: Sequence[Unit]) -> bool:
    """Whether a whole sentence that states something lies outside the caller's own split."""
    edges = [0, *(edge for unit in given for edge in (unit.start, unit.end)), len(response)]
    gaps = (response[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
    return any(
        unit.checkable and unit.statement.endswith((".", "。", "!", "！"))
        for gap in gaps
        for unit in Reader(gap).read()
    )
