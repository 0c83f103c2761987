"""From the scorers' findings to a score, its verdict, and an explanation that fits the verdict."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean

from selfcheck.core.result import Basis, Stance, Verdict
from selfcheck.pipeline import overrides
from selfcheck.pipeline.weights import Band, Weights, logit, odds, tuned, verdict_of
from selfcheck.scorers.base import Finding, Probe, Remark
from selfcheck.scorers.registry import BUILT_IN, CLOSER_LOOKS, JUDGED
from selfcheck.text.passages import Passage
from selfcheck.text.units import Unit
from selfcheck.text.words import NEGATION, names, terms

Findings = Mapping[str, Finding | None]

NUMBER_SIGNALS = ("other_value", "absent_value", "judge_quotes")
"""Those that `Outcome.number_fault` reads."""
_SHOWN = 6
_SEVERITY = ("skipped", "supported", "uncertain", "unsupported", "failed", "contradicted")
_USUAL: dict[Stance, str] = {
    "supports": "the evidence says so",
    "contradicts": "the evidence says otherwise",
    "neutral": "the evidence does not bear this out",
}


@dataclass(frozen=True)
class Outcome:
    score: float | None
    verdict: Verdict
    explanation: str
    scores: dict[str, float] = field(default_factory=dict)
    error_type: str | None = None
    evidence: Sequence[tuple[Passage, Stance]] = ()
    words: Sequence[tuple[int, int]] = ()
    """The spans of the statement that are at fault."""
    signals: Mapping[str, float] = field(default_factory=dict)
    model: str = ""
    """The name of the weights that judged it."""
    band: Band = (0.5, 0.6)
    may_differ: bool = False
    """Advice and the like, which samples need not repeat."""
    basis: Basis = field(default_factory=Basis)

    def basis_for(self, unit: Unit) -> Basis:
        facts = self.basis.facts + [name for name in NUMBER_SIGNALS if self.signals.get(name)]
        read = {passage.key for passage, _ in self.evidence}
        facts += ["cites_other"] * bool(unit.citations and {n - 1 for n in unit.citations} != read)
        return self.basis.model_copy(update={"kind": unit.kind, "facts": facts})

    @property
    def flagged(self) -> bool:
        return self.verdict in ("contradicted", "unsupported")

    @property
    def number_fault(self) -> bool:
        """A number that the evidence does not bear, and that no judge accounts for."""
        is_lacking = self.signals.get("other_value") or self.signals.get("absent_value")
        accounted = self.signals.get("judge_quotes") and not self.flagged
        return bool(is_lacking and not accounted) or (self.flagged and self.error_type == "number")


def severity(outcome: Outcome) -> tuple[int, float]:
    return _SEVERITY.index(outcome.verdict), outcome.score or 0


def without_evidence(probe: Probe) -> Outcome:
    if probe.kind == "absence":
        return Outcome(0, "supported", "there is no evidence that could speak of it")
    return Outcome(1, "unsupported", "no evidence was found", error_type="fabrication")


def weighed(
    score: float, scores: Mapping[str, float], tuning: Mapping[str, float]
) -> tuple[float, dict[str, float]]:
    """The score under a policy's weights, and the user's own scores that those leave out."""
    own = {
        name: each for name, each in scores.items() if name not in BUILT_IN and name not in tuning
    }
    return tuned(tuning, score, scores) if tuning else score, own


def ruled(
    score: float, own: Mapping[str, float], facts: Sequence[str], band: Band
) -> tuple[float, Verdict]:
    score = round(overrides.overruled(score, facts, own, band), 4)
    verdict = verdict_of(score, band, contradicts="contradicts" in facts)
    if (
        "judge_skips" in facts
        and verdict != "contradicted"
        and max(own.values(), default=0) < overrides.OWN_FLAG
    ):
        return score, "skipped"
    return score, verdict


def conclude(
    probe: Probe, findings: Findings, weights: Weights, band: Band, tuning: Mapping[str, float]
) -> Outcome:
    """`tuning` is the policy's own weights, if it has any."""
    known = {name: found for name, found in findings.items() if found}
    scores = {
        name: round(found.score, 4) for name, found in known.items() if found.score is not None
    }
    if lacking := [name for name in findings if name not in known and name not in CLOSER_LOOKS]:
        return Outcome(None, "failed", f"the scorer {lacking[0]} gave no usable answer", scores)
    own = {name: score for name, score in scores.items() if name not in BUILT_IN}
    signals = _signals(known, scores, own)
    if not probe.corpus.is_sampled and (brevity := probe.corpus.brevity):
        # A signal says more where nothing that could explain it away went unread.
        signals |= {
            f"brief_{name}": brevity * value for name, value in {**signals, "bias": 1}.items()
        }
    built_in = round(weights.score(signals), 4)
    contradicts = built_in >= weights.band[0] and odds(weights.contradiction, signals) > 0
    # NLI calls unrelated text a contradiction, and across languages words do not show that it is.
    contradicts &= not (probe.is_translated and 0 < probe.similarity < 0.5)
    facts = overrides.facts_of(probe, signals) + ["contradicts"] * contradicts
    score, verdict = ruled(*weighed(built_in, scores, tuning), facts, band)
    remarks = [
        *(r for name in JUDGED if name in known for r in known[name].remarks),
        *(
            Remark("neutral", f"the scorer {name} gives it {each:.2f}", (), "fabrication")
            for name, each in own.items()
            if each >= 0.5
        ),
        *(r for name, found in known.items() if name not in JUDGED for r in found.remarks),
    ]
    outcome = Outcome(
        score, verdict, "", scores, signals=signals, band=band, may_differ="may_differ" in facts
    )
    if any(remark.error_type == "number" for remark in remarks):
        flagged = replace(outcome, verdict=verdict_of(1, band, contradicts="contradicts" in facts))
        facts += ["number"] * (_explained(flagged, probe, remarks).error_type == "number")
    outcome = replace(outcome, basis=Basis(score=built_in, band=weights.band, facts=facts))
    if verdict == "skipped":
        return replace(outcome, score=None, explanation="the judge finds no claim in it")
    return _explained(outcome, probe, remarks)


def _signals(
    known: Mapping[str, Finding], scores: Mapping[str, float], own: Mapping[str, float]
) -> dict[str, float]:
    signals: dict[str, float] = {}
    for found in known.values():
        signals |= {
            name: max(value, signals.get(name, value)) for name, value in found.signals.items()
        }
    if signals.get("field_unknown"):  # NLI reads a null as a no
        signals |= {
            name: max(0, signals[name]) for name in ("doubt", "first_doubt") if name in signals
        }
    # For the weights that stand in without NLI. `numbers` gives 0 where there is no number.
    if plain := [s for name, s in scores.items() if name not in ("numbers", *JUDGED)]:
        signals["mean"] = max(-4, min(4, logit(fmean(plain))))
    return signals | ({"confirmed": 1} if own and "nli" not in known else {})


def _explained(outcome: Outcome, probe: Probe, remarks: Sequence[Remark]) -> Outcome:
    stances: dict[str, Stance] = {"supported": "supports", "contradicted": "contradicts"}
    stance = stances.get(outcome.verdict, "neutral")
    # One that names a kind of error says more than one that only takes the right side.
    fitting = [r for r in remarks if r.stance == stance or (stance != "supports" and r.error_type)]
    fitting.sort(key=lambda r: (not r.error_type, r.stance != stance))
    nearest = probe.excerpts[0].passages[0]
    first = next(iter(fitting), Remark(stance, _USUAL[stance]))
    evidence = next((r.evidence for r in fitting if r.evidence), [(nearest, stance)])
    doubtful = outcome.verdict == "uncertain" and first.text == _USUAL["neutral"]
    outcome = replace(
        outcome,
        explanation="the evidence is too unclear to call" if doubtful else first.text,
        evidence=evidence[:_SHOWN],
    )
    if not outcome.flagged:
        return outcome
    # A judge or a rival number points at the very words. Others each see a part of the fault.
    is_rival = first.stance == "contradicts" and first.error_type == "number"
    is_exact = is_rival or probe.corpus.is_sampled or "llm" in outcome.scores
    marks = [remark.words for remark in fitting if remark.words][: 1 if is_exact else None]
    return replace(
        outcome,
        words=[span for words in marks for span in words],
        error_type=first.error_type or _error_type(outcome, probe, evidence[0][0]),
    )


def _error_type(outcome: Outcome, probe: Probe, passage: Passage) -> str:
    said = probe.statement
    if outcome.verdict == "contradicted" and any(
        not set(terms(name)) <= passage.terms for name in names(said)
    ):
        return "entity"
    if outcome.verdict == "unsupported" and max(e.coverage for e in probe.excerpts) < 0.75:
        return "fabrication"
    return (
        "logic"
        if bool(NEGATION.search(said)) != bool(NEGATION.search(passage.reading))
        else "relation"
    )
