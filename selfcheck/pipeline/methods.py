"""All that differs between the three methods. A new one is one entry in `METHODS`."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace

from selfcheck.core.case import Case, Method, messages, question, tool_results
from selfcheck.core.errors import InputError, SelfCheckError
from selfcheck.core.result import Reason
from selfcheck.core.tasks import in_thread
from selfcheck.pipeline import citations, corpora
from selfcheck.pipeline.measure import Measure
from selfcheck.pipeline.setup import Setup
from selfcheck.pipeline.verdicts import Outcome
from selfcheck.policy import at_least
from selfcheck.scorers.corpus import Corpus
from selfcheck.text.language import ENGLISH, detect
from selfcheck.text.units import Unit
from selfcheck.text.words import names, terms

Gathered = tuple[Corpus, list[Reason]]


@dataclass(frozen=True)
class Traits:
    needs: str
    gather: Callable[[Case, Sequence[Unit], Setup], Awaitable[Gathered]]
    review: (
        Callable[[Case, Sequence[Unit], list[Outcome], Corpus, Measure], Awaitable[list[Outcome]]]
        | None
    ) = None
    """A second look at the outcomes, with what only this kind of evidence has."""
    sampled: bool = False
    """The evidence is drawn from the model, and may leave out true things."""
    pooled: bool = False
    """The evidence is gathered for all claims together, so it needs the whole response."""
    binding: bool = False
    """The response was meant to keep to the evidence, so the policy's number rule applies."""


async def _samples(case: Case, units: Sequence[Unit], setup: Setup) -> Gathered:
    samples = case.samples or []
    corpus = await in_thread(corpora.of_samples, samples, question(case))
    if not corpus.passages:
        message = f"None of the {len(samples)} samples is usable: each is empty or a refusal."
        raise SelfCheckError(
            f"{message} Raise max_tokens, or pass other samples.", code="no_samples"
        )
    used = len(corpus.documents)
    message = f"{used} of {len(samples)} samples were used; the rest are empty or refusals."
    return corpus, [Reason(code="unusable_samples", message=message)] * (used < len(samples))


async def _context(case: Case, units: Sequence[Unit], setup: Setup) -> Gathered:
    return await in_thread(corpora.of_context, case), []


async def _knowledge(case: Case, units: Sequence[Unit], setup: Setup) -> Gathered:
    assert setup.knowledge is not None
    statements = [unit.statement for unit in units if unit.checkable]
    english = all(detect(statement) is ENGLISH for statement in statements)
    corpus = await setup.knowledge.retrieve(
        statements, question(case), lambda base: setup.models(english=english and base).embedding
    )
    return corpus, setup.knowledge.reasons


async def _with_prompt_and_citations(
    case: Case, units: Sequence[Unit], outcomes: list[Outcome], context: Corpus, measure: Measure
) -> list[Outcome]:
    """Where the context is silent, the caller's own turns may support a claim."""
    silent = [
        i
        for i, outcome in enumerate(outcomes)
        if outcome.verdict in ("unsupported", "uncertain") and units[i].kind != "absence"
    ]
    prompt = await in_thread(corpora.of_prompt, case, context) if silent else context
    if silent := [i for i in silent if prompt.may_hold(units[i].statement)]:
        for i, outcome in zip(
            silent, await measure([units[i] for i in silent], prompt), strict=True
        ):
            if outcome.verdict == "supported":
                outcomes[i] = replace(outcome, explanation="the prompt says so")
            elif not outcome.number_fault:  # the number is the caller's own
                outcomes[i] = replace(
                    outcomes[i], signals={**outcomes[i].signals, "absent_value": 0}
                )
    return await citations.verify(units, outcomes, context, measure.locally())


async def _without_namesakes(
    case: Case, units: Sequence[Unit], outcomes: list[Outcome], corpus: Corpus, measure: Measure
) -> list[Outcome]:
    """A page that never names the claim's subject is about another, and contradicts nothing."""
    for i, (unit, outcome) in enumerate(zip(units, outcomes, strict=True)):
        if (
            outcome.verdict == "contradicted"
            and detect((passage := outcome.evidence[0][0]).reading) is ENGLISH
        ):
            who, page = ENGLISH.subject(unit.statement) or "", passage.document_id or passage.index
            held = {
                t for p in corpus.passages if (p.document_id or p.index) == page for t in p.terms
            }
            if (
                set(terms(" ".join(names(f"of {who}"))))
                - held
                - set(terms(passage.document_id or ""))
            ):
                why = f"no evidence: the nearest page is not about {who}"
                outcomes[i] = replace(
                    outcome,
                    verdict="unsupported",
                    error_type="entity",
                    explanation=why,
                    evidence=[(passage, "neutral")],
                )
    return outcomes


METHODS: dict[Method, Traits] = {
    "faithfulness": Traits("a context", _context, _with_prompt_and_citations, binding=True),
    "consistency": Traits(
        "samples, or a prompt and the model that wrote the response", _samples, sampled=True
    ),
    "factuality": Traits("a knowledge base", _knowledge, _without_namesakes, pooled=True),
}


def methods_for(case: Case, setup: Setup, *, rewriting: bool = False) -> list[Method]:
    """The methods to run, the deciding one first. Raises if the case lacks what one needs."""
    can_draw = setup.model is not None and (rewriting or bool(messages(case)))
    if case.response is None and not case.sentences and not can_draw:
        lacking = "a model to draw it from" if messages(case) else "a prompt and a model to draw it"
        raise InputError(f"There is no response to check. Pass a response, or {lacking}.")
    if case.risk == "none":
        return []
    by_preference: list[tuple[Method, object]] = [
        ("faithfulness", case.context is not None),
        ("consistency", case.samples),
        ("factuality", setup.knowledge),
        ("faithfulness", tool_results(case)),
        ("consistency", can_draw),
    ]
    possible = [method for method, evidence in by_preference if evidence]
    methods = list(dict.fromkeys(case.methods or possible[:1]))
    for method in methods:
        if method not in possible:
            raise InputError(f"The method {method} needs {METHODS[method].needs}.")
    if not methods:
        needs = "; or ".join(traits.needs for traits in METHODS.values())
        raise InputError(f"There is nothing to check against. Pass {needs}.")
    if at_least(case.risk, "high") and "factuality" in possible and "factuality" not in methods:
        methods.append("factuality")
    return methods
