"""One check, from a Case to its Result."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from selfcheck.claims.statement import Statement
from selfcheck.core.case import Case, Method
from selfcheck.core.errors import SelfCheckError
from selfcheck.core.events import log_check
from selfcheck.core.progress import report
from selfcheck.core.result import Claim, Reason, Result
from selfcheck.core.tasks import in_thread
from selfcheck.pipeline import adaptive, claims, results
from selfcheck.pipeline.assess import assess
from selfcheck.pipeline.draw import Draws
from selfcheck.pipeline.methods import evidence_for, methods_for
from selfcheck.pipeline.results import Assessed
from selfcheck.pipeline.setup import Setup
from selfcheck.policy import at_least, risk_of
from selfcheck.samplers.failures import scrub
from selfcheck.scorers.registry import scorers_named
from selfcheck.verdict.decision import is_wrong_number

Amend = Callable[[Case], Awaitable[Case]]


class Outcome(NamedTuple):
    result: Result
    error: SelfCheckError | None
    """If the result is a failed one."""


def prepared(case: Case, setup: Setup) -> Case:
    response = (
        " ".join(case.sentences) if case.response is None and case.sentences else case.response
    )
    return case.model_copy(update={"risk": risk_of(setup.policy, case), "response": response})


async def check(
    case: Case,
    setup: Setup,
    draws: Draws | None = None,
    *,
    amend: Amend | None = None,
    notes: Sequence[Reason] = (),
    settled: Sequence[Claim] = (),
) -> Outcome:
    """A result either way, logged.

    `amend` may replace what was drawn before it is checked. `notes` are reasons from earlier steps,
    and `settled` the claims that a stream has sent already.
    """
    case, draws, methods = prepared(case, setup), draws or Draws.of(case, setup), list[Method]()
    setup = setup if draws.is_rewrite else setup.for_given(case)
    try:
        methods = methods_for(case, setup, rewriting=draws.is_rewrite)
        case = await _drawn(case, methods, setup, draws)
        if amend:
            case = await amend(case)
        case, found = await _assessed(case, methods, setup, draws, settled, may_draw=not amend)
        result = await in_thread(results.checked, case, found, setup, draws, notes)
    except Exception as error:  # one odd case must not end a run of thousands
        failure = error
        if not isinstance(failure, SelfCheckError):
            message = f"The check broke: {type(error).__name__}: {scrub(error)}"
            failure = SelfCheckError(message, code="internal")
            failure.__cause__ = error
        return Outcome(results.failed(case, methods, setup, draws, failure, notes), failure)
    log_check(result)
    return Outcome(result, None)


def wanted(case: Case, methods: Sequence[Method], setup: Setup) -> int:
    """How many samples are drawn at first."""
    if case.samples or case.peer_samples or "consistency" not in methods:
        return 0
    return adaptive.first_round(setup.n_samples) if setup.sampling.adaptive else setup.n_samples


async def _drawn(case: Case, methods: Sequence[Method], setup: Setup, draws: Draws) -> Case:
    """A given response that states nothing needs no samples."""
    count = wanted(case, methods, setup)
    if count and case.response is not None and not _may_assert(await claims.read(case, setup)):
        count = 0
    await draws.draw(response=case.response is None, up_to=count)
    return draws.filled(case)


def _may_assert(statements: Sequence[Statement]) -> bool:
    return any(
        each.kind not in ("absence", "inaction")
        if each.asserts
        else each.kind == "code" or each.holds_value
        for each in statements
    )


def may_block_early(case: Case, method: Method, setup: Setup) -> bool:
    return (
        setup.policy.numbers == "block_early"
        and at_least(case.risk, "high")
        and method == "faithfulness"
    )


async def _assessed(
    case: Case,
    methods: Sequence[Method],
    setup: Setup,
    draws: Draws,
    settled: Sequence[Claim],
    *,
    may_draw: bool,
) -> tuple[Case, list[Assessed]]:
    if not methods:
        return case, []
    if may_block_early(case, methods[0], setup) and (
        stopped := await _numbers_first(case, setup, draws)
    ):
        return case, [stopped]
    statements = await claims.read(case, setup)
    while (
        may_draw
        and 0 < draws.asked < setup.n_samples
        and not await _is_settled(case, statements, setup, draws)
    ):
        await draws.draw(up_to=adaptive.next_round(draws.asked, setup.n_samples))
        case = draws.filled(case)
    return case, [
        await by_method(
            method, case, statements, setup, draws, settled if method == methods[0] else ()
        )
        for method in methods
    ]


async def by_method(
    method: Method,
    case: Case,
    statements: Sequence[Statement],
    setup: Setup,
    draws: Draws,
    settled: Sequence[Claim] = (),
) -> Assessed:
    """A statement that is among the `settled` claims keeps its verdict."""
    known = {(claim.start, claim.end, claim.statement): claim for claim in settled}
    new = [each for each in statements if (each.start, each.end, each.text) not in known]
    if method == "consistency" and not _may_assert(statements):
        corpus, notes = results.NO_EVIDENCE, list[Reason]()
    else:
        corpus, notes = await evidence_for(method, case, statements, setup, draws.peers(case))
    report(f"Checking {method}")
    found, more = await assess(new, corpus, method, case, setup, draws)
    known |= {(claim.start, claim.end, claim.statement): claim for claim in found}
    listed = [known[each.start, each.end, each.text] for each in statements]
    numbered = [c if c.id == n else c.model_copy(update={"id": n}) for n, c in enumerate(listed)]
    return Assessed(method, numbered, corpus, [*notes, *more])


async def _is_settled(
    case: Case, statements: Sequence[Statement], setup: Setup, draws: Draws
) -> bool:
    try:
        so_far = await by_method("consistency", case, statements, setup.without_judge(), draws)
    except SelfCheckError as error:
        if error.code != "no_samples":
            raise
        return False
    return adaptive.is_settled(so_far.claims, len(so_far.corpus.documents))


async def _numbers_first(case: Case, setup: Setup, draws: Draws) -> Assessed | None:
    """The policy's early exit: a number that the context does not bear, before any model."""
    quick = replace(setup.without_judge(), scorers=scorers_named(["numbers"])[0])
    found = await by_method("faithfulness", case, await claims.read(case, quick), quick, draws)
    if not any(map(is_wrong_number, found.claims)):
        return None
    return found._replace(
        claims=[
            c if is_wrong_number(c) or c.verdict == "skipped" else results.unread(c)
            for c in found.claims
        ]
    )
