"""What a batch would cost, without a call."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from selfcheck.core.case import Case, as_text, documents, messages
from selfcheck.pipeline.draw import request_for
from selfcheck.pipeline.methods import methods_for
from selfcheck.pipeline.setup import Setup
from selfcheck.policy import at_least, risk_of
from selfcheck.samplers import tokens
from selfcheck.samplers.base import Request, Sampler
from selfcheck.samplers.hosted import HostedSampler
from selfcheck.samplers.prices import BATCH_SHARE

# Assumed where the text does not exist yet.
ANSWER_TOKENS = 300
_INSTRUCTION_TOKENS = 300


@dataclass(frozen=True)
class Planned:
    """Calls that are alike, with the tokens in and out of each."""

    sampler: Sampler
    calls: int
    input_tokens: int
    output_tokens: int
    cached: bool = False
    """Whether the first writes the prompt to the provider's cache, and the rest read it."""

    @property
    def cost(self) -> float | None:
        if not isinstance(self.sampler, HostedSampler):
            return 0 if self.sampler.name.startswith("local:") else None
        counts, shared = (self.input_tokens, self.output_tokens), self.input_tokens * self.cached
        first = self.sampler.cost(*counts, written=shared)
        later = self.sampler.cost(*counts, read=shared) if shared else first
        return None if first is None or later is None else first + (self.calls - 1) * later


def estimate(rows: Iterable[Case | str], setup: Setup, *, batched: bool = False) -> dict[str, Any]:
    """The calls are the most that are made without retries; the tokens are a guess."""
    totals = {"rows": 0, "faulty_rows": 0, "calls": 0, "input_tokens": 0, "output_tokens": 0}
    cost: float | None = 0
    for case in rows:
        totals["rows"] += 1
        if isinstance(case, str):
            totals["faulty_rows"] += 1
            continue
        shares = [(p, BATCH_SHARE if batched else 1) for p in _drawing(case, setup, batched)]
        for planned, share in shares + [(p, 1) for p in judging(case, setup)]:
            totals["calls"] += planned.calls
            totals["input_tokens"] += planned.calls * planned.input_tokens
            totals["output_tokens"] += planned.calls * planned.output_tokens
            each = planned.cost
            cost = None if cost is None or each is None else cost + share * each
    return {**totals, "cost": cost}


def draws(case: Case, setup: Setup) -> list[Request]:
    """The most that the check of a case asks of the model."""
    if setup.model is None:
        return []
    case = case.model_copy(update={"risk": risk_of(setup.policy, case)})
    sampled = "consistency" in methods_for(case, setup) and not case.samples
    first = 0 if case.response is None and not case.sentences else 1
    turns, last = messages(case), setup.n_samples * sampled
    return [request_for(turns, setup.sampling, number) for number in range(first, last + 1)]


def _answer_tokens(setup: Setup) -> int:
    return min(setup.sampling.max_tokens or ANSWER_TOKENS, ANSWER_TOKENS)


def _drawing(case: Case, setup: Setup, batched: bool) -> list[Planned]:
    model, requests = setup.model, draws(case, setup)
    if model is None or not requests:
        return []
    first = replace(requests[0], repeated=len(requests) > 1)
    cached = not batched and isinstance(model, HostedSampler) and bool(model.prefixes(first))
    read = tokens.in_prompt(first.messages)
    return [Planned(model, len(requests), read, _answer_tokens(setup), cached)]


def judging(case: Case, setup: Setup) -> list[Planned]:
    case = case.model_copy(update={"risk": risk_of(setup.policy, case)})
    if setup.judge is None or not at_least(case.risk, "medium"):
        return []
    methods, answer = methods_for(case, setup), _answer_tokens(setup)
    response = answer if case.response is None else tokens.about(case.response)
    samples = (len(case.samples or ()) or setup.n_samples) if "consistency" in methods else 0
    names = {scorer.name for scorer in setup.scorers}
    on_documents = len([method for method in methods if method != "consistency"])
    context = sum(tokens.about(as_text(d.content)) for d in documents(case)) or 1000
    read = _INSTRUCTION_TOKENS + response
    found = [(2 * len(names & {"qa", "triples"}) * len(methods), read + context, response)]
    if "llm" in names:
        found += [
            (samples, read + answer, response),
            (on_documents, read + response + context, 2 * response),
        ]
    return [Planned(setup.judge, *entry) for entry in found if entry[0]]
