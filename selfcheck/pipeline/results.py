"""Putting a Result together, with what it should say about the way in which it was made."""

import uuid
from collections.abc import Sequence
from typing import Any, NamedTuple

from selfcheck.core.case import Case, Method
from selfcheck.core.errors import SelfCheckError
from selfcheck.core.events import log_check
from selfcheck.core.result import (
    Basis,
    Claim,
    CrossCheck,
    Failure,
    Provenance,
    Reason,
    Result,
    case_fields,
)
from selfcheck.core.versions import versions
from selfcheck.evidence.corpus import Corpus
from selfcheck.pipeline.caveats import caveats
from selfcheck.pipeline.claims import leaves_out
from selfcheck.pipeline.draw import Draws
from selfcheck.pipeline.setup import Setup
from selfcheck.text.language import detect
from selfcheck.verdict import summary
from selfcheck.verdict.decision import counted, kind
from selfcheck.verdict.trust import trust

NO_EVIDENCE = Corpus([], {}, kind="sample")
# What was learned while drawing, which a rescored result must not forget.
_OF_THE_DRAW = ("lost_samples", "cut_off", "setting_not_sent", "not_sampling")


class Assessed(NamedTuple):
    method: Method
    claims: list[Claim]
    corpus: Corpus
    notes: list[Reason]


def unread(claim: Claim) -> Claim:
    return Claim(
        **claim.model_dump(include={"id", "text", "start", "end", "statement"}),
        verdict="failed",
        explanation="not checked, as a number already blocks the response",
        basis=Basis(kind=kind(claim), facts=["failed"]),
    )


def checked(
    case: Case, found: Sequence[Assessed], setup: Setup, draws: Draws, notes: Sequence[Reason]
) -> Result:
    if not found:
        skipped = Reason(code="skipped", message="The risk is none, so nothing was checked.")
        return _result(case, setup, draws, {}, status="skipped", decision="pass", reasons=[skipped])
    first, scored = found[0], counted(found[0].claims)
    if scored and all(claim.verdict == "failed" for claim in scored):
        raise SelfCheckError(
            f"No claim could be checked: {scored[0].explanation}.", code="unchecked"
        )
    codes = {detect(claim.statement).code for claim in scored}
    languages = codes | first.corpus.languages if scored else set()
    is_fitted = setup.is_as_fitted and _is_like_training(first, codes)
    trusted_support, untrusted = trust(
        [(each.claims, each.corpus.documents) for each in found if each.method != "reference"]
        or [(first.claims, {})]
    )
    notes = [
        *untrusted,
        *notes,
        *(note for each in found for note in each.notes),
        *_of_the_draw(case, draws),
    ]
    notes += caveats(
        case,
        setup,
        first.method,
        languages,
        is_uncalibrated=bool(scored and first.corpus.passages) and not is_fitted,
    )
    if case.sentences and leaves_out(case.response or "", first.claims):
        notes.append(
            Reason(code="partly_checked", message="`sentences` leaves out part of the response.")
        )
    distinct = list({(note.code, note.message): note for note in notes}.values())
    decision, reasons = summary.summarise(
        {each.method: each.claims for each in found}, case.risk, setup.policy, distinct
    )
    checks = [
        CrossCheck(
            method=each.method,
            hallucination_score=summary.score(each.claims, each.method, setup.weights),
            support=summary.support(each.claims),
            claims=each.claims,
        )
        for each in found
    ]
    made = {"scorers": _scorers(found, setup), "calibrated": bool(scored) and is_fitted}
    return _result(
        case,
        setup,
        draws,
        made,
        **dict(checks[0]),
        status="checked" if scored else "abstained",
        cross_checks=checks[1:],
        trusted_support=trusted_support,
        decision=decision,
        reasons=reasons,
    )


def failed(
    case: Case,
    methods: Sequence[Method],
    setup: Setup,
    draws: Draws,
    error: SelfCheckError,
    notes: Sequence[Reason] = (),
) -> Result:
    """The result, logged. Too few samples are not kept: a later run would take them for all."""
    case = case.model_copy(update={"response": case.response or draws.response or case.response})
    result = _result(
        case, setup, draws, {}, method=next(iter(methods), None), status="failed", decision="block",
        error=Failure(code=error.code, message=str(error)),
        reasons=[Reason(code=error.code, message=str(error)), *notes, *_of_the_draw(case, draws)],
    )  # fmt: skip
    log_check(result)
    return result


def _is_like_training(first: Assessed, codes: set[str]) -> bool:
    known = {"en"} if first.corpus.is_sampled else {"en", "zh"}
    return first.method != "factuality" and codes <= first.corpus.languages <= known


def _scorers(found: Sequence[Assessed], setup: Setup) -> dict[str, str]:
    """Each scorer that gave a score, with the models that it used."""
    used: dict[str, dict[str, None]] = {}
    for each in found:
        for claim in each.claims:
            models = setup.models(
                english={detect(claim.statement).code, *each.corpus.languages} == {"en"}
            )
            for name in claim.scores:
                named = {"nli": models.nli, "bertscore": [models.embedding]}.get(name, ())
                used.setdefault(name, {}).update(dict.fromkeys(named))
    return {name: ", ".join(models) for name, models in used.items()}


def _of_the_draw(case: Case, draws: Draws) -> list[Reason]:
    earlier = (
        [r for r in case.reasons if r.code in _OF_THE_DRAW] if isinstance(case, Result) else []
    )
    if case.is_cut_off and not earlier:
        earlier = [Reason(code="cut_off", message="The response was ended early.")]
    return earlier + draws.reasons(case.response or "")


def _result(case: Case, setup: Setup, draws: Draws, made: dict[str, Any], **found: Any) -> Result:
    earlier, sent = (
        case.provenance.settings if isinstance(case, Result) else {},
        draws.calls.settings,
    )
    provenance = Provenance(
        call_id=uuid.uuid4().hex,
        model=draws.writer(case),
        peers=draws.peers(case),
        judge=setup.judge.name if setup.judge and "judge" in sent else None,
        settings={r: s for r, s in earlier.items() if r != "judge"} | dict(sorted(sent.items())),
        versions=versions() | {"preset": setup.preset},
        **made,
    )
    return Result.model_construct(
        **case_fields(case), **found, usage=draws.usage(), provenance=provenance
    )
