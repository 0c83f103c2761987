"""Which evidence a case is checked against, and gathering it."""

from collections.abc import Sequence

from selfcheck.claims.statement import Statement
from selfcheck.core.case import Case, Method, messages, question, steps
from selfcheck.core.errors import InputError, SelfCheckError
from selfcheck.core.result import Reason
from selfcheck.core.tasks import in_thread
from selfcheck.evidence.context import of_context
from selfcheck.evidence.corpus import Corpus
from selfcheck.evidence.reference import of_reference
from selfcheck.evidence.samples import of_samples
from selfcheck.pipeline.setup import Setup
from selfcheck.policy import at_least
from selfcheck.text.language import ENGLISH, detect

_NEEDS: dict[Method, str] = {
    "faithfulness": "a context",
    "consistency": "samples, or a prompt and the model that wrote the response",
    "factuality": "a knowledge base",
    "reference": "a reference",
}


def methods_for(case: Case, setup: Setup, *, rewriting: bool = False) -> list[Method]:
    """The methods to run, the deciding one first. Raises if the case lacks what one needs."""
    has_prompt = rewriting or bool(messages(case))
    if case.response is None and not case.sentences and not (setup.model and has_prompt):
        lacking = "a model to draw it from" if messages(case) else "a prompt and a model to draw it"
        raise InputError(f"There is no response to check. Pass a response, or {lacking}.")
    if case.risk == "none":
        return []
    called = steps(case)
    by_preference: list[tuple[Method, object]] = [
        ("faithfulness", case.context is not None),
        ("consistency", case.samples or case.peer_samples),
        ("factuality", setup.knowledge),
        ("faithfulness", any(step.is_current for step in called)),
        ("reference", case.reference),
        ("consistency", has_prompt and (setup.model or setup.peers)),
        ("faithfulness", called),
    ]
    possible = [method for method, evidence in by_preference if evidence]
    methods = list(case.methods or [*possible[:1], *(m for m in possible if m == "reference")])
    for method in methods:
        if method not in possible:
            raise InputError(f"The method {method} needs {_NEEDS[method]}.")
    if not methods:
        raise InputError(
            f"There is nothing to check against. Pass {'; or '.join(_NEEDS.values())}."
        )
    if at_least(case.risk, "high") and "factuality" in possible:
        methods.append("factuality")
    return list(dict.fromkeys(methods))


async def evidence_for(
    method: Method, case: Case, statements: Sequence[Statement], setup: Setup, peers: Sequence[str]
) -> tuple[Corpus, list[Reason]]:
    if method == "consistency":
        return await _samples(case, peers)
    if method != "factuality":
        return await in_thread(of_reference if method == "reference" else of_context, case), []
    assert setup.knowledge is not None
    said = [statement.text for statement in statements if statement.asserts]
    english = all(detect(each) is ENGLISH for each in said)
    corpus = await setup.knowledge.retrieve(
        said, question(case), lambda base: setup.models(english=english and base).embedding
    )
    return corpus, setup.knowledge.reasons


async def _samples(case: Case, peers: Sequence[str]) -> tuple[Corpus, list[Reason]]:
    corpus = await in_thread(of_samples, case, peers)
    given, used = len(case.samples or ()) + len(case.peer_samples or ()), len(corpus.documents)
    if not used:
        message = f"None of the {given} samples is usable: each is empty or a refusal."
        raise SelfCheckError(
            f"{message} Raise max_tokens, or pass other samples.", code="no_samples"
        )
    message = f"{used} of {given} samples were used; the rest are empty or refusals."
    return corpus, [Reason(code="unusable_samples", message=message)] * (used < given)
