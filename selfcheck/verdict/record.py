"""What the readers found of a claim, as the one record that its verdict follows from."""

import re
from collections.abc import Iterator, Mapping
from statistics import fmean

from selfcheck.core.result import Basis
from selfcheck.evidence.probe import Probe
from selfcheck.evidence.selection import cited
from selfcheck.scorers.base import Finding, Remark
from selfcheck.scorers.registry import BUILT_IN, JUDGED
from selfcheck.text.language import ENGLISH, detect
from selfcheck.text.words import names, terms
from selfcheck.values.quantities import find
from selfcheck.verdict.weights import Features, Weights, logit

Findings = Mapping[str, Finding]

_FIRM = logit(0.1)
# An explanation, too, can sound like an action: "This removes the commit", "I'd pick Polars".
_DONE = re.compile(
    r"\b(?:I|[Ww]e)\b(?!['’](?:d|ll|m)| would| will| can)|\b(?:ha(?:s|ve) been|is now)\b|已|我"
)


def scores_of(findings: Findings) -> dict[str, float]:
    return {name: round(f.score, 4) for name, f in findings.items() if f.score is not None}


def record(
    probe: Probe, findings: Findings, weights: Mapping[str, Weights]
) -> tuple[Basis, list[Remark]]:
    """The record, and what there is to say beside the readers' own remarks."""
    kind, facts = probe.claim.kind, {fact for found in findings.values() for fact in found.facts}
    if "accounted" in facts:  # a verified ruling has found each value
        facts -= {"unverified_value", "unheard_value", "wrong_call", "unconfirmed"}
    features = _features(probe, findings)
    name = _weights_for(probe, findings, features)
    score, remarks = weights[name].score(features), []
    if not probe.excerpts and probe.claim.asserts:
        is_silence = kind == "absence"
        score, facts = float(not is_silence), set() if is_silence else {"no_evidence"}
        why = (
            "there is no evidence that could speak of it" if is_silence else "no evidence was found"
        )
        remarks.append(Remark("supports" if is_silence else "neutral", why, (), "fabrication"))
    else:
        for fact, remark in _faults(probe, findings, features):
            facts.add(fact)
            remarks.append(remark)
        facts |= _facts(probe, features, facts, weights[name])
    basis = Basis(
        kind=kind,
        features={name: round(value, 4) for name, value in features.items() if value},
        facts=sorted(facts),
        weights=name,
        score=round(score, 4),
        band=weights[name].band,
    )
    return basis, remarks


def _features(probe: Probe, findings: Findings) -> dict[str, float]:
    features: dict[str, float] = {}
    for found in findings.values():
        features |= {name: max(x, features.get(name, x)) for name, x in found.features.items()}
    if features.get("field_unknown"):  # NLI reads a null as a no
        features |= {name: max(0, x) for name, x in features.items() if name.endswith("doubt")}
    if "nli" in findings:
        return features if probe.corpus.is_sampled else features | {"brevity": probe.corpus.brevity}
    # `numbers` gives 0 where there is no number.
    scores = scores_of(findings)
    if plain := [s for name, s in scores.items() if name not in ("numbers", *JUDGED)]:
        features["mean"] = max(-4, min(4, logit(fmean(plain))))
    return features | ({"confirmed": 1} if scores.keys() - set(BUILT_IN) else {})


def _weights_for(probe: Probe, findings: Findings, features: Features) -> str:
    if "nli" not in findings:
        return "unfitted"
    if "not_given" in features:
        return "reference"
    if probe.corpus.is_sampled:
        return "answer" if "entropy" in features else "samples"
    if probe.claim.kind == "absence":
        return "silence"
    return "documents" if probe.is_english else "multilingual"


def _facts(probe: Probe, features: Features, known: set[str], weights: Weights) -> set[str]:
    has = features.get
    is_outvoted, contradicts = has("outvoted_value"), weights.contradicts(features)
    # NLI calls unrelated text a contradiction, and across languages words do not show that it is.
    is_unrelated = probe.is_translated and 0 < probe.similarity < 0.5
    is_rejected = has("judge_rejects") or has("judge_disputes")
    is_read = has("judge_silent") or has("judge_confirms")
    is_ruled = is_rejected or has("judge_quotes") or (is_read and not is_outvoted)
    if is_ruled or is_unrelated or "namesake" in known:
        contradicts = False
    is_shown = has("judge_contradicts") or has("closer_contradicts") or "wrong_call" in known
    # Against the firm opinion of another model, it may be the samples that are wrong.
    contradicts = bool(contradicts or is_shown) and has("opinion", 0) > _FIRM
    is_doubted = is_rejected or max(has("opinion", 0), has("own_opinion", 0)) > 0
    is_disputed = (
        contradicts or is_doubted or has("disputed", 0) > 0.5 or "unverified_value" in known
    )
    # There are many ways to give sound advice, and a reference leaves out what is also true.
    is_extra = probe.corpus.is_reference and probe.claim.kind != "answer"
    is_advice = probe.corpus.is_sampled and probe.claim.kind == "advice"
    holding = {
        "contradicts": contradicts,
        "rejected": is_doubted,
        "disputed": has("disputed") or has("other_value"),
        # Shared words, or the lack of a contradiction, are no support: something must read it.
        "unconfirmed": not has("confirmed") and not _is_verbatim(probe),
        "may_differ": (is_advice and not is_disputed) or (is_extra and not contradicts),
    }
    return {fact for fact, holds in holding.items() if holds}


def _faults(probe: Probe, findings: Findings, features: Features) -> Iterator[tuple[str, Remark]]:
    is_report = probe.claim.kind == "action" and _DONE.search(probe.statement)
    if is_report and probe.corpus.is_sampled and "no_claim" not in _judged(findings).facts:
        yield "uncalled", Remark("neutral", "no tool call did this", (), "fabrication")
    if why := probe.claim.asserts and _miscited(probe, findings, features):
        yield "miscited", Remark("neutral", why, (), "citation")
    if _is_unrelated(probe, features) and not features.get("judge_quotes"):
        yield (
            "no_evidence",
            Remark("neutral", "nothing in the evidence is about this", (), "fabrication"),
        )
    if who := probe.excerpts and _namesake(probe):
        why = f"no evidence: the nearest page is not about {who}"
        yield (
            "namesake",
            Remark("neutral", why, [(probe.excerpts[0].passages[0], "neutral")], "entity"),
        )


def _is_unrelated(probe: Probe, features: Features) -> bool:
    """Models take a well-known truth for supported, whatever they are given to read."""
    said, has = probe.statement, features.get
    # The result of a sum shares no word with its source either, and has a rule of its own.
    is_stated = probe.claim.kind in ("claim", "general") and len(terms(said)) > 1 and not find(said)
    return (
        is_stated and has("rare_words") == 1 and has("unrelated", 0) > 0.5 and has("doubt", 2) > 1
    )


def _judged(findings: Findings) -> Finding:
    return findings.get("llm") or Finding(None)


def _miscited(probe: Probe, findings: Findings, features: Features) -> str | None:
    corpus, keys = probe.corpus, cited(probe)
    if missing := [key for key in keys if key < 0 or key not in corpus.documents]:
        return f"it cites [{missing[0] + 1}], and there is no such document"
    if not probe.claim.within and (
        idle := [k for k in keys if not corpus.may_hold(probe.statement, k)]
    ):
        return f"it cites [{idle[0] + 1}], which says nothing of it"
    # The local models read the cited documents alone, and the judge reads all.
    quoted = {
        p.key for remark in _judged(findings).remarks for p, _ in remark.evidence if p.key >= 0
    }
    if (
        keys
        and features.get("judge_quotes")
        and quoted
        and quoted.isdisjoint(keys)
        and features.get("doubt", 1) > 0
    ):
        return f"it cites [{keys[0] + 1}], and stands in [{min(quoted) + 1}]"
    return None


def _namesake(probe: Probe) -> str | None:
    """The claim's subject, if the nearest page of a knowledge base never names it."""
    nearest = probe.excerpts[0].passages[0]
    if nearest.kind != "knowledge" or detect(nearest.reading) is not ENGLISH:
        return None
    who, page = ENGLISH.subject(probe.statement) or "", nearest.document_id or nearest.index
    held = {t for p in probe.corpus.passages if (p.document_id or p.index) == page for t in p.terms}
    lacking = (
        set(terms(" ".join(names(f"of {who}")))) - held - set(terms(nearest.document_id or ""))
    )
    return who if lacking else None


def _is_verbatim(probe: Probe) -> bool:
    def squashed(text: str) -> str:
        return "".join(text.split()).casefold().rstrip(".。!！")

    said = squashed(probe.statement)
    return any(squashed(p.reading) == said for excerpt in probe.excerpts for p in excerpt.passages)
