"""A stored result, decided again under another policy by the pipeline's own rules."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

from selfcheck.core.case import Method
from selfcheck.core.errors import SelfCheckError
from selfcheck.core.result import Basis, Claim, Decision, Result, Verdict
from selfcheck.pipeline.assess import Assessment
from selfcheck.pipeline.summary import summarise
from selfcheck.pipeline.verdicts import Outcome, ruled, weighed
from selfcheck.pipeline.weights import default_band
from selfcheck.policy import Policy
from selfcheck.text.kinds import Kind
from selfcheck.text.units import Unit

_FLAGS = ("contradicted", "unsupported")


@dataclass(frozen=True)
class _Restored(Assessment):
    """An assessment that has its claims already, and is asked only for a decision."""

    stored: Sequence[Claim] = ()

    @cached_property
    def outcomes(self) -> dict[int, Outcome]:
        return super().outcomes

    def claims(self) -> list[Claim]:
        verdicts = (self.found[unit].verdict for unit in self.units)
        return [
            claim if claim.verdict == verdict else claim.model_copy(update={"verdict": verdict})
            for claim, verdict in zip(self.stored, verdicts, strict=True)
        ]

    @property
    def score(self) -> None:
        return None


class _Check:
    """One method's claims."""

    def __init__(self, method: Method, claims: Sequence[Claim], bases: Sequence[Basis]) -> None:
        self.method, self.claims, self.bases = method, claims, bases
        self._units = [
            Unit(claim.id, claim.end, claim.statement, cast("Kind", basis.kind))
            for claim, basis in zip(claims, bases, strict=True)
        ]
        self._tuning: dict[str, float] | None = None
        self._weighed: list[tuple[int, float, dict[str, float]]] = []

    def judged(self, policy: Policy) -> dict[int, tuple[float, Verdict]]:
        """The score and verdict of each claim that a policy has a say in, by position."""
        if (tuning := policy.weights.get(self.method, {})) != self._tuning:
            self._tuning = tuning
            self._weighed = [
                (n, *weighed(basis.score, self.claims[n].scores, tuning))
                for n, basis in enumerate(self.bases)
                if basis.score is not None
            ]
        band = policy.uncertain_band.get(self.method)
        return {
            n: ruled(score, own, self.bases[n].facts, band or self.bases[n].band)
            for n, score, own in self._weighed
        }

    def assessment(self, verdicts: dict[int, Verdict]) -> Assessment:
        found = {}
        for n, (unit, claim) in enumerate(zip(self._units, self.claims, strict=True)):
            facts, verdict = self.bases[n].facts, verdicts.get(n, claim.verdict)
            if verdict in _FLAGS and claim.flagged:  # a later rule may have changed the kind
                verdict = claim.verdict if _is_namesake(claim) else verdict
            elif _is_miscited(claim):
                verdict = "unsupported"
            if n in verdicts and not unit.checkable and verdict != "contradicted":
                verdict = "skipped"
            found[unit] = Outcome(
                None,
                verdict,
                claim.explanation,
                error_type="number" if "number" in facts else None,
                signals=dict.fromkeys(facts, 1),
                may_differ="may_differ" in facts,
                basis=self.bases[n],
            )
        return _Restored(self.method, "", self._units, found, {}, stored=self.claims)


def _is_miscited(claim: Claim) -> bool:
    return claim.error_type == "citation" and claim.explanation.startswith("it cites")


def _is_namesake(claim: Claim) -> bool:
    return claim.verdict == "unsupported" and claim.error_type == "entity"


def _inferred(claim: Claim, method: Method, reasons: Sequence[str]) -> Basis:
    """For a claim without a basis, as those of release 0.1 are."""
    holding = {
        "contradicts": claim.verdict == "contradicted",
        "number": claim.error_type == "number",
        "other_value": "number" in reasons,
        "may_differ": "advice" in reasons,
    }
    return Basis(
        score=claim.hallucination_score,
        band=default_band(method),
        kind="answer" if "final_answer" in reasons else "claim",
        facts=[fact for fact, holds in holding.items() if holds],
    )


class Replay:
    """A second look that a check takes only at doubted claims stays as the run had it."""

    def __init__(self, result: Result) -> None:
        self.result = result
        # Whether `sentences` leaves anything out is among the stored reasons.
        self._case = result.model_copy(update={"sentences": None})
        self._checks: list[_Check] = []
        self._decisions: dict[Any, Decision] = {}
        if result.method and result.claims:
            self._add(result.method, result.claims)
            for check in result.cross_checks:
                self._add(check.method, check.claims)
        self._unverified = [
            (check, n)
            for check in self._checks
            for n, (claim, basis) in enumerate(zip(check.claims, check.bases, strict=True))
            if claim.flagged and "cites_other" in basis.facts and basis.score is not None
            if claim.error_type == "citation" or len(result.context or ()) > 1
        ]

    def _add(self, method: Method, claims: Sequence[Claim]) -> None:
        reasons = [] if self._checks else self.result.reasons
        bases = [
            claim.basis
            or _inferred(claim, method, [r.code for r in reasons if claim.id in r.claim_ids])
            for claim in claims
        ]
        self._checks.append(_Check(method, claims, bases))

    @property
    def signals(self) -> list[tuple[float, dict[str, float]]]:
        """The built-in score and the scorers' scores of each scored claim of the first method."""
        return [
            (basis.score, claim.scores)
            for check in self._checks[:1]
            for claim, basis in zip(check.claims, check.bases, strict=True)
            if basis.score is not None and claim.verdict != "skipped"
        ]

    def worst(self, policy: Policy) -> float | None:
        """A response is flagged when a claim is, so its worst claim's score stands for it."""
        if not self._checks:
            return None
        judged, scores = self._checks[0].judged(policy), []
        for n, claim in enumerate(self._checks[0].claims):
            if claim.hallucination_score is not None:
                is_fixed = n not in judged or _is_miscited(claim)
                scores.append(claim.hallucination_score if is_fixed else judged[n][0])
        return max(scores, default=None)

    def may_be_miscited(self, policy: Policy) -> bool:
        """Whether the policy clears a claim whose citation went unverified, as it was flagged."""
        return any(check.judged(policy)[n][1] not in _FLAGS for check, n in self._unverified)

    def decision(self, policy: Policy) -> Decision:
        if not self._checks:
            return self.result.decision
        verdicts = [{n: v for n, (_, v) in c.judged(policy).items()} for c in self._checks]
        key = (policy.numbers, *policy.thresholds.items(), *(tuple(v.values()) for v in verdicts))
        if key not in self._decisions:
            assessments = [c.assessment(v) for c, v in zip(self._checks, verdicts, strict=True)]
            try:
                found = summarise(self._case, assessments, policy, self.result.reasons)
            except SelfCheckError:  # no claim could be checked
                found = {"decision": "block"}
            self._decisions[key] = found["decision"]
        return self._decisions[key]
