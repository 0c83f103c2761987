"""One check, from a Case to its Result."""

import time
import uuid
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import Any

from selfcheck.core.case import MAX_RESPONSE, Case, Message, Method, messages, question
from selfcheck.core.errors import FATAL_CODES, ProviderError, SelfCheckError
from selfcheck.core.events import log_check
from selfcheck.core.progress import report
from selfcheck.core.result import Failure, Provenance, Reason, Result, case_fields
from selfcheck.core.tasks import in_thread
from selfcheck.core.versions import versions
from selfcheck.pipeline import adaptive, claims, sources
from selfcheck.pipeline.assess import Assessment, assess
from selfcheck.pipeline.draw import Draws
from selfcheck.pipeline.plan import Setup, methods_for
from selfcheck.pipeline.scoring import Record, Scoring
from selfcheck.pipeline.summary import summarise
from selfcheck.pipeline.verdicts import Outcome
from selfcheck.policy import at_least, risk_of
from selfcheck.samplers.base import Request
from selfcheck.samplers.calls import Calls
from selfcheck.samplers.failures import scrub
from selfcheck.scorers.corpus import Corpus
from selfcheck.scorers.registry import JUDGED, scorers_named
from selfcheck.text.language import detect
from selfcheck.text.units import Unit

# What was learned while drawing, which a rescored result must not forget.
_OF_THE_DRAW = ("lost_samples", "cut_off", "setting_not_sent", "not_sampling")


class Run:
    """`asking` stands in for the case's prompt when the response is drawn, and is no evidence."""

    def __init__(self, setup: Setup, case: Case, asking: list[Message] | None = None) -> None:
        self.setup, self.started = setup, time.perf_counter()
        self.earlier = case if isinstance(case, Result) else None
        self.case = case.model_copy(update={"risk": risk_of(setup.policy, case)})
        if case.response is None and case.sentences:
            self._fill(response=" ".join(case.sentences))
        self.calls, self.record = Calls(setup.gate), Record()
        self.asking, self.methods = asking, list[Method]()
        self.draws: Draws | None = None
        self.reasons = (
            [r for r in self.earlier.reasons if r.code in _OF_THE_DRAW] if self.earlier else []
        )
        self._units: dict[bool, list[Unit]] = {}

    def inherit(self, attempt: Result) -> None:
        """A rewrite is held against the samples of the attempt before, faults and all."""
        self.reasons += [r for r in attempt.reasons if r.code in ("lost_samples", "not_sampling")]

    async def outcome(
        self, revise: Callable[[str], Awaitable[str]] | None = None
    ) -> tuple[Result, SelfCheckError | None]:
        """A result either way, logged, and the error if it is a failed one."""
        failure = None
        try:
            result = await self._check(revise)
        except SelfCheckError as error:
            failure = error
        except Exception as error:  # one odd case must not end a run of thousands
            failure = SelfCheckError(
                f"The check broke: {type(error).__name__}: {scrub(error)}", code="internal"
            )
            failure.__cause__ = error
        if failure:
            result = self._failure(failure)
        log_check(result)
        return result, failure

    async def _check(self, revise: Callable[[str], Awaitable[str]] | None) -> Result:
        """`revise` may replace the response before it is checked."""
        self.methods = methods_for(self.case, self.setup, rewriting=bool(self.asking))
        await self._draw()
        if revise and (revised := await revise(self.case.response or "")) != self.case.response:
            self.case = self.case.model_copy(update={"response": revised, "sentences": None})
            self._units.clear()
        if not self.methods:
            skipped = Reason(code="skipped", message="The risk is none, so nothing was checked.")
            return self._result(status="skipped", decision="pass", reasons=[skipped])
        if stopped := await self._numbers_first():
            assessments = [stopped]
        else:
            assessments = [await self._assess(method) for method in self.methods]
        found = await in_thread(
            summarise, self.case, assessments, self.setup.policy, self._left_out()
        )
        return self._result(**found)

    def _failure(self, error: SelfCheckError) -> Result:
        """The failed result, which keeps what was drawn."""
        if self.draws:  # too few samples are not kept: a later run would take them for all
            self._fill(response=self.draws.response)
        return self._result(
            status="failed",
            decision="block",
            error=Failure(code=error.code, message=str(error)),
            reasons=[Reason(code=error.code, message=str(error)), *self._of_the_draw()],
        )

    async def _draw(self) -> None:
        setup, case = self.setup, self.case
        wanted = 0
        if "consistency" in self.methods and not case.samples:
            wanted = (
                adaptive.first_round(setup.n_samples)
                if setup.sampling.adaptive
                else setup.n_samples
            )
            if case.response is not None and not any(
                u.checkable for u in await self._split(atomic=False)
            ):
                wanted = 0
        if setup.model is None or not (wanted or case.response is None):
            return
        self.draws = Draws(setup.model, setup.sampling, self.calls, self.asking or messages(case))
        await self.draws.draw(response=case.response is None, up_to=wanted)
        if len(self.draws.response or "") > MAX_RESPONSE:
            raise ProviderError(
                f"The response is past the limit of {MAX_RESPONSE:,} characters; set max_tokens."
            )
        self._fill(response=self.draws.response, samples=self.draws.samples or None)

    def _fill(self, **drawn: Any) -> None:
        self.case = self.case.model_copy(update={k: v for k, v in drawn.items() if v is not None})

    async def _split(self, *, atomic: bool) -> list[Unit]:
        if atomic not in self._units:
            self._units[atomic] = await in_thread(
                lambda: claims.split(self.case, atomic=atomic, nlp=self.setup.nlp)
            )
        return self._units[atomic]

    async def _claims(self, method: Method) -> list[Unit]:
        atomic = (
            method != "consistency"
            and at_least(self.case.risk, "medium")
            and not self.case.sentences
        )
        first_time = atomic not in self._units or method == self.methods[0]
        units = await self._split(atomic=atomic)
        if atomic and first_time and any(s.name == "llm" for s in self._scoring(method).scorers):
            sentences = await self._split(atomic=False)
            try:
                units = self._units[atomic] = await claims.decompose(
                    self.case, sentences, units, self._judge
                )
            except ProviderError as error:
                if error.code in FATAL_CODES:
                    raise
                self.reasons.append(
                    Reason(code="split_by_rule", message=f"Claims were split by rule: {error}")
                )
        return units

    async def _assess(self, method: Method) -> Assessment:
        units, scoring = await self._claims(method), self._scoring(method)
        if not any(unit.checkable for unit in units):
            return Assessment(method, self.case.response or "", units, {})
        if method == "consistency" and self.draws and self.draws.asked:
            await self._draw_until_settled(self.draws, units, scoring.locally())
        corpus = await self._corpus(method, units)
        report(f"Checking {method}")
        return await assess(self.case, units, corpus, scoring)

    async def _draw_until_settled(self, draws: Draws, units: list[Unit], scoring: Scoring) -> None:
        while draws.asked < self.setup.n_samples:
            corpus = await in_thread(sources.of_samples, draws.samples, question(self.case))
            if corpus.passages:
                so_far = await assess(self.case, units, corpus, scoring)
                if adaptive.is_settled(list(so_far.outcomes.values()), len(corpus.documents)):
                    return
            await draws.draw(up_to=adaptive.next_round(draws.asked, self.setup.n_samples))
            self._fill(samples=draws.samples)

    async def _corpus(self, method: Method, units: Sequence[Unit]) -> Corpus:
        if method == "faithfulness":
            return await in_thread(sources.of_context, self.case)
        if method == "factuality":
            assert self.setup.knowledge is not None
            statements = [unit.statement for unit in units if unit.checkable]
            english = all(detect(statement) == "en" for statement in statements)
            corpus = await self.setup.knowledge.retrieve(
                statements,
                question(self.case),
                lambda base_is_english: (
                    self.setup.models(english=english and base_is_english).embedding
                ),
            )
            self.reasons += self.setup.knowledge.reasons
            return corpus
        samples = self.case.samples or []
        corpus = await in_thread(sources.of_samples, samples, question(self.case))
        if not corpus.passages:
            message = f"None of the {len(samples)} samples is usable: each is empty or a refusal."
            raise SelfCheckError(
                f"{message} Raise max_tokens, or pass other samples.", code="no_samples"
            )
        if len(corpus.documents) < len(samples):
            message = (
                f"{len(corpus.documents)} of {len(samples)} samples were used; the rest are empty"
                " or refusals."
            )
            self.reasons.append(Reason(code="unusable_samples", message=message))
        return corpus

    async def _numbers_first(self) -> Assessment | None:
        """The policy's early exit: a number that the context does not bear, before any model."""
        early = self.setup.policy.numbers == "block_early" and at_least(self.case.risk, "high")
        if not early or self.methods[0] != "faithfulness":
            return None
        scoring = replace(
            self._scoring("faithfulness"), scorers=scorers_named(["numbers"]), record=Record()
        )
        units = await self._split(atomic=True)
        if not any(unit.checkable for unit in units):
            return None
        found = await assess(self.case, units, await self._corpus("faithfulness", units), scoring)
        if not any(outcome.number_fault for outcome in found.outcomes.values()):
            return None
        self.record = scoring.record
        left = Outcome(None, "failed", "not checked, as a number already blocks the response")
        return replace(
            found, outcomes={n: o if o.number_fault else left for n, o in found.outcomes.items()}
        )

    def _scoring(self, method: Method) -> Scoring:
        scorers = self.setup.scorers
        if not at_least(self.case.risk, "medium"):
            scorers = tuple(s for s in scorers if s.name not in JUDGED) or scorers_named(None)
        if method == "faithfulness" and at_least(self.case.risk, "high"):  # the number rule
            scorers += (
                () if any(s.name == "numbers" for s in scorers) else scorers_named(["numbers"])
            )
        judge = self._judge if self.setup.judge else None
        return Scoring(self.setup, method, scorers, question(self.case), judge, self.record)

    async def _judge(self, request: Request, usable: Callable[[str], object]) -> str:
        assert self.setup.judge is not None
        return (await self.calls.ask(self.setup.judge, request, "judge", usable)).text

    def _of_the_draw(self) -> list[Reason]:
        return self.reasons + (self.draws.reasons(self.case.response or "") if self.draws else [])

    def _left_out(self) -> list[Reason]:
        risk, setup = self.case.risk, self.setup
        notes = {
            "no_judge": (
                at_least(risk, "medium") and setup.judge is None,
                "There is no judge, so only local scorers ran.",
            ),
            "no_knowledge_base": (
                at_least(risk, "high") and setup.knowledge is None,
                "There is no knowledge base, so facts were not cross-checked.",
            ),
            "other_language": (
                "other" in self.record.languages,
                (
                    "The language is neither English nor Chinese. Multilingual models were used,"
                    " and their accuracy on it is unmeasured."
                ),
            ),
            "uncalibrated": (
                bool(self.record.weights) and not self.record.calibrated,
                (
                    "The weights were not fitted for this set-up, so scores rank claims but are not"
                    " probabilities."
                ),
            ),
        }
        return self._of_the_draw() + [
            Reason(code=c, message=text) for c, (holds, text) in notes.items() if holds
        ]

    def _result(self, **found: Any) -> Result:
        setup, earlier = self.setup, self.earlier.provenance if self.earlier else Provenance()
        drawn = {role: sent for role, sent in earlier.settings.items() if role != "judge"}
        provenance = Provenance(
            call_id=uuid.uuid4().hex,
            model=earlier.model or (setup.model.name if setup.model else None),
            judge=setup.judge.name if setup.judge and "judge" in self.calls.settings else None,
            scorers=self.record.scorers,
            calibrated=self.record.calibrated,
            settings=drawn | dict(sorted(self.calls.settings.items())),
            versions=versions() | {"preset": setup.preset},
        )
        return Result.model_construct(
            **case_fields(self.case),
            **found,
            method=self.methods[0] if self.methods else None,
            usage=self.calls.usage(time.perf_counter() - self.started),
            provenance=provenance,
        )
