"""One method's look at a response: every claim gets a verdict."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from selfcheck.core.case import Case, Method
from selfcheck.core.result import Claim, Evidence
from selfcheck.core.tasks import in_thread
from selfcheck.pipeline import citations, fusion, sources
from selfcheck.pipeline.scoring import Scoring
from selfcheck.pipeline.verdicts import Outcome
from selfcheck.scorers.corpus import Corpus
from selfcheck.text import grammar
from selfcheck.text.language import detect
from selfcheck.text.units import Unit
from selfcheck.text.words import names, terms

_SKIPPED = {
    "refusal": "a refusal",
    "courtesy": "a courtesy, not a claim",
    "question": "a question",
    "heading": "a heading or an introduction",
    "code": "code",
    "advice": "advice, which the samples need not repeat",
}


@dataclass(frozen=True)
class Assessment:
    method: Method
    response: str
    units: Sequence[Unit]
    outcomes: dict[int, Outcome]
    """By position in `units`. The others are skipped."""
    corpus: Corpus | None = None
    weights: fusion.Weights = field(default_factory=fusion.Weights)

    def claims(self) -> list[Claim]:
        return [self._claim(number, unit) for number, unit in enumerate(self.units)]

    @property
    def support(self) -> float | None:
        supported = sum(outcome.verdict == "supported" for outcome in self.outcomes.values())
        return supported / len(self.outcomes) if self.outcomes else None

    @property
    def score(self) -> float | None:
        scores = [outcome.score for outcome in self.outcomes.values() if outcome.score is not None]
        return round(self.weights.of_response(scores), 4) if scores else None

    def trust(self) -> dict[int, bool | None]:
        """For each supported claim, whether its documents are trusted. None if they do not say."""
        documents = self.corpus.documents if self.corpus else {}
        marks = {
            number: {
                documents[passage.index].trusted if passage.kind != "prompt" else None
                for passage, stance in outcome.evidence
                if stance == "supports"
            }
            for number, outcome in self.outcomes.items()
            if outcome.verdict == "supported"
        }
        return {
            n: False if False in said else True if said == {True} else None
            for n, said in marks.items()
        }

    def _claim(self, number: int, unit: Unit) -> Claim:
        outcome = self.outcomes.get(number) or Outcome(None, "skipped", _SKIPPED[unit.kind])
        return Claim(
            id=number,
            text=self.response[unit.start : unit.end],
            start=unit.start,
            end=unit.end,
            statement=unit.statement,
            hallucination_score=None if outcome.score is None else round(outcome.score, 4),
            verdict=outcome.verdict,
            explanation=" ".join(outcome.explanation.split()),
            scores={name: round(score, 4) for name, score in outcome.scores.items()},
            error_type=outcome.error_type,
            evidence=[
                Evidence(
                    kind=p.kind, index=p.index, document_id=p.document_id, text=p.text,
                    stance=stance, start=p.start, end=p.end,
                )
                for p, stance in outcome.evidence
            ],
        )  # fmt: skip


async def assess(case: Case, units: Sequence[Unit], corpus: Corpus, scoring: Scoring) -> Assessment:
    numbers = [number for number, unit in enumerate(units) if unit.checkable]
    checkable = [units[number] for number in numbers]
    outcomes = await scoring(checkable, corpus)
    if scoring.method == "faithfulness":
        outcomes = await _with_prompt(case, checkable, outcomes, corpus, scoring)
        outcomes = await citations.verify(
            checkable, outcomes, corpus, lambda some, cited: scoring.locally()(some, corpus, cited)
        )
    elif scoring.method == "factuality":
        outcomes = [
            _unless_namesake(*each, corpus) for each in zip(checkable, outcomes, strict=True)
        ]
    found = dict(zip(numbers, outcomes, strict=True))
    if scoring.method == "consistency":
        # There are many ways to be right about what one should do.
        found = {n: o for n, o in found.items() if units[n].kind != "advice" or _advice_counts(o)}
    weights = scoring.record.weights.get(scoring.method, fusion.Weights())
    return Assessment(scoring.method, case.response or "", units, found, corpus, weights)


def _advice_counts(outcome: Outcome) -> bool:
    disputed_number = outcome.verdict == "contradicted" and outcome.error_type == "number"
    return outcome.verdict in ("supported", "failed") or disputed_number


async def _with_prompt(
    case: Case, units: list[Unit], outcomes: list[Outcome], context: Corpus, scoring: Scoring
) -> list[Outcome]:
    """Where the context is silent, the caller's own turns may support a claim."""
    silent = [
        i for i, outcome in enumerate(outcomes) if outcome.verdict in ("unsupported", "uncertain")
    ]
    if not silent:
        return outcomes
    prompt = await in_thread(sources.of_prompt, case, context)
    silent = [i for i in silent if _may_hold(prompt, units[i].statement)]
    found = list(outcomes)
    if silent:
        for i, outcome in zip(
            silent, await scoring([units[i] for i in silent], prompt), strict=True
        ):
            if outcome.verdict == "supported":
                found[i] = replace(outcome, explanation="the prompt says so")
            elif found[i].number_fault and not outcome.number_fault:
                found[i] = replace(found[i], number_fault=False)
    return found


def _may_hold(corpus: Corpus, statement: str) -> bool:
    translated = corpus.languages - {detect(statement)}
    return (
        bool(translated) or corpus.coverage(corpus.weights(terms(statement))).max(initial=0) > 0.2
    )


def _unless_namesake(unit: Unit, outcome: Outcome, corpus: Corpus) -> Outcome:
    """A page that never names the claim's subject is about another, and contradicts nothing."""
    who = grammar.subject(unit.statement) or ""
    if outcome.verdict != "contradicted" or not outcome.evidence or not names(f"of {who}"):
        return outcome
    passage = outcome.evidence[0][0]
    page = [
        p
        for p in corpus.passages
        if (p.document_id or p.index) == (passage.document_id or passage.index)
    ]
    held = {term for p in page for term in p.terms} | set(terms(passage.document_id or ""))
    if detect(passage.reading) != "en" or set(terms(" ".join(names(f"of {who}")))) <= held:
        return outcome
    why = f"no evidence: the nearest page is not about {who}"
    return replace(
        outcome,
        verdict="unsupported",
        error_type="entity",
        explanation=why,
        evidence=[(passage, "neutral")],
    )
