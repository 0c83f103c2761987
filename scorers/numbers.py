"""`numbers`: amounts, dates, codes, names and switches, compared by value and with no model."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from selfcheck.core.tasks import in_thread
from selfcheck.scorers.base import Finding, Probe, Remark, Task
from selfcheck.scorers.literals import absent_names, swapped, switches
from selfcheck.text.clauses import phrases
from selfcheck.text.passages import Passage
from selfcheck.text.quantities import Quantity, find, is_ordinal
from selfcheck.text.values import bears, rivals, within
from selfcheck.text.words import NEGATION, names, terms

# The share of a statement's other words that must stand around a value for it to be a rival.
_SAME_MATTER = 0.4
# Two values this few characters apart are quoted as one: "5 to 7 days", "$3 from $4".
_LINK = 6
_EACH = re.compile(r"\b(?:each|every|all|both)\b|每|都|均", re.IGNORECASE)


class NumbersScorer:
    name = "numbers"

    async def score(self, task: Task) -> list[Finding]:
        check = _against_samples if task.probes[0].corpus.is_sampled else _against_documents
        return await in_thread(
            lambda: [check(probe, task.question[-2000:]) for probe in task.probes]
        )


class _Stated(NamedTuple):
    closeness: float
    """How much of the rest of the statement stands around it, from 0 to 1."""
    agrees: bool
    written: str
    passage: Passage
    beside: dict[str, float]
    """The statement's words in its own phrase or its owner's name, with their weights."""


def _stated(probe: Probe, claimed: Quantity, passages: Sequence[Passage]) -> Iterator[_Stated]:
    """The values of the passages that are the claimed one, or stand where it would."""
    said, mine = probe.statement, find(probe.statement)
    weights = probe.corpus.weights(terms(f"{said[: claimed.start]} {said[claimed.end :]}"))
    for passage in passages:
        text, found = passage.reading, find(passage.reading)
        for n, stated in enumerate(found):
            # A day without its year does not bear the whole date, but it is no other date either.
            agrees = bears(stated, claimed) or within(stated, claimed)
            is_spoken_for = any(
                bears(stated, q) or (stated.kind == "date" and bears(q, stated)) for q in mine
            )
            # "Employees: 80" counts what "12 employees" does.
            counted = stated if stated.label else replace(stated, label=claimed.label)
            if not agrees and (is_spoken_for or not rivals(counted, claimed)):
                continue
            start, end = next(span for span in phrases(text) if stated.start < span[1])
            is_named = set(terms(claimed.label)) & set(terms(text[start : stated.start])[-2:])
            if not (agrees or is_named or rivals(stated, claimed)):
                continue
            beside = set(terms(f"{passage.owner} {text[start:end]}"))
            closeness = sum(
                w * (1 if t in beside else 0.7) for t, w in weights.items() if t in passage.terms
            )
            if probe.is_translated:  # there the nearest passage goes by its meaning
                closeness = probe.similarity * (passage is passages[0] and probe.similarity >= 0.5)
            after = found[n + 1] if n + 1 < len(found) else stated
            last = (
                after
                if 0 < after.start - stated.end <= _LINK
                and rivals(after, claimed)
                and len(found) == 2
                else stated
            )
            yield _Stated(
                closeness if weights else 1,
                agrees,
                text[stated.start : last.end],
                passage,
                {t: w for t, w in weights.items() if t in beside},
            )


def _spelled_apart(claimed: Quantity, statement: str, near: Sequence[Passage]) -> bool:
    """One side writes "GPT-4" where the other writes "GPT 4"."""
    written = statement[claimed.start : claimed.end]
    codes = {p: [q.label for q in find(p.reading) if q.kind == "code"] for p in near}
    if claimed.kind == "code":
        pieces = set(terms(written))
        return len(pieces) > 1 and any(pieces <= p.terms and not codes[p] for p in near)
    joined = "".join([*statement[: claimed.start].split()[-1:], written]).lower().replace("-", "")
    return any(joined in labels for labels in codes.values())


def _value(probe: Probe, claimed: Quantity, question: str) -> tuple[str, float, Remark] | None:
    """The signal that one claimed value gives, its strength, and what to say of it."""
    said, near = probe.statement, probe.excerpts[-1].passages
    written, words = said[claimed.start : claimed.end], [(claimed.start, claimed.end)]
    if derivation := probe.derived.get(claimed):
        sources = dict.fromkeys(o.passage for o in derivation.operands if o.passage)
        why = f"it follows from the source: {derivation.formula} = {written}"
        return "derived", 1, Remark("supports", why, [(passage, "supports") for passage in sources])
    if any(o.quantity == claimed for found in probe.derived.values() for o in found.operands):
        return None  # "three nights": what the sum is for
    found = sorted(_stated(probe, claimed, near), key=lambda stated: -stated.closeness)
    held = max((stated.closeness for stated in found if stated.agrees), default=None)
    rival = next((s for s in found if not s.agrees and s.closeness >= _SAME_MATTER), None)
    is_bound = claimed.hedge in ("over", "under") or claimed.other_end is not None
    if is_bound and _EACH.search(said) and any(s.agrees for s in found):
        alike = (s for s in found if s.closeness >= found[0].closeness * 0.6)
        rival, held = next((s for s in alike if not s.agrees), None), None
        if not rival:
            return None
    # "58 °F (14 °C)": a value is borne by its own conversion.
    elsewhere = (
        probe.corpus.values.bear(claimed)
        or _spelled_apart(claimed, said, near)
        or any(
            q.dimension and q != claimed and bears(q, claimed) and probe.corpus.values.bear(q)
            for q in find(said)
        )
    )
    is_vague = claimed.soft and (claimed.value in (0, claimed.size) or is_ordinal(written))
    if is_vague or (is_bound and NEGATION.search(said, 0, claimed.start)):
        return None
    # A value is in the wrong place if the rival's words tie it to the statement, and its own not.
    is_placed = rival and any(_apart(s, rival) > _apart(rival, s) / 4 for s in found if s.agrees)
    is_no_limit = claimed.is_limit and probe.corpus.values.bear(replace(claimed, is_limit=False))
    if (
        rival
        and not (is_no_limit and not elsewhere)
        and (held is None or (rival.closeness > held and not is_placed))
    ):
        why = f"the source says {rival.written}, not {written}"
        remark = Remark("contradicts", why, [(rival.passage, "contradicts")], "number", words)
        if held is None and (not elsewhere or is_bound):
            return "other_value", rival.closeness, remark
        return "misplaced_value", rival.closeness - (held or 0), remark
    if held is not None or elsewhere or any(bears(asked, claimed) for asked in find(question)):
        return None
    why = f"{written} is not in the sources"
    why += " as a limit" * is_no_limit
    signal = "absent_count" if claimed.soft else "absent_value"
    return signal, 1, Remark("neutral", why, (), "number", words)


def _apart(one: _Stated, other: _Stated) -> float:
    return sum(weight for term, weight in one.beside.items() if term not in other.beside)


def _against_documents(probe: Probe, question: str) -> Finding:
    if probe.kind == "absence":  # what it names is meant to be lacking
        return Finding(0)
    by_stance = {
        "supports": "field_right",
        "contradicts": "field_wrong",
        "neutral": "field_unknown",
    }
    found = [
        *filter(None, (_value(probe, claimed, question) for claimed in find(probe.statement))),
        *((by_stance[remark.stance], 1, remark) for remark in switches(probe)),
        *(("swapped", 1, remark) for remark in filter(None, [swapped(probe)])),
        *(("absent_name", share, remark) for share, remark in absent_names(probe, question)),
    ]
    signals: dict[str, float] = {}
    for name, strength, _ in found:
        signals[name] = max(strength, signals.get(name, 0))
    signals |= {f"any_{name}": 1 for name in ("misplaced_value", "absent_name") if name in signals}
    # A value that is only a little nearer than the claimed one explains nothing.
    remarks = [remark for _, strength, remark in found if strength >= 0.1]
    score = max((strength for _, strength, r in found if r.stance != "supports"), default=0)
    return Finding(min(1, score), signals, remarks)


def _against_samples(probe: Probe, question: str) -> Finding:
    """How seldom the samples repeat the statement's numbers and names."""
    said, corpus = probe.statement, probe.corpus
    total, asked = len(probe.excerpts), set(terms(question))
    repeats: list[tuple[int, int, int, str]] = []
    disputes: list[tuple[float, Remark]] = []
    for claimed in find(said):
        if claimed.soft or set(terms(said[claimed.start : claimed.end]) or [""]) <= asked:
            continue
        agreeing = {i for i, values in corpus.values_by_document.items() if values.bear(claimed)}
        repeats.append((len(agreeing), claimed.start, claimed.end, "number"))
        others = [e.passages[0] for e in probe.excerpts if e.passages[0].index not in agreeing]
        stated = sorted(_stated(probe, claimed, others), key=lambda each: each.closeness)
        against = {
            s.passage: s.written for s in stated if not s.agrees and s.closeness >= _SAME_MATTER
        }
        if len(against) > len(agreeing):
            value, times = Counter(against.values()).most_common(1)[0]
            why = (
                f"say {value}" if times == len(against) else f"give another value, such as {value}"
            )
            remark = Remark(
                "contradicts",
                f"{len(against)} of {total} samples {why}",
                [(p, "contradicts") for p in against],
                "number",
                [(claimed.start, claimed.end)],
            )
            disputes.append(((len(against) - len(agreeing)) / total, remark))
    for name in names(said) if len(corpus.languages) == 1 and not probe.is_translated else ():
        if parts := [term for term in terms(name) if term not in asked and len(term) > 1]:
            at = max(0, said.find(name))
            repeats.append((min(map(corpus.spread, parts)), at, at + len(name), "entity"))
    if not repeats:
        return Finding(0)
    lacks = [1 - math.sqrt(min(1, times / total)) for times, *_ in repeats]
    disputes.sort(key=lambda dispute: -dispute[0])
    signals = {
        "specific": 1,
        "shortfall": math.log1p(sum(lacks)),
        "least_repeated": max(lacks),
        "other_value": max((share for share, _ in disputes), default=0),
    }
    unheard = [
        Remark("neutral", f"no sample repeats “{said[start:end]}”", (), error_type, [(start, end)])
        for times, start, end, error_type in repeats
        if not times
    ]
    return Finding(max(lacks), signals, [*(remark for _, remark in disputes), *unheard])
