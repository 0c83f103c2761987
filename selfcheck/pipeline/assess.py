"""One method's look at a response: every claim gets a verdict."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from selfcheck.core.case import Case, Method
from selfcheck.core.result import Claim, Evidence, Span
from selfcheck.core.tasks import in_thread
from selfcheck.pipeline.code import unheard_names
from selfcheck.pipeline.measure import Measure
from selfcheck.pipeline.methods import METHODS
from selfcheck.pipeline.verdicts import Outcome
from selfcheck.pipeline.weights import Weights, of_response
from selfcheck.scorers.corpus import Corpus
from selfcheck.scorers.registry import JUDGED
from selfcheck.text.alignment import carried
from selfcheck.text.units import Unit

_SKIPPED = {
    "refusal": "a refusal",
    "absence": "a refusal",
    "courtesy": "a courtesy, not a claim",
    "question": "a question",
    "transition": "a heading or an introduction",
    "heading": "a heading or an introduction",
    "citation": "a reference to a source",
    "reasoning": "reasoning before the answer",
    "code": "code",
}
# A skipped sentence is read after all if a passage holds this share of its words.
_SUSPECT = 0.4


@dataclass(frozen=True)
class Assessment:
    method: Method
    response: str
    units: Sequence[Unit]
    found: Mapping[Unit, Outcome]
    weights: Mapping[str, Weights]
    corpus: Corpus | None = None

    @property
    def outcomes(self) -> dict[int, Outcome]:
        """Of the units that were not skipped, by position."""
        found = ((n, self.found.get(unit)) for n, unit in enumerate(self.units))
        checked = {n: outcome for n, outcome in found if outcome and outcome.verdict != "skipped"}
        # Saying only, and rightly, that the documents are silent is a refusal.
        declines = all(
            self.units[n].kind == "absence" and o.verdict in ("supported", "uncertain")
            for n, o in checked.items()
        )
        return {} if declines else checked

    def claims(self) -> list[Claim]:
        return [self._claim(number, unit) for number, unit in enumerate(self.units)]

    @property
    def support(self) -> float | None:
        verdicts = [outcome.verdict for outcome in self.outcomes.values()]
        return verdicts.count("supported") / len(verdicts) if verdicts else None

    @property
    def score(self) -> float | None:
        scored = [outcome for outcome in self.outcomes.values() if outcome.score is not None]
        if not scored:
            return None
        models = [o.model for o in scored if o.model]
        return round(of_response([o.score or 0 for o in scored], models, self.weights), 4)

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
        outcome = self.found.get(unit) or _skipped(unit)
        text = self.response[unit.start : unit.end]
        words = (
            carried(outcome.words, unit.statement, text) or [(0, len(text))]
            if outcome.flagged
            else []
        )
        return Claim(
            id=number,
            text=text,
            start=unit.start,
            end=unit.end,
            statement=unit.statement,
            hallucination_score=outcome.score,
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
            spans=[Span(unit.start + start, unit.start + end) for start, end in words],
            basis=outcome.basis_for(unit) if outcome.scores or outcome.score is not None else None,
        )  # fmt: skip


def _skipped(unit: Unit) -> Outcome:
    return Outcome(None, "skipped", _SKIPPED[unit.kind])


def is_checked(unit: Unit, method: Method) -> bool:
    """Samples have no documents that could be silent."""
    return unit.checkable and not (unit.kind == "absence" and METHODS[method].sampled)


async def assess(
    case: Case, units: Sequence[Unit], corpus: Corpus, measure: Measure
) -> dict[Unit, Outcome]:
    """No unit's outcome depends on a later one, so a stream can hand them in as they come."""
    method, response = measure.task.method, case.response or ""
    traits, found = (
        METHODS[method],
        {unit: _skipped(unit) for unit in units if not is_checked(unit, method)},
    )
    claims = [unit for unit in units if unit not in found]
    outcomes = await measure(claims, corpus)
    if traits.review:
        outcomes = await traits.review(case, claims, outcomes, corpus, measure)
    doubted = [unit for unit in found if unit.kind in ("refusal", "courtesy", "transition")]
    doubted = await in_thread(lambda: [u for u in doubted if corpus.holds(u.statement) >= _SUSPECT])
    if doubted and (local := measure.locally()).scorers[0].name not in JUDGED:
        second = zip(
            doubted, await local([replace(u, kind="claim") for u in doubted], corpus), strict=True
        )
        found |= {
            unit: o for unit, o in second if o.verdict == "contradicted" and (o.score or 0) >= 0.8
        }
    band = measure.setup.policy.uncertain_band.get(method, measure.setup.weights["samples"].band)
    for unit in units if traits.sampled else ():
        if unit.kind == "code":
            before = response[: unit.end]
            if unheard := await in_thread(unheard_names, unit.statement, before, corpus, band):
                found[unit] = unheard
    return found | dict(zip(claims, outcomes, strict=True))
