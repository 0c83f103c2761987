"""Running the scorers over claims and their evidence, for the verdict model."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real

from selfcheck.core.errors import SelfCheckError
from selfcheck.core.tasks import in_thread
from selfcheck.pipeline import evidence, verdicts
from selfcheck.pipeline.setup import Setup
from selfcheck.pipeline.verdicts import Outcome
from selfcheck.samplers.failures import scrub
from selfcheck.scorers.base import Finding, Probe, Scorer, Task
from selfcheck.scorers.corpus import Corpus
from selfcheck.scorers.registry import CLOSER_LOOKS, JUDGED, MODEL_FREE
from selfcheck.scorers.runtime.embedding import embedding
from selfcheck.text.language import detect
from selfcheck.text.units import Unit
from selfcheck.text.windows import windows

Findings = list[dict[str, Finding | None]]


@dataclass
class Record:
    """What the scoring of one check used."""

    scorers: dict[str, str] = field(default_factory=dict)
    languages: set[str] = field(default_factory=set)
    calibrated: bool | None = None
    """Whether the first method's weights were fitted for this set-up."""


@dataclass(frozen=True)
class Measure:
    setup: Setup
    scorers: tuple[Scorer, ...]
    task: Task
    """Without probes and models, which depend on the claims."""
    record: Record

    def locally(self) -> "Measure":
        """The same without the judge, unless that is all there is."""
        return replace(
            self, scorers=tuple(s for s in self.scorers if s.name not in JUDGED) or self.scorers
        )

    async def __call__(
        self, units: Sequence[Unit], corpus: Corpus, within: Sequence[Collection[int]] | None = None
    ) -> list[Outcome]:
        # A very long claim is checked in windows, and is as bad as its worst.
        pieces = [(i, a, b) for i, unit in enumerate(units) for a, b in windows(unit.statement)]
        probes = [
            Probe(
                units[i].statement[a:b],
                (),
                corpus,
                kind=units[i].kind,
                span=(units[i].start, units[i].end),
            )
            for i, a, b in pieces
        ]
        codes = [detect(probe.statement).code for probe in probes]
        self.record.languages |= {*codes, *corpus.languages}
        english = [{code, *corpus.languages} == {"en"} for code in codes]
        findings: Findings = [{} for _ in probes]
        for is_english in sorted(set(english)) if corpus.passages else ():
            models = self.setup.models(english=is_english)
            asked = [n for n, each in enumerate(english) if each == is_english]
            embedder = (
                None
                if all(s.name in MODEL_FREE for s in self.scorers)
                else embedding(models.embedding)
            )
            allowed = [within[pieces[n][0]] for n in asked] if within else None
            chosen = await evidence.select(
                [probes[n] for n in asked], self.task.question, embedder, allowed
            )
            for n, probe in zip(asked, chosen, strict=True):
                probes[n] = probe
            for scorer in self.scorers:
                if scorer.name not in JUDGED:
                    await self._run(
                        scorer, replace(self.task, probes=probes, models=models), asked, findings
                    )
        found: dict[int, Outcome] = {}
        for (i, start, _), outcome in zip(
            pieces, await self._judged(probes, english, findings), strict=True
        ):
            outcome = replace(outcome, words=[(start + a, start + b) for a, b in outcome.words])
            found[i] = max(found.get(i, outcome), outcome, key=verdicts.severity)
        return [found[i] for i in range(len(units))]

    async def _judged(
        self, probes: list[Probe], english: list[bool], findings: Findings
    ) -> list[Outcome]:
        """The verdicts by the local scorers, and again after each of the judge's."""

        def conclude() -> list[Outcome]:
            return [self._conclude(*each) for each in zip(probes, english, findings, strict=True)]

        outcomes = await in_thread(conclude)
        has_local = any(scorer.name not in JUDGED for scorer in self.scorers)
        for scorer in self.scorers:
            if scorer.name in JUDGED:
                asked = [
                    n
                    for n, outcome in enumerate(outcomes)
                    if not has_local or self._asks(scorer.name, outcome)
                ]
                await self._run(scorer, replace(self.task, probes=probes), asked, findings)
                keeps_flags = scorer.name in CLOSER_LOOKS and has_local
                outcomes = [
                    old if keeps_flags and old.flagged and not new.flagged else new
                    for old, new in zip(outcomes, await in_thread(conclude), strict=True)
                ]
        return outcomes

    def _asks(self, scorer: str, outcome: Outcome) -> bool:
        if scorer in CLOSER_LOOKS or self.setup.preset == "fast":
            return outcome.verdict not in ("supported", "skipped")
        unsure = self.setup.policy.unsure
        return unsure is None or unsure[0] <= (outcome.score or 0) <= unsure[1]

    def _conclude(self, probe: Probe, is_english: bool, findings: verdicts.Findings) -> Outcome:
        if not probe.excerpts:
            return verdicts.without_evidence(probe)
        policy, method = self.setup.policy, self.task.method
        name = _weights_for(probe, findings, is_english=is_english)
        weights = self.setup.weights[name]
        is_fitted = (
            "nli" in findings
            and self.setup.is_as_fitted
            and not probe.is_translated
            and (is_english or not probe.corpus.is_sampled)
        )
        is_fitted &= (
            probe.corpus.passages[0].kind != "knowledge" and "other" not in self.record.languages
        )
        self.record.calibrated = is_fitted and self.record.calibrated is not False
        band = policy.uncertain_band.get(method, weights.band)
        outcome = verdicts.conclude(probe, findings, weights, band, policy.weights.get(method, {}))
        return replace(outcome, model=name)

    async def _run(self, scorer: Scorer, task: Task, asked: list[int], findings: Findings) -> None:
        if not (asked := [n for n in asked if task.probes[n].excerpts]):
            return
        try:
            found = list(await scorer.score(replace(task, probes=[task.probes[n] for n in asked])))
            for n, item in zip(asked, found, strict=True):
                findings[n][scorer.name] = _finding(item)
        except SelfCheckError:
            raise
        except Exception as error:  # it may be the user's own
            message = f"The scorer {scorer.name} failed: {type(error).__name__}: {scrub(error)}"
            raise SelfCheckError(message, code="scorer") from error
        if any(not isinstance(item, Finding) or item.score is not None for item in found):
            used = {"nli": ", ".join(task.models.nli), "bertscore": task.models.embedding}
            self.record.scorers[scorer.name] = used.get(scorer.name, "")


def _weights_for(probe: Probe, findings: verdicts.Findings, *, is_english: bool) -> str:
    if "nli" not in findings:
        return "unfitted"
    if probe.corpus.is_sampled:
        grouped = findings.get("entropy")
        return "answer" if grouped and grouped.signals else "samples"
    return "silence" if probe.kind == "absence" else "documents" if is_english else "multilingual"


def _finding(item: object) -> Finding | None:
    """Anything but a score from 0 to 1 leaves the claim unchecked."""
    if isinstance(item, Real):
        return Finding(float(item)) if math.isfinite(item) and 0 <= float(item) <= 1 else None
    return item if isinstance(item, Finding) else None
