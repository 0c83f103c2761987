"""`numbers`: amounts, dates, codes and names, compared by value and with no model."""

import math
import re
from collections import Counter
from dataclasses import dataclass, replace

from selfcheck.core.result import Stance
from selfcheck.core.tasks import in_thread
from selfcheck.scorers.base import Finding, Probe, Task
from selfcheck.scorers.literals import absent_names, switches
from selfcheck.text.language import has_han
from selfcheck.text.passages import Passage
from selfcheck.text.quantities import Quantity, find
from selfcheck.text.values import bears, rivals, spanned
from selfcheck.text.words import names, terms

# The share of a statement's other words that a passage must hold for its number to be a rival.
_SAME_MATTER = 0.5
# Two values this few characters apart are quoted as one: "5 to 7 days", "$3 from $4".
_LINK = 6


class NumbersScorer:
    name = "numbers"

    async def score(self, task: Task) -> list[Finding]:
        check = _against_samples if task.method == "consistency" else against_documents
        return await in_thread(lambda: [check(probe, task.question) for probe in task.probes])


@dataclass(frozen=True)
class _Rival:
    passage: Passage
    written: str
    overlap: float


def _words(text: str) -> set[str]:
    """The terms that are no part of a number."""
    return set(terms(text)) - {term for q in find(text) for term in terms(text[q.start : q.end])}


class _Statement:
    def __init__(self, probe: Probe) -> None:
        self.text = probe.statement
        self.quantities = find(self.text)
        self.weights = probe.corpus.weights(sorted(_words(self.text)))
        # Words do not match across languages, so there the nearest passage goes by its meaning.
        nearest = [excerpt.passages[0] for excerpt in probe.excerpts[:1]]
        self.translated = {
            passage: probe.similarity
            for passage in nearest
            if has_han(passage.reading) != has_han(self.text) and probe.is_near_in_meaning
        }

    def written(self, quantity: Quantity) -> str:
        return self.text[quantity.start : quantity.end]

    def overlap(self, passage: Passage) -> float:
        """How much of the statement, numbers aside, the passage holds."""
        if passage in self.translated:
            return self.translated[passage]
        return sum(w for t, w in self.weights.items() if t in passage.terms) if self.weights else 1

    def rival(self, claimed: Quantity, passage: Passage) -> _Rival | None:
        """Another value that the passage gives in the place of the claimed one."""
        overlap = self.overlap(passage)
        if overlap < _SAME_MATTER or _borne_by(passage, claimed):
            return None
        others = [
            stated
            for stated in find(passage.reading)
            if rivals(stated, claimed) and not any(_agree(stated, q) for q in self.quantities)
        ]
        if not others:
            return None
        first = last = min(others, key=lambda stated: abs(stated.value - claimed.value))
        if len(others) == 2 and others[1].start - others[0].end <= _LINK:
            first, last = others
        return _Rival(passage, passage.reading[first.start : last.end], overlap)

    def misplaced(self, claimed: Quantity, passage: Passage) -> _Rival | None:
        """The value stands in a clause on another item, which multilingual NLI overlooks."""
        if not has_han(passage.reading):
            return None
        clauses = [replace(passage, reading=c) for c in re.split("[，；]", passage.reading)]
        holders = [clause for clause in clauses if _borne_by(clause, claimed)]
        best = max(clauses, key=self.overlap)
        if len(holders) != 1 or not (rival := self.rival(claimed, best)):
            return None
        mine, theirs, own = self.weights.keys(), best.terms, _words(holders[0].reading)
        is_other = own - theirs and not mine & (own - theirs) and len(mine & (theirs - own)) > 1
        return replace(rival, passage=passage) if is_other else None


def _agree(stated: Quantity, claimed: Quantity) -> bool:
    """A day without its year does not bear the whole date, but it is no other date either."""
    return bears(stated, claimed) or (stated.kind == "date" and bears(claimed, stated))


def _borne_by(passage: Passage, claimed: Quantity) -> bool:
    stated = find(passage.reading)
    return any(bears(q, claimed) for q in stated) or bool(spanned(claimed, stated))


def _spelled_apart(claimed: Quantity, statement: _Statement, near: list[Passage]) -> bool:
    """One side writes "GPT-4" where the other writes "GPT 4"."""
    if claimed.kind == "code":
        pieces = set(terms(statement.written(claimed)))
        return len(pieces) > 1 and any(pieces <= p.terms and not _codes(p) for p in near)
    before = statement.text[: claimed.start].split()[-1:]
    joined = "".join([*before, statement.written(claimed)]).lower().replace("-", "")
    return any(joined in _codes(passage) for passage in near)


def _codes(passage: Passage) -> list[str]:
    return [q.label for q in find(passage.reading) if q.kind == "code"]


def against_documents(probe: Probe, question: str) -> Finding:
    statement = _Statement(probe)
    near = list(dict.fromkeys(p for excerpt in probe.excerpts for p in excerpt.passages))
    disputed: list[tuple[Quantity, _Rival]] = []
    missing: list[Quantity] = []
    best = max(near, key=statement.overlap, default=None)
    for claimed in statement.quantities:
        holders = [statement.overlap(p) for p in near if _borne_by(p, claimed)]
        rival = statement.rival(claimed, best) if best else None
        if holders or probe.corpus.values.bear(claimed) or _spelled_apart(claimed, statement, near):
            # The value is there, but the passage on this very matter gives another.
            if not rival or rival.overlap <= max([0.65, *(h + 0.3 for h in holders)]):
                rival = statement.misplaced(claimed, best) if best and len(holders) == 1 else None
            if rival and not claimed.soft:
                disputed.append((claimed, rival))
        elif rival and (
            not claimed.soft or (claimed.label and claimed.value > 1 and rival.overlap > 0.75)
        ):
            disputed.append((claimed, rival))
        elif not claimed.soft and not any(
            bears(asked, claimed) for asked in find(question[-2000:])
        ):
            missing.append(claimed)
    # "58 °F (14 °C)": a value is borne by its own conversion.
    borne = [q for q in statement.quantities if q not in missing and q.dimension]
    missing = [claimed for claimed in missing if not any(bears(q, claimed) for q in borne)]
    absent = absent_names(probe, question)
    fields = [(p, affirmed) for p, affirmed in switches(probe) if p.field]
    wrong = [p for p, affirmed in fields if p.field and p.field.value is (not affirmed)]
    unknown = [p for p, _ in fields if p.field and p.field.value is None]
    signals = {
        "number_fault": float(bool(disputed or missing)),
        "name_absent": max((share for _, share in absent), default=0),
        "field_wrong": float(bool(wrong or unknown)),
        "field_right": float(bool(fields) and not wrong and not unknown),
    }
    if disputed:
        claimed, rival = disputed[0]
        why = f"the source says {rival.written}, not {statement.written(claimed)}"
        return Finding(1, signals, "contradicted", "number", why, [(rival.passage, "contradicts")])
    if missing:
        why = f"{statement.written(missing[0])} is not in the sources"
        why += " as a limit" * probe.corpus.values.bear(replace(missing[0], is_limit=False))
        return Finding(0.9, signals, "unsupported", "number", why)
    if wrong:
        return Finding(
            0.9,
            signals,
            "contradicted",
            "logic",
            f"the data says: {wrong[0].text}",
            [(wrong[0], "contradicts")],
        )
    if unknown:
        return Finding(
            0.8,
            signals,
            "unsupported",
            "fabrication",
            f"the data says: {unknown[0].text}",
            [(unknown[0], "neutral")],
        )
    if unnamed := [name for name, share in absent if share == 1]:
        return Finding(
            0.8, signals, "unsupported", "entity", f"“{unnamed[0]}” is not in the sources"
        )
    return Finding(signals["name_absent"] / 2, signals)


def _against_samples(probe: Probe, question: str) -> Finding:
    """How seldom the samples repeat the statement's least repeated number or name."""
    statement, corpus = _Statement(probe), probe.corpus
    total, asked = len(probe.excerpts), set(terms(question))
    repeats: list[tuple[int, str, str]] = []
    disputes: list[tuple[int, list[_Rival]]] = []
    for claimed in statement.quantities:
        if claimed.soft or set(terms(statement.written(claimed)) or [""]) <= asked:
            continue
        agreeing = {
            index for index, values in corpus.values_by_document.items() if values.bear(claimed)
        }
        others = [e.passages[0] for e in probe.excerpts if e.passages[0].index not in agreeing]
        repeats.append((len(agreeing), statement.written(claimed), "number"))
        disputes.append((len(agreeing), [r for p in others if (r := statement.rival(claimed, p))]))
    if len(corpus.languages) == 1 and has_han(statement.text) == ("zh" in corpus.languages):
        for name in names(statement.text):
            if parts := [term for term in terms(name) if term not in asked and len(term) > 1]:
                repeats.append((min(map(corpus.spread, parts)), name, "entity"))
    if not repeats:
        return Finding(0, {"specific": 0})
    count, written, error_type = min(repeats)
    score = 1 - math.sqrt(min(1, count / total))
    shortfall = sum(1 - math.sqrt(min(1, times / total)) for times, _, _ in repeats)
    silences = total * sum(not times for times, _, _ in repeats)
    signals = {"specific": 1, "shortfall": math.log1p(shortfall), "silences": silences}
    agreeing_count, against = max(disputes, key=lambda d: len(d[1]) - d[0], default=(0, []))
    if len(against) > 2 * agreeing_count and len(against) * 2 >= total:
        value, times = Counter(rival.written for rival in against).most_common(1)[0]
        said = f"say {value}" if times == len(against) else f"give another value, such as {value}"
        evidence: list[tuple[Passage, Stance]] = [(r.passage, "contradicts") for r in against]
        return Finding(
            1,
            signals,
            "contradicted",
            "number",
            f"{len(against)} of {total} samples {said}",
            evidence,
        )
    if not count:
        return Finding(score, signals, "unsupported", error_type, f"no sample repeats “{written}”")
    return Finding(score, signals)
