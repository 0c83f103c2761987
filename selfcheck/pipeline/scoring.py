"""Running the scorers over claims and one corpus, and fusing what they find."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real

from selfcheck.core.case import Method
from selfcheck.core.errors import SelfCheckError
from selfcheck.core.tasks import in_thread
from selfcheck.pipeline import evidence, fusion, verdicts
from selfcheck.pipeline.plan import Setup
from selfcheck.pipeline.verdicts import Outcome
from selfcheck.samplers.failures import scrub
from selfcheck.scorers.base import Finding, Judge, Scorer, Task
from selfcheck.scorers.corpus import Corpus
from selfcheck.scorers.registry import CLOSER_LOOKS, JUDGED, MODEL_FREE
from selfcheck.scorers.runtime.embedding import embedding
from selfcheck.text.language import Language, detect, has_han
from selfcheck.text.units import Unit
from selfcheck.text.windows import windows


@dataclass
class Record:
    """What the scoring of one check used."""

    scorers: dict[str, str] = field(default_factory=dict)
    languages: set[Language] = field(default_factory=set)
    weights: dict[Method, fusion.Weights] = field(default_factory=dict)

    @property
    def calibrated(self) -> bool:
        judged = any(name in JUDGED for name in self.scorers)
        return bool(self.weights) and not judged and next(iter(self.weights.values())).calibrated


@dataclass(frozen=True)
class Scoring:
    setup: Setup
    method: Method
    scorers: tuple[Scorer, ...]
    question: str
    judge: Judge | None
    record: Record

    def locally(self) -> "Scoring":
        """The same without the judge, unless that is all there is."""
        local = tuple(s for s in self.scorers if s.name not in JUDGED)
        return replace(self, scorers=local or self.scorers)

    async def __call__(
        self, units: Sequence[Unit], corpus: Corpus, within: Sequence[Collection[int]] | None = None
    ) -> list[Outcome]:
        if not corpus.passages:
            return [verdicts.without_evidence() for _ in units]
        # A very long claim is checked in windows, and is as bad as its worst.
        pieces = [
            (i, u.statement[a:b]) for i, u in enumerate(units) for a, b in windows(u.statement)
        ]
        statements = [text for _, text in pieces]
        languages = await in_thread(_languages, statements, corpus)
        self.record.languages |= languages
        models = self.setup.models(english=languages == {"en"})
        model_free = all(scorer.name in MODEL_FREE for scorer in self.scorers)
        probes = await evidence.select(
            statements,
            corpus,
            self.method,
            None if model_free else embedding(models.embedding),
            [within[i] for i, _ in pieces] if within else None,
        )
        task = Task(self.method, self.question, probes, models, self.setup.preset, self.judge)
        outcomes = await self._outcomes(task, languages)
        worst: dict[int, Outcome] = {}
        for (i, _), outcome in zip(pieces, outcomes, strict=True):
            worst[i] = max(worst.get(i, outcome), outcome, key=verdicts.severity)
        return [worst[i] for i in range(len(units))]

    async def _outcomes(self, task: Task, languages: set[Language]) -> list[Outcome]:
        local = [s for s in self.scorers if s.name not in JUDGED]
        findings: list[dict[str, Finding | None]] = [{} for _ in task.probes]
        everything = list(range(len(findings)))
        for scorer in local:
            await self._run(scorer, task, everything, findings)
        own_models = bool(self.setup.nli_model or self.setup.embedding_model)
        weights = fusion.weights_for(
            task, [s.name for s in local], languages, own_models=own_models
        )
        self.record.weights.setdefault(self.method, weights)
        users = self.setup.policy.uncertain_band.get(self.method)
        band = verdicts.Band(*users or weights.band, is_users=users is not None)

        def conclude() -> list[Outcome]:
            scores = weights.fuse(findings)
            return [
                verdicts.conclude(task, *each, band)
                for each in zip(task.probes, findings, scores, strict=True)
            ]

        outcomes = await in_thread(conclude)
        for scorer in self.scorers:
            if scorer.name in JUDGED:
                only_doubtful = local and (scorer.name in CLOSER_LOOKS or task.preset == "fast")
                asked = [
                    i for i in everything if not only_doubtful or outcomes[i].verdict != "supported"
                ]
                await self._run(scorer, task, asked, findings)
                outcomes = await in_thread(conclude)
        return outcomes

    async def _run(
        self,
        scorer: Scorer,
        task: Task,
        asked: list[int],
        findings: list[dict[str, Finding | None]],
    ) -> None:
        if not asked:
            return
        try:
            found = list(await scorer.score(replace(task, probes=[task.probes[i] for i in asked])))
            for i, item in zip(asked, found, strict=True):
                findings[i][scorer.name] = _finding(item)
        except SelfCheckError:
            raise
        except Exception as error:  # it may be the user's own
            message = f"The scorer {scorer.name} failed: {type(error).__name__}: {scrub(error)}"
            raise SelfCheckError(message, code="scorer") from error
        used: dict[str, list[str | None]] = {
            "nli": [task.models.nli, task.models.confirming_nli],
            "bertscore": [task.models.embedding],
        }
        self.record.scorers[scorer.name] = ", ".join(filter(None, used.get(scorer.name, ())))


def _finding(item: object) -> Finding | None:
    """Anything but a score from 0 to 1 leaves the claim unchecked."""
    found = Finding(float(item)) if isinstance(item, Real) else item
    if isinstance(found, Finding) and math.isfinite(found.score) and 0 <= found.score <= 1:
        return found
    return None


def _languages(statements: Sequence[str], corpus: Corpus) -> set[Language]:
    chinese: set[Language] = {"zh" for s in statements if has_han(s) and detect(s) == "zh"}
    return {detect(" ".join(statements))} | chinese | corpus.languages
