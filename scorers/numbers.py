"""`numbers`: amounts, dates, codes, links, names and tool calls, compared with no model."""

import re
from collections.abc import Sequence
from dataclasses import replace

from selfcheck.core.tasks import in_thread
from selfcheck.evidence.passages import Passage
from selfcheck.evidence.probe import Probe
from selfcheck.scorers.actions import against_calls
from selfcheck.scorers.base import Finding, Remark, Task
from selfcheck.scorers.literals import absent_names, swapped, switches
from selfcheck.scorers.repeats import against_samples
from selfcheck.scorers.rivals import SAME_MATTER, Stated, stated
from selfcheck.text.words import NEGATION, terms
from selfcheck.values.compare import matches
from selfcheck.values.links import is_among, links
from selfcheck.values.quantities import Quantity, find, is_count, is_ordinal

_EACH = re.compile(r"\b(?:each|every|all|both)\b|每|都|均", re.IGNORECASE)


class NumbersScorer:
    name = "numbers"

    async def score(self, task: Task) -> list[Finding]:
        question = task.question[-2000:]

        def check(probe: Probe) -> Finding:
            if probe.corpus.is_sampled:
                return against_samples(probe, question, task.response[: probe.claim.start])
            found = _against_documents(probe, question)
            return replace(found, facts=()) if task.method == "reference" else found

        return await in_thread(list, map(check, task.probes))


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
    """The feature that one claimed value gives, its strength, and what to say of it."""
    said, near = probe.statement, probe.excerpts[-1].passages
    written, words = said[claimed.start : claimed.end], [(claimed.start, claimed.end)]
    if derivation := probe.derived.get(claimed):
        sources = dict.fromkeys(o.passage for o in derivation.operands if o.passage)
        why = f"it follows from the source: {derivation.formula} = {written}"
        return "derived", 1, Remark("supports", why, [(passage, "supports") for passage in sources])
    others = (each for each in probe.derived.values() if each.dimension != claimed.dimension)
    if any(o.quantity == claimed for each in others for o in each.operands):
        return None  # "three nights": what the sum is for
    found = sorted(stated(probe, claimed, near), key=lambda s: -s.closeness)
    held = max((s.closeness for s in found if s.agrees), default=None)
    rival = next((s for s in found if not s.agrees and s.closeness >= SAME_MATTER), None)
    is_bound = claimed.hedge in ("over", "under") or claimed.other_end is not None
    if is_bound and _EACH.search(said) and any(s.agrees for s in found):
        alike = (s for s in found if s.closeness >= found[0].closeness * 0.6)
        rival, held = next((s for s in alike if not s.agrees), None), None
        if not rival:
            return None
    # "58 °F (14 °C)": a value is borne by its own conversion.
    elsewhere = (
        probe.corpus.values.hold(claimed)
        or _spelled_apart(claimed, said, near)
        or any(
            q.dimension and q != claimed and matches(q, claimed) and probe.corpus.values.hold(q)
            for q in find(said)
        )
    )
    is_vague = claimed.soft and (claimed.value in (0, claimed.size) or is_ordinal(written))
    if is_vague or (is_bound and NEGATION.search(said, 0, claimed.start)):
        return None
    if any(s.agrees and s.passage.role == "user" for s in found):
        return None  # the user's own figure, which a rule is applied to
    # A value is in the wrong place if the rival's words tie it to the statement, and its own not.
    is_placed = rival and any(_apart(s, rival) > _apart(rival, s) / 4 for s in found if s.agrees)
    is_no_limit = claimed.is_limit and probe.corpus.values.hold(replace(claimed, is_limit=False))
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
    if held is not None or elsewhere or any(matches(asked, claimed) for asked in find(question)):
        return None
    why = f"{written} is not in the sources"
    why += " as a limit" * is_no_limit
    return (
        "absent_count" if claimed.soft else "absent_value",
        1,
        Remark("neutral", why, (), "number", words),
    )


def _apart(one: Stated, other: Stated) -> float:
    return sum(weight for term, weight in one.beside.items() if term not in other.beside)


def _against_documents(probe: Probe, question: str) -> Finding:
    claim = probe.claim
    if claim.kind == "absence":  # what it names is meant to be lacking
        return Finding(0)
    by_stance = {
        "supports": "field_right",
        "contradicts": "field_wrong",
        "neutral": "field_unknown",
    }
    values = [q for q in find(claim.text) if claim.asserts or not is_count(q)]
    found: list[tuple[str, float, Remark | None]] = [
        *filter(None, (_value(probe, claimed, question) for claimed in values)),
        *(
            (
                "absent_value",
                1,
                Remark("neutral", f"{link} is not in the sources", (), "fabrication"),
            )
            for link in claim.links
            if not is_among(link, probe.corpus.links) and link not in links(question)
        ),
        *(against_calls(probe) if probe.corpus.steps else ()),
        *((by_stance[remark.stance], 1, remark) for remark in switches(probe)),
        *(("swapped", 1, remark) for remark in filter(None, [swapped(probe)])),
        *(("absent_name", share, remark) for share, remark in absent_names(probe, question)),
    ]
    features: dict[str, float] = {}
    for name, strength, _ in found:
        features[name] = max(strength, features.get(name, 0))
    features |= {
        f"any_{name}": 1 for name in ("misplaced_value", "absent_name") if name in features
    }
    # A value that is only a little nearer than the claimed one explains nothing.
    remarks = [remark for _, strength, remark in found if remark and strength >= 0.1]
    score = max((strength for _, strength, r in found if r and r.stance != "supports"), default=0)
    facts = {
        "unverified_value": {"other_value", "absent_value"},
        "wrong_call": {"failed_call", "other_argument", "replaced"},
        "unconfirmed": {"misplaced_value", "swapped"},  # however well it reads
    }
    holding = [fact for fact, causes in facts.items() if causes & features.keys()]
    return Finding(min(1, score), features, remarks, holding)
