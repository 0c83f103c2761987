"""What a Checker holds, and which of it a case needs."""

from dataclasses import dataclass
from typing import Any

from selfcheck.core.case import Case, Method, messages
from selfcheck.core.errors import InputError
from selfcheck.core.settings import Sampling
from selfcheck.core.tasks import in_thread
from selfcheck.knowledge.base import Knowledge
from selfcheck.policy import Policy, at_least
from selfcheck.samplers.base import Sampler
from selfcheck.samplers.calls import Gate
from selfcheck.scorers.base import Models, Preset, Scorer
from selfcheck.scorers.registry import MODEL_FREE
from selfcheck.scorers.runtime.embedding import embedding
from selfcheck.scorers.runtime.entailment import entailment
from selfcheck.text.sentences import split

_ENGLISH = Models(
    nli="cross-encoder/nli-deberta-v3-xsmall",
    confirming_nli="MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli",
    embedding="sentence-transformers/all-MiniLM-L6-v2",
)
_MULTILINGUAL = Models(
    nli="MoritzLaurer/mDeBERTa-v3-base-mnli-xnli",
    confirming_nli=None,
    embedding="sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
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

    def models(self, *, english: bool) -> Models:
        default = _ENGLISH if english else _MULTILINGUAL
        return Models(
            nli=self.nli_model or default.nli,
            confirming_nli=None if self.nli_model else default.confirming_nli,
            embedding=self.embedding_model or default.embedding,
        )

    async def warm(self, *, chinese: bool) -> None:
        await in_thread(split, "Dr. Lee left. She won.")
        names = {scorer.name for scorer in self.scorers}
        for models in {self.models(english=True), self.models(english=not chinese)}:
            if not names <= set(MODEL_FREE):
                await embedding(models.embedding).embed(["Ready."])
            for name in (models.nli, models.confirming_nli) if "nli" in names else ():
                if name:
                    await entailment(name).relate([("It is ready.", "It is ready.")])
        if self.knowledge:
            await self.knowledge.retrieve(
                ["Ready."], "", lambda english: self.models(english=english).embedding
            )
        for sampler in (self.model, self.judge):
            if prepare := getattr(sampler, "prepare", None):
                await prepare()


def methods_for(case: Case, setup: Setup, *, rewriting: bool = False) -> list[Method]:
    """The methods to run, the deciding one first. Raises if the case lacks what one needs."""
    can_draw = setup.model is not None and (rewriting or bool(messages(case)))
    if case.response is None and not case.sentences and not can_draw:
        lacking = "a model to draw it from" if messages(case) else "a prompt and a model to draw it"
        raise InputError(f"There is no response to check. Pass a response, or {lacking}.")
    if case.risk == "none":
        return []
    possible: dict[Method, bool] = {
        "faithfulness": case.context is not None,
        "consistency": bool(case.samples) or can_draw,
        "factuality": setup.knowledge is not None,
    }
    needs = {
        "faithfulness": "a context",
        "consistency": "samples, or a prompt and the model that wrote the response",
        "factuality": "a knowledge base",
    }
    methods = list(dict.fromkeys(case.methods or ()))
    for method in methods:
        if not possible[method]:
            raise InputError(f"The method {method} needs {needs[method]}.")
    if not methods:
        possible["consistency"] &= bool(case.samples) or not possible["factuality"]
        methods = [method for method, fits in possible.items() if fits][:1]
    if not methods:
        raise InputError(f"There is nothing to check against. Pass {'; or '.join(needs.values())}.")
    if at_least(case.risk, "high") and possible["factuality"] and "factuality" not in methods:
        methods.append("factuality")
    return methods
