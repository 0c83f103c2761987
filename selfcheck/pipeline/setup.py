"""What a Checker holds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from selfcheck.core.settings import Sampling
from selfcheck.knowledge.base import Knowledge
from selfcheck.pipeline.weights import Weights, fitted
from selfcheck.policy import Policy
from selfcheck.samplers.base import Sampler
from selfcheck.samplers.calls import Gate
from selfcheck.scorers.base import Models, Preset, Scorer
from selfcheck.scorers.registry import JUDGED, MODEL_FREE
from selfcheck.scorers.runtime.embedding import embedding
from selfcheck.scorers.runtime.entailment import entailment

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
    judge: Sampler | None
    scorers: tuple[Scorer, ...]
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
    def is_as_fitted(self) -> bool:
        """Whether the scorers and models are those that the weights were fitted with."""
        names = {scorer.name for scorer in self.scorers}
        is_usual = names >= {"numbers", "ngram", "bertscore", "nli"} and not names & set(JUDGED)
        return (
            is_usual and self.preset == "default" and not (self.nli_model or self.embedding_model)
        )

    def models(self, *, english: bool) -> Models:
        default = ENGLISH if english else MULTILINGUAL
        return Models(
            (self.nli_model,) if self.nli_model else default.nli,
            self.embedding_model or default.embedding,
        )

    async def warm(self, *, chinese: bool) -> None:
        for models in {self.models(english=True), self.models(english=not chinese)}:
            if any(scorer.name not in MODEL_FREE for scorer in self.scorers):
                await embedding(models.embedding).embed(["Ready."])
            for name in models.nli if any(scorer.name == "nli" for scorer in self.scorers) else ():
                await entailment(name).relate([("It is ready.", "It is ready.")])
        if self.knowledge:
            await self.knowledge.retrieve(
                ["Ready."], "", lambda english: self.models(english=english).embedding
            )
        for sampler in (self.model, self.judge):
            if prepare := getattr(sampler, "prepare", None):
                await prepare()
