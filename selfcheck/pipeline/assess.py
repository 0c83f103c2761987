"""One method's look at some statements: the local scorers, then the judge, then a verdict."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from selfcheck.claims.statement import Statement
from selfcheck.core.case import Case, Method, question
from selfcheck.core.errors import FATAL_CODES, ProviderError
from selfcheck.core.result import Claim, Reason
from selfcheck.core.tasks import gather, in_thread
from selfcheck.evidence.corpus import Corpus
from selfcheck.pipeline.draw import Draws
from selfcheck.pipeline.local import Read, read_locally
from selfcheck.pipeline.setup import Setup
from selfcheck.samplers.base import Reply, Request
from selfcheck.scorers.base import FAILED, Finding, Task
from selfcheck.scorers.judge import ASKED
from selfcheck.scorers.registry import CLOSER_LOOKS
from selfcheck.verdict.explanation import concluded


async def assess(
    statements: Sequence[Statement],
    corpus: Corpus,
    method: Method,
    case: Case,
    setup: Setup,
    draws: Draws,
) -> tuple[list[Claim], list[Reason]]:
    """No claim's verdict depends on a later one, so a stream can hand them in as they come."""
    setup, response = setup.for_case(case, method), case.response or ""
    task = Task(
        method, question(case), (), setup.models(english=True), setup.preset, response,
        draws.logprobs if draws.response == response else None,
        setup.judge is not None and setup.judge.name == draws.writer(case),
    )  # fmt: skip
    read, notes = await read_locally(statements, corpus, task, setup), list[Reason]()

    def conclude() -> list[Claim]:
        return [concluded(*each, response, method, setup.policy, setup.weights) for each in read]

    claims = await in_thread(conclude)
    for is_closer in (False, True) if corpus.passages else ():
        if names := [name for name in setup.judged if (name in CLOSER_LOOKS) == is_closer]:
            asked = [
                n
                for n, claim in enumerate(claims)
                if _asks(claim, read[n], setup, is_closer=is_closer)
            ]
            own = replace(task, probes=[read[n][0] for n in asked])
            replies = await gather(
                partial(_judged, name, own, setup, draws) for name in names if asked
            )
            for name, (findings, why) in zip(names, replies, strict=False):
                notes += why
                for n, found in zip(asked, findings, strict=True):
                    read[n] = _with(read[n], name, found)
            claims = await in_thread(conclude)
    return claims, notes


def _asks(claim: Claim, read: Read, setup: Setup, *, is_closer: bool) -> bool:
    probe, findings = read
    is_only = not setup.scorers and not (is_closer and "llm" in setup.judged)
    if is_closer:
        is_doubted = is_only or claim.verdict not in ("supported", "skipped")
        return is_doubted and bool(probe.excerpts)
    if probe.claim.kind == "reasoning" or (probe.claim.asserts and findings is None):
        return False
    if setup.preset == "fast" and not is_only:
        return claim.verdict not in ("supported", "skipped")
    low, high = (0, 1) if is_only else setup.policy.unsure or (0, 1)
    return low <= (claim.hallucination_score or 0) <= high


def _with(read: Read, name: str, found: Finding) -> Read:
    """Text that seems to assert nothing stays so, unless the judge finds fault with it."""
    probe, findings = read
    if not probe.claim.asserts and (
        found is FAILED or (findings is None and (found.score or 0) <= 0.5)
    ):
        return read
    return probe, {**(findings or {}), name: found}


async def _judged(
    name: str, task: Task, setup: Setup, draws: Draws
) -> tuple[list[Finding], list[Reason]]:
    """A judge that the user did not name may fail, and so may an opinion: the rest then stands."""
    judge = setup.judge
    assert judge is not None

    async def ask(request: Request, usable: Callable[[str], object]) -> Reply:
        return await draws.calls.ask(judge, request, "judge", usable)

    cause = "its replies could not be read"
    is_needed = setup.is_judge_named and (name != "opinion" or setup.judged == (name,))
    try:
        findings = await ASKED[name](task, ask)
    except ProviderError as error:
        if is_needed or (
            error.code in FATAL_CODES and (setup.is_judge_named or error.code == "budget")
        ):
            raise
        findings, cause = [FAILED] * len(task.probes), str(error).rstrip(".")
    if is_needed or FAILED not in findings:
        return findings, []
    what = "opinion" if name == "opinion" else "ruling"
    message = (
        f"{judge.name} gave no usable {what} on some claims, so other scorers decide: {cause}."
    )
    return [Finding(None) if each is FAILED else each for each in findings], [
        Reason(code="judge_unusable", message=message)
    ]
