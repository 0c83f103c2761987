"""One check, from a Case to its Result."""

import time
import uuid
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

from selfcheck.core.case import MAX_RESPONSE, Case, Message, Method, messages, question
from selfcheck.core.errors import ProviderError, SelfCheckError
from selfcheck.core.events import log_check
from selfcheck.core.progress import report
from selfcheck.core.result import Failure, Provenance, Reason, Result, case_fields
from selfcheck.core.tasks import in_thread
from selfcheck.core.versions import versions
from selfcheck.pipeline import adaptive, claims, corpora
from selfcheck.pipeline.assess import Assessment, assess, is_checked
from selfcheck.pipeline.caveats import caveats
from selfcheck.pipeline.draw import Draws
from selfcheck.pipeline.measure import Measure, Record
from selfcheck.pipeline.methods import METHODS, methods_for
from selfcheck.pipeline.setup import Setup
from selfcheck.pipeline.summary import summarise
from selfcheck.pipeline.verdicts import Outcome
from selfcheck.policy import at_least, risk_of
from selfcheck.samplers.base import Request
from selfcheck.samplers.calls import Calls
from selfcheck.samplers.failures import scrub
from selfcheck.scorers.base import Task
from selfcheck.scorers.registry import JUDGED, scorers_named
from selfcheck.text.kinds import Kind, kind_of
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
            self.fill(response=" ".join(case.sentences))
        self.calls, self.record = Calls(setup.gate), Record()
        self.asking, self.methods = asking, list[Method]()
        self.draws: Draws | None = None
        self.reasons = (
            [r for r in self.earlier.reasons if r.code in _OF_THE_DRAW] if self.earlier else []
        )
        if case.is_cut_off and not self.earlier:
            self.reasons.append(Reason(code="cut_off", message="The response was ended early."))
        self.is_settled = False
        """Whether no more samples are to be drawn."""
        self.assessments: list[Assessment] = []
        self._kinds: dict[str, Kind] = {}
        self._found: dict[Method, dict[Unit, Outcome]] = {}

    def inherit(self, attempt: Result) -> None:
        """A rewrite is held against the samples of the attempt before, faults and all."""
        self.reasons += [r for r in attempt.reasons if r.code in ("lost_samples", "not_sampling")]

    async def outcome(
        self, revise: Callable[[str], Awaitable[str]] | None = None
    ) -> tuple[Result, SelfCheckError | None]:
        """A result either way, logged, and the error if it is a failed one."""
        failure = None
        try:
            result = await self.check(revise)
        except SelfCheckError as error:
            failure = error
        except Exception as error:  # one odd case must not end a run of thousands
            failure = SelfCheckError(
                f"The check broke: {type(error).__name__}: {scrub(error)}", code="internal"
            )
            failure.__cause__ = error
        if failure:
            return self.failure(failure), failure
        log_check(result)
        return result, None

    def plan(self) -> None:
        self.methods = methods_for(self.case, self.setup, rewriting=bool(self.asking))

    async def check(self, revise: Callable[[str], Awaitable[str]] | None = None) -> Result:
        """`revise` may replace the response before it is checked."""
        self.plan()
        await self._draw()
        await self.choose()
        if revise and (revised := await revise(self.case.response or "")) != self.case.response:
            self.case = self.case.model_copy(update={"response": revised, "sentences": None})
        if not self.methods:
            skipped = Reason(code="skipped", message="The risk is none, so nothing was checked.")
            return self._result(status="skipped", decision="pass", reasons=[skipped])
        if stopped := await self._numbers_first():
            self.assessments = [stopped]
        else:
            units = await self.read()
            self.assessments = [await self.assess(method, units) for method in self.methods]
        notes = self._of_the_draw() + caveats(self.case, self.setup, self.methods[0], self.record)
        return self._result(
            **await in_thread(summarise, self.case, self.assessments, self.setup.policy, notes)
        )

    async def choose(self) -> None:
        """Where another draw may take the response's place."""

    def failure(self, error: SelfCheckError) -> Result:
        """The failed result, logged. It keeps what was drawn."""
        if self.draws:  # too few samples are not kept: a later run would take them for all
            self.fill(response=self.case.response or self.draws.response)
        result = self._result(
            status="failed",
            decision="block",
            error=Failure(code=error.code, message=str(error)),
            reasons=[Reason(code=error.code, message=str(error)), *self._of_the_draw()],
        )
        log_check(result)
        return result

    async def _draw(self) -> None:
        """A given response that states nothing needs no samples."""
        if not self.draws and self._wanted() and self.case.response is not None:
            if any(unit.checkable or unit.kind == "code" for unit in await self.read()):
                await self.draw_samples()
        elif self.case.response is None:
            await self.draw_samples()

    def _wanted(self) -> int:
        """How many samples are drawn at first."""
        if self.case.samples or not any(METHODS[method].sampled for method in self.methods):
            return 0
        most = self.setup.n_samples
        return adaptive.first_round(most) if self.setup.sampling.adaptive else most

    async def draw_samples(self) -> None:
        """And the response beside them, if there is none."""
        setup, case = self.setup, self.case
        if setup.model is None or not (self._wanted() or case.response is None):
            return
        self.draws = Draws(setup.model, setup.sampling, self.calls, self.asking or messages(case))
        await self.draws.draw(response=case.response is None, up_to=self._wanted())
        if len(self.draws.response or "") > MAX_RESPONSE:
            raise ProviderError(
                f"The response is past the limit of {MAX_RESPONSE:,} characters; set max_tokens."
            )
        self.fill(response=self.draws.response, samples=self.draws.samples or None)

    def fill(self, **drawn: Any) -> None:
        self.case = self.case.model_copy(update={k: v for k, v in drawn.items() if v is not None})

    @property
    def is_atomic(self) -> bool:
        return at_least(self.case.risk, "medium")

    def kind_of(self, sentence: str) -> Kind:
        return self._kinds.get(sentence) or kind_of(sentence)

    async def read(self) -> list[Unit]:
        return await claims.read(self.case, self.setup, self._kinds, atomic=self.is_atomic)

    async def assess(self, method: Method, units: list[Unit]) -> Assessment:
        """Units that were assessed before keep their outcomes."""
        traits, found, corpus = METHODS[method], self._found.setdefault(method, {}), None
        has_samples = traits.sampled and self.case.samples
        if any(is_checked(u, method) or (has_samples and u.kind == "code") for u in units):
            if traits.sampled and self.draws and self.draws.asked and not self.is_settled:
                await self._draw_until_settled(self.draws, units, self.measure(method).locally())
            corpus, reasons = await traits.gather(self.case, units, self.setup)
            self.reasons += [reason for reason in reasons if reason not in self.reasons]
            report(f"Checking {method}")
            found |= await assess(
                self.case, [u for u in units if u not in found], corpus, self.measure(method)
            )
        return Assessment(
            method, self.case.response or "", units, found, self.setup.weights, corpus
        )

    async def _draw_until_settled(self, draws: Draws, units: list[Unit], measure: Measure) -> None:
        while draws.asked < self.setup.n_samples:
            corpus = await in_thread(corpora.of_samples, draws.samples, question(self.case))
            if corpus.passages:
                so_far = await assess(self.case, units, corpus, measure)
                if adaptive.is_settled(list(so_far.values()), len(corpus.documents)):
                    return
            await draws.draw(up_to=adaptive.next_round(draws.asked, self.setup.n_samples))
            self.fill(samples=draws.samples)

    @property
    def may_block_early(self) -> bool:
        is_on = self.setup.policy.numbers == "block_early" and at_least(self.case.risk, "high")
        return is_on and METHODS[self.methods[0]].binding

    async def _numbers_first(self) -> Assessment | None:
        """The policy's early exit: a number that the context does not bear, before any model."""
        if not self.may_block_early:
            return None
        method = self.methods[0]
        measure = replace(self.measure(method), scorers=scorers_named(["numbers"]), record=Record())
        units = await in_thread(lambda: claims.units(self.case, atomic=True, nlp=self.setup.nlp))
        corpus, _ = await METHODS[method].gather(self.case, units, self.setup)
        found = await assess(self.case, units, corpus, measure)
        if not any(outcome.number_fault for outcome in found.values()):
            return None
        self.record = measure.record
        left = Outcome(None, "failed", "not checked, as a number already blocks the response")
        found = {
            u: o if o.number_fault or o.verdict == "skipped" else left for u, o in found.items()
        }
        return Assessment(
            method, self.case.response or "", units, found, self.setup.weights, corpus
        )

    def measure(self, method: Method) -> Measure:
        setup, case, scorers = self.setup, self.case, self.setup.scorers
        if not at_least(case.risk, "medium"):
            scorers = tuple(s for s in scorers if s.name not in JUDGED) or scorers_named(None)
        if (
            METHODS[method].binding
            and at_least(case.risk, "high")
            and all(s.name != "numbers" for s in scorers)
        ):
            scorers += scorers_named(["numbers"])  # for the number rule
        is_drawn = self.draws and self.draws.response == case.response
        task = Task(
            method, question(case), (), setup.models(english=True), setup.preset,
            self._judge if setup.judge else None, case.response or "",
            self.draws.logprobs if self.draws and is_drawn else None,
        )  # fmt: skip
        # A cross-check has no say in whether the scores are calibrated.
        record = self.record if method == self.methods[0] else replace(self.record)
        return Measure(setup, scorers, task, record)

    async def _judge(self, request: Request, usable: Callable[[str], object]) -> str:
        assert self.setup.judge is not None
        return (await self.calls.ask(self.setup.judge, request, "judge", usable)).text

    def _of_the_draw(self) -> list[Reason]:
        return self.reasons + (self.draws.reasons(self.case.response or "") if self.draws else [])

    def _result(self, **found: Any) -> Result:
        setup, earlier = self.setup, self.earlier.provenance if self.earlier else Provenance()
        drawn = {role: sent for role, sent in earlier.settings.items() if role != "judge"}
        provenance = Provenance(
            call_id=uuid.uuid4().hex,
            model=earlier.model or (setup.model.name if setup.model else None),
            judge=setup.judge.name if setup.judge and "judge" in self.calls.settings else None,
            scorers=self.record.scorers,
            calibrated=bool(self.record.calibrated),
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
