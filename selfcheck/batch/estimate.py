"""What a batch would cost, without a call."""

import math
from collections.abc import Iterable
from typing import Any

from selfcheck.core.case import Case, as_text, documents, messages, text_of
from selfcheck.pipeline.plan import Setup, methods_for
from selfcheck.policy import at_least, risk_of
from selfcheck.samplers.prices import price

# Assumed where the text does not exist yet.
ANSWER_TOKENS = 300
_INSTRUCTION_TOKENS = 300


def _tokens(text: str) -> int:
    """About four bytes a token, which suits both English and Chinese."""
    return math.ceil(len(text.encode()) / 4)


def estimate(rows: Iterable[Case | str], setup: Setup) -> dict[str, Any]:
    """The calls are the most that are made without retries; the tokens are a guess."""
    totals = {"rows": 0, "faulty_rows": 0, "calls": 0, "input_tokens": 0, "output_tokens": 0}
    cost: float | None = 0
    for case in rows:
        totals["rows"] += 1
        if isinstance(case, str):
            totals["faulty_rows"] += 1
            continue
        for name, calls, read, written in _calls(case, setup):
            totals["calls"] += calls
            totals["input_tokens"] += calls * read
            totals["output_tokens"] += calls * written
            each = 0 if name.startswith("local:") else price(name, read, written)
            cost = None if cost is None or each is None else cost + calls * each
    return {**totals, "cost": cost}


def _calls(case: Case, setup: Setup) -> list[tuple[str, int, int, int]]:
    """The model, the number of calls, and the tokens in and out of each."""
    case = case.model_copy(update={"risk": risk_of(setup.policy, case)})
    methods = methods_for(case, setup)
    answer = min(setup.sampling.max_tokens or ANSWER_TOKENS, ANSWER_TOKENS)
    response = answer if case.response is None else _tokens(case.response)
    samples = (len(case.samples or ()) or setup.n_samples) if "consistency" in methods else 0
    found = []
    if setup.model:
        draws = (case.response is None and not case.sentences) + (0 if case.samples else samples)
        found.append(
            (setup.model.name, draws, sum(_tokens(text_of(m)) for m in messages(case)), answer)
        )
    names = {scorer.name for scorer in setup.scorers}
    if setup.judge and at_least(case.risk, "medium"):
        on_documents = len([method for method in methods if method != "consistency"])
        context = sum(_tokens(as_text(d.content)) for d in documents(case)) or 1000
        read = _INSTRUCTION_TOKENS + response
        if "llm" in names:
            found.append((setup.judge.name, samples, read + answer, response))
            found.append(
                (setup.judge.name, bool(on_documents and not case.sentences), read, 2 * response)
            )
            found.append((setup.judge.name, on_documents, read + context, response))
        found.append(
            (
                setup.judge.name,
                2 * len(names & {"qa", "triples"}) * len(methods),
                read + context,
                response,
            )
        )
    return [entry for entry in found if entry[1]]
