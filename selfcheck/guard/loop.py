"""The guard's loop, and the rule for what may reach the user."""

from collections.abc import Awaitable, Callable

from selfcheck.core.case import MAX_RESPONSE, Case, Message
from selfcheck.core.errors import InputError
from selfcheck.core.result import Claim, Guarded, Result
from selfcheck.core.tasks import in_thread
from selfcheck.guard.prompts import Prompts
from selfcheck.pipeline.run import Run
from selfcheck.pipeline.setup import Setup
from selfcheck.samplers.base import Request


async def guard(setup: Setup, case: Case) -> Guarded:
    prompts = await in_thread(Prompts, case, setup.policy)
    conversation = prompts.opening()
    run = Run(setup, case, conversation if case.response is None and case.prompt else None)
    result, error = await run.outcome(_self_check(run, prompts, conversation))
    if isinstance(error, InputError):
        raise error
    attempts = [result]
    while setup.model and len(attempts) <= setup.policy.rewrites and (faults := _faults(result)):
        conversation = [*conversation, *prompts.rewrite(result.response or "", faults)]
        kept = {"response": None, "sentences": None, "samples": result.samples}
        run = Run(setup, case.model_copy(update=kept), conversation)
        run.inherit(result)
        result, _ = await run.outcome()
        attempts.append(result)
    shown = _may_be_shown(result)
    text = result.response or "" if shown else prompts.fallback
    return Guarded(text=text, fell_back=not shown, result=result, attempts=attempts)


def _self_check(
    run: Run, prompts: Prompts, conversation: list[Message]
) -> Callable[[str], Awaitable[str]] | None:
    """At `critical`, the model goes over its own draft before anything else does."""
    model = run.setup.model
    if run.case.risk != "critical" or model is None:
        return None

    async def revise(draft: str) -> str:
        sampling = run.setup.sampling
        request = Request([*conversation, *prompts.verify(draft)], sampling.response_temperature)
        reply = await run.calls.ask(model, request, "verification")
        answer = prompts.final_answer(reply.text) if reply.finish == "complete" else ""
        return answer if 0 < len(answer) <= MAX_RESPONSE else draft

    return revise


def _all_claims(result: Result) -> list[Claim]:
    return [*result.claims, *(claim for check in result.cross_checks for claim in check.claims)]


def _faults(result: Result) -> list[Claim]:
    """A knowledge base that is merely silent is no cause for a rewrite."""
    contradicted = [claim for claim in _all_claims(result) if claim.verdict == "contradicted"]
    return list({claim.start: claim for claim in [*result.flagged, *contradicted]}.values())


def _may_be_shown(result: Result) -> bool:
    if result.risk == "critical":
        return False
    if result.decision == "pass" or any(reason.code == "refusal" for reason in result.reasons):
        return True
    return (
        result.decision == "warn"
        and any(claim.verdict == "supported" for claim in result.claims)
        and not any(claim.verdict in ("contradicted", "failed") for claim in _all_claims(result))
    )
