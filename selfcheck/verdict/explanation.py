"""A claim as the user sees it: its verdict, with the remark and the evidence that fit it."""

from collections.abc import Mapping, Sequence

from selfcheck.core.case import Method
from selfcheck.core.result import Basis, Claim, Evidence, Span, Stance
from selfcheck.evidence.passages import Passage
from selfcheck.evidence.probe import Probe
from selfcheck.evidence.selection import cited
from selfcheck.policy import Policy
from selfcheck.scorers.base import Remark
from selfcheck.scorers.registry import BUILT_IN, JUDGED
from selfcheck.text.alignment import aligned
from selfcheck.text.words import NEGATION, names, terms
from selfcheck.verdict.record import Findings, record, scores_of
from selfcheck.verdict.rules import verdict
from selfcheck.verdict.weights import Weights

_SHOWN = 6
_SKIPPED = {
    "refusal": "a refusal",
    "absence": "a refusal",
    "inaction": "a refusal",
    "courtesy": "a courtesy, not a claim",
    "question": "a question",
    "transition": "a heading or an introduction",
    "citation": "a reference to a source",
    "reasoning": "reasoning before the answer",
    "code": "code",
}
_STANCES: dict[str, Stance] = {"supported": "supports", "contradicted": "contradicts"}
_USUAL = {
    "supported": "the evidence says so",
    "contradicted": "the evidence says otherwise",
    "unsupported": "the evidence does not bear this out",
    "uncertain": "the evidence is too unclear to call",
}


def concluded(
    probe: Probe,
    findings: Findings | None,
    response: str,
    method: Method,
    policy: Policy,
    weights: Mapping[str, Weights],
) -> Claim:
    """`findings` is None for text that nothing read. The caller gives the claim its id."""
    said, scores = probe.claim, scores_of(findings or {})
    basis, remarks = (
        (Basis(kind=said.kind), []) if findings is None else record(probe, findings, weights)
    )
    score, found = verdict(basis, scores, policy, method)
    claim = Claim(
        id=0,
        text=response[said.start : said.end],
        start=said.start,
        end=said.end,
        statement=said.text,
        hallucination_score=score,
        verdict=found,
        explanation=_SKIPPED.get(said.kind, "the judge finds no claim in it"),
        scores=scores,
        basis=basis,
    )
    if findings is None:
        return claim
    if lacking := [name for name, each in findings.items() if "failed" in each.facts]:
        return claim.model_copy(
            update={"explanation": f"the scorer {lacking[0]} gave no usable answer"}
        )
    remarks += _remarks(findings, scores)
    # Another policy may flag it, and the rule on numbers then asks what the fault is.
    if_flagged = _fitting(remarks, "contradicts" if "contradicts" in basis.facts else "neutral")
    facts = ["number"] * any(remark.error_type == "number" for remark in if_flagged[:1])
    claim = claim.model_copy(
        update={"basis": basis.model_copy(update={"facts": basis.facts + facts})}
    )
    return claim if found == "skipped" else _explained(claim, probe, remarks)


def _remarks(findings: Findings, scores: Mapping[str, float]) -> list[Remark]:
    """Those that rest on the evidence come before an opinion, unless they only report silence."""
    own = [
        Remark("neutral", f"the scorer {name} gives it {score:.2f}", (), "fabrication")
        for name, score in scores.items()
        if name not in BUILT_IN and score >= 0.5
    ]
    order = [*JUDGED, *(name for name in findings if name not in JUDGED)]
    found = [remark for name in order if name in findings for remark in findings[name].remarks]
    return own + sorted(
        found, key=lambda remark: _is_opinion(remark) * (1 if remark.stance == "supports" else -1)
    )


def _is_opinion(remark: Remark) -> bool:
    return any(passage.kind == "opinion" for passage, _ in remark.evidence)


def _fitting(remarks: Sequence[Remark], stance: Stance) -> list[Remark]:
    """One that names a kind of error says more than one that only takes the right side."""
    found = [r for r in remarks if r.stance == stance or (stance != "supports" and r.error_type)]
    return sorted(
        found,
        key=lambda r: (
            stance == "contradicts" != r.stance,
            not (r.error_type or (_is_opinion(r) and stance == "neutral")),
        ),
    )


def _explained(claim: Claim, probe: Probe, remarks: Sequence[Remark]) -> Claim:
    stance = _STANCES.get(claim.verdict, "neutral")
    fitting = _fitting(remarks, stance)
    first = next(iter(fitting), Remark(stance, _USUAL[claim.verdict]))
    nearest = [(excerpt.passages[0], stance) for excerpt in probe.excerpts[:1]]
    evidence = next((remark.evidence for remark in fitting if remark.evidence), nearest)[:_SHOWN]
    why = _USUAL[claim.verdict] if first.text == _USUAL["unsupported"] else first.text
    update: dict[str, object] = {"evidence": [_evidence(*each) for each in evidence]}
    if claim.flagged:
        # A judge or a rival number points at the very words. Others each see a part of the fault.
        is_rival = first.stance == "contradicts" and first.error_type == "number"
        is_exact = is_rival or probe.corpus.is_sampled or "llm" in claim.scores
        marks = [remark.words for remark in fitting if remark.words][: 1 if is_exact else None]
        words = aligned([span for some in marks for span in some], claim.statement, claim.text)
        update["spans"] = [
            Span(claim.start + a, claim.start + b) for a, b in words or [(0, len(claim.text))]
        ]
        update["error_type"] = first.error_type or _error_type(claim, probe)
        if (
            (keys := cited(probe))
            and claim.verdict == "unsupported"
            and first.error_type != "number"
        ):
            marked = ", ".join(str(key + 1) for key in keys)
            update["error_type"] = "citation"
            why = (
                f"it cites [{marked}], which does not bear it out"
                if why == _USUAL["unsupported"]
                else why
            )
    return claim.model_copy(update=update | {"explanation": " ".join(why.split())})


def _evidence(p: Passage, stance: Stance) -> Evidence:
    return Evidence(
        kind=p.kind, index=p.index, document_id=p.document_id, text=p.text, stance=stance,
        start=p.start, end=p.end,
    )  # fmt: skip


def _error_type(claim: Claim, probe: Probe) -> str:
    said, covered = probe.statement, max((e.coverage for e in probe.excerpts), default=0)
    if not probe.excerpts or (claim.verdict == "unsupported" and covered < 0.75):
        return "fabrication"
    passage = probe.excerpts[0].passages[0]
    if claim.verdict == "contradicted" and any(
        not set(terms(n)) <= passage.terms for n in names(said)
    ):
        return "entity"
    is_flipped = bool(NEGATION.search(said)) != bool(NEGATION.search(passage.reading))
    return "logic" if is_flipped else "relation"
