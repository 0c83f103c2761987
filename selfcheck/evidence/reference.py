"""Answers that are known to be right."""

from selfcheck.core.case import Case, Document, question
from selfcheck.evidence.corpus import Corpus
from selfcheck.evidence.samples import answer


def of_reference(case: Case) -> Corpus:
    given = list(enumerate(case.reference or ()))
    items = [p for n, text in given for p in answer(text, "reference", n, None, question(case))]
    return Corpus(items, {n: Document(text) for n, text in given})
