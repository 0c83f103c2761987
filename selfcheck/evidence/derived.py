"""What the evidence implies by counting, ranking and arithmetic, put into words for the models."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from selfcheck.evidence import arithmetic
from selfcheck.evidence.arithmetic import Derivation, Operand
from selfcheck.evidence.corpus import Corpus
from selfcheck.evidence.passages import Passage
from selfcheck.text.english import Phrases
from selfcheck.text.language import detect
from selfcheck.text.words import terms
from selfcheck.values.compare import matches, rivals, within
from selfcheck.values.quantities import Quantity, find, is_ordinal

_RANKS = re.compile(r"\b(?:\w{2,}est|most|least|top|than|led|leads?|only)\b|最|比", re.IGNORECASE)
# Sums are tried among this many of the nearest values, and then among more.
_OPERANDS = (3, 5, 10)
_EARLIER, _MOST_COUNTED = 5, 60
# Past this many values a sentence is a list, and no sum.
_MOST_DERIVED = 12


def worked_out(
    said: str, question: str, before: str, near: Sequence[Passage], corpus: Corpus
) -> tuple[dict[Quantity, Derivation], list[str]]:
    """The statement's amounts that follow from the passages, and sentences that say how.

    `before` is the response up to it. Its values are checked where they stand, so a sum may go on
    from them.
    """
    say = detect(said).phrases
    table = next((corpus.tables[p.key, p.table] for p in near[:3] if p.table), [])
    rows = table if len(table) > 1 else []
    facts = arithmetic.extremes(rows, said, say) if rows and _RANKS.search(said) else []
    facts += _kept_bounds(said, near[0], say)
    stated = [o for passage in near for o in arithmetic.operands(passage.reading, passage)]
    derived, lacking, asked = {}, [], find(question[-400:])
    for claimed in find(said)[:_MOST_DERIVED]:
        written = said[claimed.start : claimed.end]
        if (
            claimed.kind != "amount"
            or is_ordinal(written)
            or (not claimed.soft and any(matches(q, claimed) for q in asked))
            or any(within(o.quantity, claimed) for o in stated)
        ):
            continue
        is_count = (
            not claimed.dimension
            and (claimed.soft or claimed.label)
            and claimed.value < 2 * len(rows) + 3
        )
        counted = arithmetic.counts(rows, said, say) if rows and is_count else {}
        facts += counted
        if match := next((fact for fact, n in counted.items() if n == claimed.value), None):
            sources = [Operand(claimed, "", row) for row in rows[:6]]
            derived[claimed] = Derivation(claimed.value, "", "count", f"a count ({match})", sources)
        elif claimed.value > claimed.soft * claimed.size and not any(
            matches(o.quantity, claimed) for o in stated
        ):
            is_elsewhere = (
                not claimed.hedge and claimed.value >= 100 and corpus.values.hold(claimed)
            )
            if not is_elsewhere and (found := _derivation(claimed, said, question, stated, rows)):
                derived[claimed] = found
                facts.append(found.sentence(written, say))
            elif not (
                claimed.soft or claimed.hedge or claimed.is_limit or corpus.values.hold(claimed)
            ):
                lacking.append(claimed)
    for claimed, found in _chained(lacking, said, f"{question[-400:]}\n{before}"):
        derived[claimed] = found
        facts.append(found.sentence(said[claimed.start : claimed.end], say))
    return derived, list(dict.fromkeys(facts))


def _kept_bounds(said: str, nearest: Passage, say: Phrases) -> Iterator[str]:
    """Models are poor at comparing, so a bound that each like value keeps is put into words."""
    stated, claims = arithmetic.operands(nearest.reading), find(said)[:_MOST_DERIVED]
    for claimed in claims:
        alike = [o for o in stated if rivals(o.quantity, claimed)]
        if alike[1:] and all(within(o.quantity, claimed) for o in alike):
            values = say.conjunction.join(o.written for o in alike[:_MOST_DERIVED])
            ends = [q for q in claims if q == claimed or q.value == claimed.other_end]
            bound = said[ends[0].start : ends[-1].end]
            yield (say.between if ends[1:] else say.each).format(values, bound)


def _chained(
    lacking: Sequence[Quantity], said: str, before: str
) -> Iterator[tuple[Quantity, Derivation]]:
    """Further steps, from the values that the answer itself shows. None rests on itself."""
    left, earlier = list(lacking), arithmetic.operands(before)[-_EARLIER:]
    for claimed in (*lacking, *lacking):
        if claimed not in left or any(matches(o.quantity, claimed) for o in earlier):
            continue
        places = {each.start for each in left}
        own = [o for o in arithmetic.operands(said) if o.quantity.start not in places][:_EARLIER]
        exact = replace(claimed, rounded=False)
        tries = (arithmetic.derive(exact, some, ()) for some in (own, own + earlier))
        if found := next(filter(None, tries), None):
            left.remove(claimed)
            yield claimed, found


def _derivation(
    claimed: Quantity, said: str, question: str, stated: Sequence[Operand], rows: Sequence[Passage]
) -> Derivation | None:
    given, asked = arithmetic.nearest(stated, said), arithmetic.operands(question[-400:])[-4:]
    counts = [
        Operand(q, said[q.start : q.end])
        for q in find(said)
        if q != claimed
        and q.kind == "amount"
        and (q.label or q.dimension)
        and q.dimension != claimed.dimension
        and 0 < q.value / q.size <= _MOST_COUNTED
    ]
    if not claimed.soft and (found := arithmetic.multiples(claimed, counts, given)):
        return found
    columns = arithmetic.columns(tuple(rows))
    named = [column for label, column in columns.items() if set(terms(label)) & set(terms(said))]
    series = [*(named or columns.values()), *arithmetic.series(stated)]
    tries = (
        arithmetic.derive(claimed, given[:size] + asked, series * (size > _OPERANDS[0]))
        for size in _OPERANDS
    )
    return next(filter(None, tries), None)
