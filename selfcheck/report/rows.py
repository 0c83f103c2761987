"""The little of each result that figures need."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from selfcheck.core.errors import InputError, one_line
from selfcheck.core.result import Claim, CrossCheck, Decision, Result, Status
from selfcheck.text.language import detect
from selfcheck.text.words import names, tokens
from selfcheck.verdict.diagnosis import DIAGNOSES

ROUTINE = ("no_judge", "no_knowledge_base", "uncalibrated", "advice", "final_answer")
"""Reasons that say how a check was made, and nothing against its response."""


@dataclass(frozen=True)
class Look:
    """What one method found in one response."""

    score: float
    support: float
    claims: int
    flagged: int
    error_types: tuple[str, ...]


@dataclass(frozen=True)
class Row:
    id: str
    status: Status
    decision: Decision
    method: str | None
    looks: dict[str, Look]
    words: int
    tags: dict[str, str]
    calls: int
    cost: float | None
    failure: str | None
    diagnoses: tuple[str, ...]
    trusted_support: float | None
    entities: Counter[tuple[str, bool]]
    """Factuality's claims by subject, and by whether they are supported."""
    made_with: tuple[tuple[str, str], ...]
    label: bool | None
    why: str

    @property
    def first(self) -> Look | None:
        return self.looks.get(self.method or "")


def checks_of(result: Result) -> list[Result | CrossCheck]:
    checks: list[Result | CrossCheck] = [result, *result.cross_checks]
    return [check for check in checks if check.support is not None]


def why_stopped(result: Result) -> str:
    """A line for each claim that stood in the way of a pass, and for each reason."""
    if result.decision == "pass":
        return ""
    claims = [claim for check in checks_of(result) for claim in check.claims]
    doubted = [claim for claim in claims if claim.verdict not in ("supported", "skipped")]
    doubted.sort(key=lambda claim: -(claim.hallucination_score or 0))
    lines = [f'{c.verdict}: "{one_line(c.text, 80)}" ({c.explanation})' for c in doubted]
    lines += [reason.message for reason in result.reasons if reason.code not in ROUTINE]
    lines += [result.error.message] if result.error else []
    return "\n".join(dict.fromkeys(lines)) or f"{result.status}: {result.decision}"


def disagrees(label: bool | None, decision: Decision) -> bool:
    return label == (decision == "pass")


def row_of(result: Result, position: int) -> Row:
    facts = [c for check in checks_of(result) if check.method == "factuality" for c in check.claims]
    made = result.provenance
    versions = [item for item in made.versions.items() if item[0] != "preset"]
    made_with = {
        "model": made.model or "",
        "judge": made.judge or "",
        "scorers": ", ".join(made.scorers),
        "scorer models": ", ".join(sorted(filter(None, made.scorers.values()))),
        "versions": ", ".join(f"{name} {version}" for name, version in versions),
        "preset": made.versions.get("preset", "default"),
        "generation settings": "; ".join(
            f"{r} {s}" for r, s in made.settings.items() if r in ("response", "samples")
        ),
        "number of samples": made.fingerprints.get("n_samples", ""),
        "policy": made.fingerprints.get("policy", ""),
    }
    return Row(
        id=result.id or f"#{position}",
        status=result.status,
        decision=result.decision,
        method=result.method,
        looks={str(check.method): _look(check) for check in checks_of(result)},
        words=len(tokens(result.response or "")),
        tags=result.tags,
        calls=result.usage.calls,
        cost=result.usage.cost,
        failure=result.error.code if result.error else None,
        diagnoses=tuple(reason.code for reason in result.reasons if reason.code in DIAGNOSES),
        trusted_support=result.trusted_support,
        entities=Counter(
            (e, c.verdict == "supported")
            for c in facts
            if c.verdict != "skipped" and (e := _entity(c))
        ),
        made_with=tuple(made_with.items()) if result.status == "checked" else (),
        label=result.is_hallucinated,
        why=one_line(why, 160) if (why := why_stopped(result)) else "",
    )


def _look(check: Result | CrossCheck) -> Look:
    flagged = [claim for claim in check.claims if claim.flagged]
    counted = sum(claim.verdict != "skipped" for claim in check.claims)
    types = tuple(claim.error_type or "other" for claim in flagged)
    return Look(check.hallucination_score or 0, check.support or 0, counted, len(flagged), types)


def _entity(claim: Claim) -> str | None:
    who = (detect(claim.statement).subject(claim.statement) or "").split("'s")[0]
    return (
        who if not who.isascii() or names(f"of {who}") else next(iter(names(claim.statement)), None)
    )


def rows_of(results: Iterable[Result]) -> list[Row]:
    """A run that was killed may hold a failed row and its second try; the later line counts."""
    found: dict[str, Row] = {}
    for position, result in enumerate(results, 1):
        row = row_of(result, position)
        if row.id in found and found[row.id].status != "failed":
            raise InputError(
                f"The run has two results with the id {row.id!r}. Give one run at a time."
            )
        found[row.id] = row
    if not found:
        raise InputError("The run holds no results.")
    return list(found.values())
