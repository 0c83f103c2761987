"""What a batch would cost, without a call."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from selfcheck.core.case import Case, as_text, documents, messages, steps
from selfcheck.pipeline.check import prepared, wanted
from selfcheck.pipeline.draw import request_for, sampler_for
from selfcheck.pipeline.methods import methods_for
from selfcheck.pipeline.setup import Setup
from selfcheck.samplers import tokens
from selfcheck.samplers.base import Request, Sampler
from selfcheck.samplers.hosted import HostedSampler
from selfcheck.samplers.prices import BATCH_SHARE
from selfcheck.scorers.registry import CLOSER_LOOKS

# Assumed where the text does not exist yet.
ANSWER_TOKENS = 300
_INSTRUCTION_TOKENS = 600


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
    setup = setup.with_named_judge() if batched else setup
    for case in rows:
        totals["rows"] += 1
        if isinstance(case, str):
            totals["faulty_rows"] += 1
            continue
        drawing = _drawing(case, setup, batched)
        shares = [(p, BATCH_SHARE if batched and p.sampler is setup.model else 1) for p in drawing]
        for planned, share in shares + [(p, 1) for p in judging(case, setup)]:
            totals["calls"] += planned.calls
            totals["input_tokens"] += planned.calls * planned.input_tokens
            totals["output_tokens"] += planned.calls * planned.output_tokens
            each = planned.cost
            cost = None if cost is None or each is None else cost + share * each
    return {**totals, "cost": cost}


def draws(case: Case, setup: Setup) -> list[tuple[Sampler, Request]]:
    """The most that the check of a case asks of the model and its peers."""
    case = prepared(case, setup)
    last = setup.n_samples * bool(wanted(case, methods_for(case, setup), setup))
    return [
        (sampler_for(setup, number), request_for(messages(case), setup.sampling, number))
        for number in range(case.response is not None, last + 1)
    ]


def _answer_tokens(setup: Setup) -> int:
    return min(setup.sampling.max_tokens or ANSWER_TOKENS, ANSWER_TOKENS)


def _drawing(case: Case, setup: Setup, batched: bool) -> Iterator[Planned]:
    asked = draws(case, setup)
    for model in {id(sampler): sampler for sampler, _ in asked}.values():
        requests = [request for sampler, request in asked if sampler is model]
        first = replace(requests[0], repeated=len(requests) > 1)
        cached = not batched and isinstance(model, HostedSampler) and bool(model.prefixes(first))
        yield Planned(
            model, len(requests), tokens.in_prompt(first.messages), _answer_tokens(setup), cached
        )


def judging(case: Case, setup: Setup) -> list[Planned]:
    case, answer, found = prepared(case, setup), _answer_tokens(setup), []
    response = answer if case.response is None else tokens.about(case.response)
    given = [*(d.content for d in documents(case)), *(step.result for step in steps(case))]
    context = sum(tokens.about(as_text(content)) for content in given) or 1000
    samples = len(case.samples or ()) + len(case.peer_samples or ()) or setup.n_samples
    for method in methods_for(case, setup):
        used = setup.for_given(case).for_case(case, method)
        evidence = {"consistency": samples * answer, "reference": 0}.get(method, context)
        for name in used.judged if used.judge else ():
            read = _INSTRUCTION_TOKENS + 2 * response + evidence * (name != "opinion")
            found.append(Planned(used.judge, 1 + (name in CLOSER_LOOKS), read, 2 * response))  # type: ignore[arg-type]
    return found
