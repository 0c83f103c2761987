"""The guard's loop, and the rule for what may reach the user."""

from functools import partial

from selfcheck.core.case import MAX_RESPONSE, Case, Message
from selfcheck.core.errors import InputError
from selfcheck.core.result import Claim, Guarded, Result
from selfcheck.core.tasks import in_thread
from selfcheck.guard.prompts import Prompts
from selfcheck.pipeline.check import check
from selfcheck.pipeline.draw import Draws
from selfcheck.pipeline.setup import Setup
from selfcheck.policy import risk_of
from selfcheck.samplers.base import Request


async def guard(setup: Setup, case: Case) -> Guarded:
    prompts = await in_thread(Prompts, case, setup.policy)
    conversation, setup = prompts.opening(), setup.for_given(case)
    is_drawn = case.response is None and case.prompt
    draws = Draws(setup, conversation) if is_drawn else Draws.of(case, setup)
    is_critical = risk_of(setup.policy, case) == "critical" and setup.model
    amend = partial(_self_checked, setup, draws, prompts, conversation) if is_critical else None
    result, error = await check(case, setup, draws, amend=amend)
    if isinstance(error, InputError):
        raise error
    attempts = [result]
    while setup.model and len(attempts) <= setup.policy.rewrites and (faults := _faults(result)):
        conversation = [*conversation, *prompts.rewrite(result.response or "", faults)]
        # A rewrite is held against the samples of the attempt before, faults and all.
        notes = [r for r in result.reasons if r.code in ("lost_samples", "not_sampling")]
        again = result.model_copy(
            update={"response": None, "sentences": None, "is_cut_off": False, "reasons": []}
        )
        result, _ = await check(
            again, setup, Draws(setup, conversation, is_rewrite=True), notes=notes
        )
        attempts.append(result)
    shown = _may_be_shown(result)
    text = result.response or "" if shown else prompts.fallback
    return Guarded(text=text, fell_back=not shown, result=result, attempts=attempts)


async def _self_checked(
    setup: Setup, draws: Draws, prompts: Prompts, conversation: list[Message], case: Case
) -> Case:
    """At `critical`, the model goes over its own draft before anything else does."""
    assert setup.model is not None
    request = Request(
        [*conversation, *prompts.verify(case.response or "")], setup.sampling.response_temperature
    )
    reply = await draws.calls.ask(setup.model, request, "verification")
    answer = prompts.final_answer(reply.text) if reply.finish == "complete" else ""
    if answer == case.response or not 0 < len(answer) <= MAX_RESPONSE:
        return case
    return case.model_copy(update={"response": answer, "sentences": None})


def _all_claims(result: Result) -> list[Claim]:
    return [*result.claims, *(claim for check in result.cross_checks for claim in check.claims)]


def _faults(result: Result) -> list[Claim]:
    """A knowledge base that is merely silent is no cause for a rewrite."""
    contradicted = [claim for claim in _all_claims(result) if claim.verdict == "contradicted"]
    return list({claim.start: claim for claim in [*result.flagged, *contradicted]}.values())


def _may_be_shown(result: Result) -> bool:
    if result.risk == "critical" or _faults(result):
        return False
    if result.decision == "pass" or any(reason.code == "refusal" for reason in result.reasons):
        return True
    return (
        result.decision == "warn"
        and any(claim.verdict == "supported" for claim in result.claims)
        and not any(claim.verdict == "failed" for claim in _all_claims(result))
        and not any(reason.code in ("unverified", "not_given") for reason in result.reasons)
    )
