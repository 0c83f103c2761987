"""`triples`: subject, relation and object from both sides, aligned by rule, then by the judge."""

from typing import NamedTuple

from selfcheck.scorers.base import Finding, Probe, Remark, Task, closer_look, worst
from selfcheck.scorers.judging import TEXT, Entry, ask_each, listed, record, texts
from selfcheck.text.words import NEGATION, terms, tokens

# From best to worst.
_MATCHES = {"same": 0.0, "absent": 0.75, "entity": 1.0, "relation": 1.0}


class Triple(NamedTuple):
    subject: str
    relation: str
    object: str


def _alike(one: str, other: str) -> bool:
    return (terms(one) or tokens(one)) == (terms(other) or tokens(other))


def align(stated: Triple, evidenced: list[Triple]) -> str | None:
    """The match, where the words alone settle it."""
    related = [triple for triple in evidenced if _alike(stated.relation, triple.relation)]
    same = [
        t for t in related if _alike(stated.subject, t.subject) and _alike(stated.object, t.object)
    ]
    if same:
        denied = bool(NEGATION.search(stated.relation))
        return (
            "same" if any(bool(NEGATION.search(t.relation)) == denied for t in same) else "relation"
        )
    # Swapped roles ("married") and other objects ("has") may or may not conflict.
    return None if evidenced else "absent"


class TriplesScorer:
    name = "triples"

    async def score(self, task: Task) -> list[Finding | None]:
        assert task.judge is not None

        def read(_: int, entry: Entry) -> tuple[list[Triple], list[Triple]] | None:
            stated, evidenced = (
                texts(entry.get(side), Triple._fields) for side in ("stated", "evidenced")
            )
            if not stated or evidenced is None:
                return None
            return [Triple(*each) for each in stated], [Triple(*each) for each in evidenced]

        claims = {
            i: {"statement": probe.statement, "evidence": [e.text for e in probe.excerpts[:3]]}
            for i, probe in enumerate(task.probes)
        }
        side = listed(record(**dict.fromkeys(Triple._fields, TEXT)))
        sides = await ask_each(
            task.judge, "triples", {}, claims, {"stated": side, "evidenced": side}, read
        )
        rows = [
            (i, triple, evidenced) for i, (stated, evidenced) in sides.items() for triple in stated
        ]
        matches = {
            n: match for n, (_, t, evidenced) in enumerate(rows) if (match := align(t, evidenced))
        }
        matches |= await ask_each(
            task.judge,
            "alignment",
            {},
            {
                n: {"triple": t, "evidenced": e}
                for n, (_, t, e) in enumerate(rows)
                if n not in matches
            },
            {"match": {"type": "string", "enum": [*_MATCHES]}},
            lambda _, entry: str(entry["match"]) if str(entry.get("match")) in _MATCHES else None,
        )
        found: dict[int, list[Finding | None]] = {}
        for n, (i, triple, _) in enumerate(rows):
            found.setdefault(i, []).append(
                _finding(task.probes[i], triple, matches[n]) if n in matches else None
            )
        return [worst(found.get(i, [None])) for i in range(len(task.probes))]


def _finding(probe: Probe, triple: Triple, match: str) -> Finding:
    fact, nearest = f"({', '.join(triple)})", probe.excerpts[0].passages[0]
    if match == "absent":
        remark = Remark("neutral", f"the evidence has nothing like {fact}")
    elif match == "same":
        remark = Remark("supports", "each of its facts is in the evidence", [(nearest, "supports")])
    else:
        why = f"the evidence has another {match} than {fact}"
        remark = Remark("contradicts", why, [(nearest, "contradicts")], match)
    return closer_look(_MATCHES[match], remark)
