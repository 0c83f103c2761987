"""A stored result, decided again under another policy by the pipeline's own rules."""

from collections.abc import Sequence
from typing import Any

from selfcheck.core.case import Method
from selfcheck.core.result import Basis, Claim, Decision, Result
from selfcheck.policy import Policy
from selfcheck.verdict.decision import SURE, is_only_unheard
from selfcheck.verdict.rules import verdict
from selfcheck.verdict.summary import summarise
from selfcheck.verdict.weights import default_band


def _basis(claim: Claim, method: Method, reasons: Sequence[str]) -> Basis:
    """The claim's record. Release 0.1 stored a part of it, or none, and the rest is inferred."""
    if claim.basis and (claim.basis.weights or "failed" in claim.basis.facts):
        return claim.basis
    stored = claim.basis or Basis(
        score=claim.hallucination_score,
        band=default_band(method),
        kind="answer" if "final_answer" in reasons else "claim",
    )
    facts, is_kept = set(stored.facts), stored.score is None
    is_lacking = "number" in reasons or facts & {"other_value", "absent_value"}
    holding = {
        "failed": claim.verdict == "failed",
        "no_claim": "judge_skips" in facts,
        "contradicts": claim.verdict == "contradicted"
        or ("contradicts" in facts and not claim.flagged),
        "number": claim.error_type == "number" or "number" in facts,
        "unverified_value": is_lacking and "judge_quotes" not in facts,
        "may_differ": "advice" in reasons or "may_differ" in facts,
        "unconfirmed": "unconfirmed" in facts,
        "miscited": claim.error_type == "citation" and claim.explanation.startswith("it cites"),
        "no_evidence": is_kept and claim.flagged,
        "unheard_name": is_kept and claim.verdict == "uncertain",
    }
    return stored.model_copy(
        update={
            "facts": [fact for fact, holds in holding.items() if holds],
            "score": claim.hallucination_score if is_kept else stored.score,
        }
    )


class Replay:
    """A second look that a check takes only at doubted claims stays as the run had it."""

    def __init__(self, result: Result) -> None:
        self.result = result
        self._checks: dict[Method, list[tuple[Claim, Basis]]] = {}
        self._decisions: dict[Any, Decision] = {}
        if result.method and result.claims:
            self._add(result.method, result.claims)
            for check in result.cross_checks:
                self._add(check.method, check.claims)

    def _add(self, method: Method, claims: Sequence[Claim]) -> None:
        reasons = [] if self._checks else self.result.reasons
        self._checks[method] = [
            (claim, _basis(claim, method, [r.code for r in reasons if claim.id in r.claim_ids]))
            for claim in claims
        ]

    @property
    def features(self) -> list[tuple[float, dict[str, float]]]:
        """The built-in score and the scorers' scores of each scored claim of the first method."""
        return [
            (basis.score, claim.scores)
            for claim, basis in next(iter(self._checks.values()), ())
            if basis.score is not None and claim.verdict != "skipped"
        ]

    def worst(self, policy: Policy) -> float | None:
        """A response is flagged when a claim is, so its worst claim's score stands for it."""
        scores = (
            verdict(basis, claim.scores, policy, method)[0]
            for method in list(self._checks)[:1]
            for claim, basis in self._checks[method]
        )
        return max((score for score in scores if score is not None), default=None)

    def decision(self, policy: Policy) -> Decision:
        if not self._checks:
            return self.result.decision
        found = {
            method: [verdict(basis, claim.scores, policy, method) for claim, basis in claims]
            for method, claims in self._checks.items()
        }
        verdicts = tuple(
            (said, (score or 0) >= SURE, is_only_unheard(basis, score, policy))
            for method, some in found.items()
            for (score, said), (_, basis) in zip(some, self._checks[method], strict=True)
        )
        if (key := (policy.numbers, *policy.thresholds.items(), verdicts)) not in self._decisions:
            checks = {
                method: [
                    claim.model_copy(
                        update={"hallucination_score": score, "verdict": said, "basis": basis}
                    )
                    for (claim, basis), (score, said) in zip(claims, found[method], strict=True)
                ]
                for method, claims in self._checks.items()
            }
            self._decisions[key], _ = summarise(
                checks, self.result.risk, policy, self.result.reasons
            )
        return self._decisions[key]
