"""Reports of what an agent did, held against its tool calls."""

from collections.abc import Iterator, Sequence

from selfcheck.claims.statement import Statement
from selfcheck.core.case import Step
from selfcheck.evidence.passages import Passage
from selfcheck.evidence.probe import Probe
from selfcheck.evidence.trace import outdated
from selfcheck.scorers.base import Remark
from selfcheck.text.words import terms
from selfcheck.values import records
from selfcheck.values.compare import Values, matches
from selfcheck.values.quantities import find

# The stemmer does not know these.
_IRREGULAR = {
    "paid": "pay", "sent": "send", "made": "make", "bought": "buy", "sold": "sell", "ran": "run",
    "wrote": "write", "froze": "freez", "frozen": "freez", "built": "build", "held": "hold",
}  # fmt: skip


def calls_for(claim: Statement, steps: Sequence[Step]) -> list[int]:
    """The steps whose tool's verb the claim uses, and of those the ones that it names best."""
    said = {_IRREGULAR.get(term, term) for term in terms(claim.text)}
    fits = {
        n: len(said & {*tool, *terms(str(step.arguments))})
        for n, step in enumerate(steps)
        if (tool := terms(records.words(step.tool or ""))) and tool[0] in said
    }
    return [n for n, fit in fits.items() if fit == max(fits.values())]


def against_calls(probe: Probe) -> Iterator[tuple[str, float, Remark | None]]:
    """Each feature, its strength, and what to say of it."""
    claim, steps, nearest = probe.claim, probe.corpus.steps, probe.excerpts[0].passages[0]
    named = calls_for(claim, steps)
    number = named[-1] if named else nearest.step
    if number is None:
        return
    step, call = steps[number], next(p for p in probe.corpus.passages if p.step == number)
    failure = f"the call of {step.tool or 'the tool'} failed"
    yield "traced", 1, None
    yield from _replaced(probe)
    if claim.kind == "action" and named and step.failed:
        yield "failed_call", 1, Remark("contradicts", failure, [(call, "contradicts")], "logic")
    elif claim.kind == "action" and named:
        yield from _other_arguments(probe, step, call)
    elif claim.kind == "action":
        yield "uncalled", 1 - probe.excerpts[-1].coverage, None
    elif claim.kind == "inaction" and (step.failed or not named):
        why = failure if step.failed else "no call did that"
        yield (
            "not_done",
            1,
            Remark("supports", why, [(call, "supports" if step.failed else "neutral")]),
        )


def _replaced(probe: Probe) -> Iterator[tuple[str, float, Remark]]:
    """A statement that only a result bears out which a later call has replaced."""
    corpus, said = probe.corpus, set(terms(probe.statement))
    stale = outdated(corpus.steps, probe.statement)
    current = {
        t for p in corpus.passages if p.step is not None and p.step not in stale for t in p.terms
    }
    if said - current and any(p.step in stale and said <= p.terms for p in corpus.passages):
        why = "that was so before, and a later call says otherwise"
        yield (
            "replaced",
            1,
            Remark("contradicts", why, [(probe.excerpts[0].passages[0], "contradicts")], "logic"),
        )


def _other_arguments(
    probe: Probe, step: Step, call: Passage
) -> Iterator[tuple[str, float, Remark]]:
    """A value that the call never saw, where it was given one that the claim leaves out."""
    own = [p for p in probe.corpus.passages if p.step == call.step]
    seen, mine = Values(q for p in own for q in p.quantities), find(probe.statement)
    for claimed in mine:
        if claimed.soft or claimed in probe.derived or seen.hold(claimed):
            continue
        for given in call.quantities:
            if given.kind == claimed.kind and not any(matches(given, q) for q in mine):
                sent, written = (
                    call.reading[given.start : given.end],
                    probe.statement[claimed.start : claimed.end],
                )
                why = f"{step.tool} was called with {sent}, not {written}"
                words = [(claimed.start, claimed.end)]
                yield (
                    "other_argument",
                    1,
                    Remark("contradicts", why, [(call, "contradicts")], "number", words),
                )
                return
