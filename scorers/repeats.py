"""Against samples: which of a statement's numbers and names they repeat, and which they dispute."""

import math
from collections import Counter
from typing import NamedTuple

from selfcheck.evidence.probe import Probe
from selfcheck.scorers.base import Finding, Remark
from selfcheck.scorers.rivals import SAME_MATTER, Stated, stated
from selfcheck.text.words import names, terms
from selfcheck.values.compare import Values, matches
from selfcheck.values.links import is_among
from selfcheck.values.quantities import Quantity, find, is_count

# Where most samples give one and the same other value, fewer words need stand around it.
_LOOSELY = 0.15


class _Specific(NamedTuple):
    times: int
    written: str
    error_type: str


def against_samples(probe: Probe, question: str, before: str) -> Finding:
    """`before` is the response up to this claim, whose values are no rivals."""
    said, corpus = probe.statement, probe.corpus
    total, asked = len(probe.excerpts), set(terms(question))
    specifics = [
        _Specific(total * is_among(link, corpus.links), link, "fabrication")
        for link in probe.claim.links
    ]
    disputes: list[tuple[float, bool, Remark]] = []
    for claimed in find(said):
        written = said[claimed.start : claimed.end]
        is_idle = claimed.soft or (not probe.claim.asserts and is_count(claimed))
        if is_idle or set(terms(written) or [""]) <= asked:
            continue
        agreeing = {i for i, values in corpus.values_by_document.items() if values.hold(claimed)}
        specifics.append(_Specific(len(agreeing), written, "number"))
        if dispute := _dispute(probe, claimed, agreeing, before):
            disputes.append(dispute)
    for name in names(said) if len(corpus.languages) == 1 and not probe.is_translated else ():
        if parts := [term for term in terms(name) if term not in asked and len(term) > 1]:
            specifics.append(_Specific(min(map(corpus.spread, parts)), name, "entity"))
    if not specifics:
        return Finding(0)
    lack = 1 - math.sqrt(min(1, min(each.times for each in specifics) / total))
    disputes.sort(key=lambda dispute: -dispute[0])
    is_outvoted = any(is_agreed for _, is_agreed, _ in disputes)
    features = {
        "specific": 1,
        "least_repeated": lack,
        "other_value": max((share for share, *_ in disputes), default=0),
        "outvoted_value": float(is_outvoted),
    }
    unheard = [
        Remark("neutral", f"no sample repeats “{written}”", (), kind, [(at, at + len(written))])
        for times, written, kind in specifics
        if not times and (at := max(0, said.find(written))) >= 0
    ]
    facts = ["unverified_value"] * is_outvoted
    facts += ["unheard_value"] * any(r.error_type != "entity" for r in unheard)
    return Finding(lack, features, [*(remark for *_, remark in disputes), *unheard], facts)


def _dispute(
    probe: Probe, claimed: Quantity, agreeing: set[int], before: str
) -> tuple[float, bool, Remark] | None:
    """The share of samples that are against a value, and whether most of them agree on another."""
    near = [p for e in probe.excerpts for p in e.passages[:2] if p.key not in agreeing]
    found = [s for s in stated(probe, claimed, near) if not s.agrees and s.closeness >= _LOOSELY]
    found.sort(key=lambda each: each.closeness)
    against = {s.passage.key: s for s in found if s.closeness >= SAME_MATTER}
    earlier = Values(find(before[-2000:]) if found else ())

    def voters(one: Stated) -> dict[int, Stated]:
        return {s.passage.key: s for s in found if matches(s.quantity, one.quantity)}

    fresh = [s for s in found[-12:] if not earlier.hold(s.quantity)]
    votes, total = max(map(voters, fresh), key=len, default={}), len(probe.excerpts)
    is_agreed = not agreeing and len(votes) >= 2 and 2 * len(votes) > total
    against = votes if is_agreed and len(votes) >= len(against) else against
    if len(against) <= len(agreeing):
        return None
    value, times = Counter(s.written for s in against.values()).most_common(1)[0]
    why = f"say {value}" if times == len(against) else f"give another value, such as {value}"
    why = why.replace("say", "says", 1).replace("give", "gives", 1) if len(against) == 1 else why
    evidence = [(s.passage, "contradicts") for s in against.values()]
    remark = Remark(
        "contradicts",
        f"{len(against)} of {total} samples {why}",
        evidence,  # type: ignore[arg-type]
        "number",
        [(claimed.start, claimed.end)],
    )
    return (len(against) - len(agreeing)) / total, is_agreed, remark
