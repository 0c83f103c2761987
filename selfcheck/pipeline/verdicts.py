"""From findings and a score to a verdict, with its explanation and evidence."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from selfcheck.core.result import Stance, Verdict
from selfcheck.pipeline.fusion import Findings, Fused, signals_of
from selfcheck.scorers.base import Finding, Probe, Task
from selfcheck.scorers.literals import swaps_roles
from selfcheck.scorers.registry import BUILT_IN, CLOSER_LOOKS
from selfcheck.text.language import detect
from selfcheck.text.passages import Passage
from selfcheck.text.words import NEGATION, names, terms

CERTAIN = 0.6
"""The least score of a claim that a rule flags whatever the weights say."""
# Below this chance of entailment nothing is supported, however many words it shares.
_ENTAILED = 0.1
_FIRM = 0.9
# From this chance up, words that the source lacks are a paraphrase, if they are few.
_PARAPHRASE = 0.99
_REWORDED = 7
# With this share of its words nowhere in the source, a statement is on another matter.
_UNRELATED = 0.75
# Names and numbers that no sample repeats, times the samples: from here on it is hardly chance.
_SILENCES = 10
_SHOWN = 6
_FLAGGED = ("contradicted", "unsupported")
_SEVERITY = ("supported", "uncertain", "unsupported", "failed", "contradicted")
_NOTHING = Finding(0)


@dataclass(frozen=True)
class Outcome:
    score: float | None
    verdict: Verdict
    explanation: str
    scores: dict[str, float] = field(default_factory=dict)
    error_type: str | None = None
    evidence: Sequence[tuple[Passage, Stance]] = ()
    number_fault: bool = False
    spread: float = 0


@dataclass(frozen=True)
class Band:
    low: float
    high: float
    is_users: bool = False
    """A user's threshold was chosen on the reported scores, so it alone decides what is flagged."""


def severity(outcome: Outcome) -> tuple[bool, int, float]:
    return outcome.number_fault, _SEVERITY.index(outcome.verdict), outcome.score or 0


def without_evidence() -> Outcome:
    return Outcome(1, "unsupported", "no evidence was found", error_type="fabrication")


def conclude(task: Task, probe: Probe, findings: Findings, fused: Fused, band: Band) -> Outcome:
    scores = {name: found.score for name, found in findings.items() if found}
    if lacking := [name for name in findings if name not in scores and name not in CLOSER_LOOKS]:
        return Outcome(None, "failed", f"the scorer {lacking[0]} gave no usable answer", scores)
    if not probe.excerpts:
        return without_evidence()
    claim = _Claim(task, probe, findings, fused, band)
    if (outcome := claim.by_rule()) is None:
        outcome = claim.on_samples() if task.method == "consistency" else claim.on_documents()
        if ruling := findings.get("llm"):
            outcome = claim.with_judge(outcome, ruling)
        if looks := [found for name in CLOSER_LOOKS if (found := findings.get(name))]:
            outcome = claim.with_closer_looks(outcome, looks)
    return claim.finish(replace(outcome, scores=scores, spread=probe.spread))


def _from(finding: Finding, score: float, verdict: Verdict | None = None) -> Outcome:
    verdict = verdict or finding.verdict or "uncertain"
    return Outcome(score, verdict, finding.explanation, {}, finding.error_type, finding.evidence)


class _Claim:
    def __init__(
        self, task: Task, probe: Probe, findings: Findings, fused: Fused, band: Band
    ) -> None:
        self.task, self.probe, self.findings, self.band = task, probe, findings, band
        self.score, self.own = fused.score, fused.score if band.is_users else fused.own
        self.nli, self.numbers = (
            findings.get("nli") or _NOTHING,
            findings.get("numbers") or _NOTHING,
        )
        self.signals = signals_of(findings)
        self.nearest = probe.excerpts[0].passages[0]

    def by_rule(self) -> Outcome | None:
        """Faults so plain that no threshold, nor trust in the other claims, excuses them."""
        score = max(self.score, CERTAIN)
        if self.task.method == "consistency":
            if self.numbers.verdict == "contradicted" and self.signals.get("entails", 0) < _FIRM:
                return _from(self.numbers, score)
        elif self.numbers.error_type == "number":
            return replace(_from(self.numbers, score), number_fault=True)
        elif "nli" in self.findings and swaps_roles(self.probe.statement, self.nearest.reading):
            why = "the source has the two roles the other way round"
            return Outcome(
                score, "contradicted", why, {}, "relation", [(self.nearest, "contradicts")]
            )
        return None

    def _is_borne(self) -> bool:
        """Shared words are no support, unless they are the very same sentence."""
        if "nli" in self.findings:
            # The fewer words the source shares, the surer the model must be.
            return self.signals["entails"] >= max(_ENTAILED, min(self._novelty(), _FIRM))
        if any(name not in BUILT_IN for name in self.findings):
            return True
        said = _squashed(self.probe.statement)
        return any(_squashed(p.reading) == said for e in self.probe.excerpts for p in e.passages)

    def _is_suspect(self) -> bool:
        """It adds part of a name, or a negation, and the model is less than firm."""
        read = self.probe.excerpts[-1].text
        negates = NEGATION.search(self.probe.statement) and not NEGATION.search(read)
        adds = bool(negates or self.signals.get("name_absent"))
        return adds and self.signals.get("entails", 1) < _FIRM

    def _is_paraphrase(self) -> bool:
        firm = self.signals.get("entails", 0) >= _PARAPHRASE
        few = self.signals.get("unseen_words", 0) <= math.log1p(_REWORDED)
        return firm and few and not self.numbers.verdict and not self.band.is_users

    def _is_unrelated(self) -> bool:
        infirm = self.signals.get("entails", 1) < _FIRM
        return infirm and self._novelty() >= _UNRELATED and not self.band.is_users

    def _novelty(self) -> float:
        """The share of the statement's words that the source lacks, if none is near in meaning."""
        comparable = self.probe.corpus.languages == {detect(self.probe.statement)}
        distant = comparable and not self.probe.is_near_in_meaning
        return self.signals.get("rare_words", 0) if distant else 0

    def _flags(self, score: float) -> bool:
        return score >= self.band.high

    def _plain_contradiction(self) -> Outcome | None:
        return _from(self.nli, max(self.score, CERTAIN)) if self.signals.get("plain") else None

    def on_samples(self) -> Outcome:
        if plain := self._plain_contradiction():
            return plain
        disputed, agreed = self.nli.verdict == "contradicted", self.nli.verdict == "supported"
        flagged = self._flags(self.own)
        if disputed and (flagged or not self.band.is_users):
            return _from(self.nli, self.score)
        unheard = self.signals.get("silences", 0) >= _SILENCES and not self.band.is_users
        if (flagged or unheard) and (self.band.is_users or not agreed):
            specific = self.signals.get("specific", bool(names(self.probe.statement)))
            if self.band.is_users or (specific and not self.signals.get("agreeing")):
                found = self.numbers if self.numbers.verdict else self.nli
                return replace(_from(found, self.score, "unsupported"), evidence=self.nli.evidence)
        if self._is_borne() and not disputed and (agreed or self.score < self.band.low):
            why = self.nli.explanation if self.signals.get("agreeing") else "a sample bears it out"
            return replace(_from(self.nli, self.score, "supported"), explanation=why)
        return _from(self.nli, self.score, "uncertain")

    def on_documents(self) -> Outcome:
        if plain := self._plain_contradiction():
            return plain
        flagged, numbers = self._flags(self.score), self.numbers
        # Firm entailment shows that a name which seems absent is an alias.
        literal = numbers.verdict and self.nli.verdict != "supported" and not self.band.is_users
        if numbers.verdict and (flagged or (literal and numbers.error_type == "entity")):
            if self.nli.verdict == "contradicted" and numbers.error_type == "entity":
                return replace(
                    _from(numbers, self.score, "contradicted"), evidence=self.nli.evidence
                )
            return _from(numbers, self.score)
        if self.nli.verdict == "contradicted" and (flagged or not self.band.is_users):
            return _from(self.nli, self.score)
        if self._is_paraphrase():
            return _from(self.nli, min(self.score, self.band.low), "supported")
        if flagged or self._is_unrelated():
            return _from(self.nli, self.score, "unsupported")
        borne = self._is_borne() and not self._is_suspect() and self.score < self.band.low
        return _from(self.nli, self.score, "supported" if borne else "uncertain")

    def with_judge(self, local: Outcome, ruling: Finding) -> Outcome:
        """The judge settles doubts and may flag anything, but needs grounds to clear a flag."""
        if set(self.findings) <= {"llm", "numbers", *CLOSER_LOOKS}:
            return _from(ruling, ruling.score, self._verdict_of(ruling))
        score, verdict = ((local.score or 0) + ruling.score) / 2, self._verdict_of(ruling)
        if verdict == "uncertain" or ruling.signals.get("unquoted"):
            # A judge that fails to find what NLI found leaves the claim in doubt.
            keeps = local.verdict != "supported" or ruling.verdict == "uncertain"
            return replace(local, score=score) if keeps else _from(ruling, score, "uncertain")
        if verdict == "supported" and local.verdict in _FLAGGED:
            grounded = ruling.signals.get("quoted") or self.task.method == "consistency"
            if not grounded or self.signals.get("plain"):
                return local
        evidence = ruling.evidence or [(passage, "neutral") for passage, _ in local.evidence]
        return replace(_from(ruling, score, verdict), evidence=evidence)

    def _verdict_of(self, ruling: Finding) -> Verdict | None:
        """Samples leave things out, so their silence flags only a specific that none repeats."""
        if self.task.method != "consistency" or ruling.verdict != "unsupported":
            return ruling.verdict
        unrepeated = (
            self.numbers.verdict if "numbers" in self.findings else names(self.probe.statement)
        )
        return "unsupported" if unrepeated else "uncertain"

    def with_closer_looks(self, before: Outcome, looks: list[Finding]) -> Outcome:
        """They name a fault or settle a doubt. They never clear a flagged claim."""
        look = max(looks, key=lambda found: (found.verdict == "contradicted", found.score))
        alone = set(self.findings) <= set(CLOSER_LOOKS)
        if before.verdict in _FLAGGED and look.verdict != "contradicted":
            return before
        score = look.score if alone else ((before.score or 0) + look.score) / 2
        return replace(_from(look, score), evidence=look.evidence or before.evidence)

    def finish(self, outcome: Outcome) -> Outcome:
        verdict, flagged = outcome.verdict, outcome.verdict in _FLAGGED
        evidence = list(outcome.evidence) or [(self.nearest, "neutral")]
        if verdict == "supported" and all(stance == "neutral" for _, stance in evidence):
            shown = evidence[:1] if self.task.method == "consistency" else evidence
            evidence = [(passage, "supports") for passage, _ in shown]
        usual = {
            "supported": "the source says so",
            "unsupported": "the evidence does not bear this out",
            "uncertain": "the evidence is too unclear to call",
        }
        return replace(
            outcome,
            # Trust in the rest of the response must not bury a flagged claim.
            score=(
                max(outcome.score or 0, min(self.band.high, CERTAIN)) if flagged else outcome.score
            ),
            explanation=outcome.explanation or usual.get(verdict, verdict),
            error_type=(
                (outcome.error_type or self._error_type(verdict, evidence[0][0]))
                if flagged
                else None
            ),
            evidence=evidence[:_SHOWN],
        )

    def _error_type(self, verdict: Verdict, passage: Passage) -> str:
        statement = self.probe.statement
        if (
            any(not set(terms(name)) <= passage.terms for name in names(statement))
            and verdict == "contradicted"
        ):
            return "entity"
        shared = self.probe.excerpts[-1 if self.task.method != "consistency" else 0].coverage
        if verdict == "unsupported" and shared < 0.75:
            return "fabrication"
        return (
            "logic"
            if bool(NEGATION.search(statement)) != bool(NEGATION.search(passage.reading))
            else "relation"
        )


def _squashed(text: str) -> str:
    return re.sub(r"\s+", "", text).casefold().rstrip(".。!！")
