"""What a Checker holds."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from selfcheck.core.case import Case, Method
from selfcheck.core.settings import Sampling
from selfcheck.core.tasks import in_thread
from selfcheck.knowledge.base import Knowledge
from selfcheck.models.embedding import embedding
from selfcheck.models.entailment import entailment
from selfcheck.policy import Policy, at_least
from selfcheck.samplers.base import Sampler
from selfcheck.samplers.calls import Gate
from selfcheck.scorers.base import Models, Preset, Scorer
from selfcheck.scorers.registry import MODEL_FREE, scorers_named
from selfcheck.text.sentences import splitter
from selfcheck.verdict.weights import Weights, fitted

ENGLISH = Models(
    ("cross-encoder/nli-deberta-v3-xsmall", "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"),
    "sentence-transformers/all-MiniLM-L6-v2",
)
MULTILINGUAL = Models(
    ("MoritzLaurer/mDeBERTa-v3-base-mnli-xnli",),
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
)


@dataclass(frozen=True)
class Setup:
    model: Sampler | None
    peers: tuple[Sampler, ...]
    judge: Sampler | None
    is_judge_named: bool
    """If not, it is the model itself, which reads nothing but its own samples."""
    scorers: tuple[Scorer, ...]
    judged: tuple[str, ...]
    """What the judge is asked for."""
    n_samples: int
    knowledge: Knowledge | None
    sampling: Sampling
    policy: Policy
    gate: Gate
    preset: Preset
    nli_model: str | None
    embedding_model: str | None
    nlp: Any
    weights: Mapping[str, Weights] = field(default_factory=fitted)

    @property
    def scorer_names(self) -> set[str]:
        return {scorer.name for scorer in self.scorers}

    @property
    def samplers(self) -> list[Sampler]:
        return [each for each in (self.model, *self.peers, self.judge) if each]

    @property
    def is_as_fitted(self) -> bool:
        """Whether the scorers and models are those that the weights were fitted with."""
        is_usual = self.scorer_names >= {"numbers", "ngram", "bertscore", "nli"}
        return (
            is_usual and self.preset == "default" and not (self.nli_model or self.embedding_model)
        )

    def judge_for(self, method: Method) -> Sampler | None:
        return self.judge if self.is_judge_named or method == "consistency" else None

    def with_named_judge(self) -> "Setup":
        return self if self.is_judge_named else self.without_judge()

    def for_given(self, case: Case) -> "Setup":
        """Samples that the caller brings are sent to no model that was not named as the judge."""
        return self.with_named_judge() if case.samples or case.peer_samples else self

    def for_case(self, case: Case, method: Method) -> "Setup":
        """With the scorers that the risk and the method call for."""
        found = replace(
            self, judged=tuple(n for n in self.judged if n != "opinion" or method == "consistency")
        )
        if not (found.judged and at_least(case.risk, "medium") and self.judge_for(method)):
            found = self.without_judge()
        is_documented = method in ("faithfulness", "factuality")
        if self.preset == "fast" and is_documented and "nli" in found.scorer_names:
            others = tuple(scorer for scorer in found.scorers if scorer.name != "bertscore")
            found = replace(found, scorers=others)  # it would take nearly half of the time
        if (
            method == "faithfulness"
            and at_least(case.risk, "high")
            and "numbers" not in found.scorer_names
        ):
            return replace(
                found, scorers=found.scorers + scorers_named(["numbers"])[0]
            )  # for the number rule
        return found

    def without_judge(self) -> "Setup":
        """With the default scorers, if the judge was all that there was."""
        scorers = self.scorers or scorers_named(None)[0]
        return replace(self, scorers=scorers, judge=None, judged=())

    def models(self, *, english: bool) -> Models:
        default = ENGLISH if english else MULTILINGUAL
        return Models(
            (self.nli_model,) if self.nli_model else default.nli,
            self.embedding_model or default.embedding,
        )

    async def warm(self, *, chinese: bool) -> None:
        loading = asyncio.ensure_future(in_thread(splitter))  # beside the models
        for models in {self.models(english=True), self.models(english=not chinese)}:
            if any(scorer.name not in MODEL_FREE for scorer in self.scorers):
                await embedding(models.embedding).embed(["Ready."])
            for name in models.nli if any(scorer.name == "nli" for scorer in self.scorers) else ():
                await entailment(name).relate([("It is ready.", "It is ready.")])
        await loading
        if self.knowledge:
            await self.knowledge.retrieve(
                ["Ready."], "", lambda english: self.models(english=english).embedding
            )
        for sampler in self.samplers:
            if prepare := getattr(sampler, "prepare", None):
                await prepare()
