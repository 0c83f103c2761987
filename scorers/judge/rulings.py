"""`llm`: the judge rules on every sentence in one call, and a ruling counts once it is verified."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from selfcheck.core.result import Stance
from selfcheck.core.tasks import in_thread
from selfcheck.evidence.passages import Passage
from selfcheck.evidence.probe import Probe
from selfcheck.scorers.base import FAILED, Finding, Remark, Task
from selfcheck.scorers.judge import quotes, sentences, verification
from selfcheck.scorers.judge.asking import Judge, ask_each
from selfcheck.scorers.judge.facts import Fact, Ruling
from selfcheck.values.compare import Values
from selfcheck.values.quantities import find

_SILENT = "(silent)"
_UNSUPPORTED = 0.75


class _Backed(NamedTuple):
    fact: Fact
    passages: list[Passage]
    is_misquoted: bool


async def rule(task: Task, judge: Judge) -> list[Finding]:
    corpus, (items, ids) = task.probes[0].corpus, sentences.numbered(task)
    prompt = "samples" if corpus.is_sampled else "reference" if corpus.is_reference else "documents"
    shared = await in_thread(quotes.shown, task.probes) | sentences.setting(task)
    rulings = await ask_each(judge, prompt, shared, items, Ruling)

    def verified() -> list[Finding]:
        backed = {
            n: [_backed(fact, task) for fact in ruling.facts] for n, ruling in rulings.items()
        }
        sums = (fact.expression for _, ruling in sorted(rulings.items()) for fact in ruling.facts)
        worked = verification.results(sums, [corpus.values, Values(find(sentences.question(task)))])
        return [
            _finding(probe, backed[n], task, worked) if n in backed else FAILED
            for probe, n in zip(task.probes, ids, strict=True)
        ]

    return await in_thread(verified)


def _backed(fact: Fact, task: Task) -> _Backed:
    """Words of the question are no misquote, and no evidence either."""
    pieces = [piece for piece in quotes.pieces(fact.quote)[:12] if piece != _SILENT]
    found = {piece: quotes.locate(piece, task.probes[0].corpus) for piece in pieces}
    lost = (quotes.loose(piece).rstrip(".。") for piece, passage in found.items() if not passage)
    is_misquoted = any(piece not in quotes.loose(task.question) for piece in lost)
    return _Backed(fact, [passage for passage in found.values() if passage], is_misquoted)


def _finding(
    probe: Probe, every: Sequence[_Backed], task: Task, worked: Sequence[float]
) -> Finding:
    own = [each for each in every if sentences.concerns(each.fact.words, probe, task.response)]
    if faults := [each for each in own if each.fact.verdict in ("unsupported", "contradicted")]:
        return _against(probe, faults)
    supporting = [each for each in every if each.fact.verdict == "supported"]
    if supporting and (not own or any(each in supporting for each in own)):
        own = [each for each in own if each in supporting] or supporting
        return _for(probe, own, supporting, task, worked)
    if any(each.fact.verdict == "no_claim" for each in own or every):
        return Finding(0, facts=["no_claim"])
    return Finding(None)  # the judge found fault with another clause, and said nothing of this


def _remark(verdict: str, stance: Stance, backed: Sequence[_Backed]) -> Remark:
    fact, passages, is_misquoted = backed[0]
    quote = f"“{fact.quote[:300]}”" if passages and not is_misquoted else ""
    why = ": ".join(filter(None, [f"the judge finds it {verdict}", fact.reason[:300] or quote]))
    evidence = {(p.key, p.text): (p, stance) for each in backed for p in each.passages}
    return Remark(stance, why, list(evidence.values()))


def _against(probe: Probe, faults: Sequence[_Backed]) -> Finding:
    """A contradiction needs words that really say otherwise."""
    shown = [
        f for f in faults if f.fact.verdict == "contradicted" and f.passages and not f.is_misquoted
    ]
    remark = (
        _remark("contradicted", "contradicts", shown)
        if shown
        else _remark("unsupported", "neutral", faults)
    )
    kind = (shown or faults)[0].fact.error_type
    remark = replace(
        remark,
        error_type=None if kind == "none" else kind,
        words=sentences.at_fault([each.fact.words for each in faults], probe),
    )
    is_disputed = any(each.fact.verdict == "contradicted" for each in faults)
    name = "judge_rejects"
    if probe.corpus.is_sampled:  # samples may be wrong, and leave out what is true
        name = "judge_disputes" if is_disputed else "judge_silent"
    elif probe.corpus.is_reference and not is_disputed:
        name = "judge_silent"
    features = {name: 1.0, "judge_contradicts": float(bool(shown))}
    return Finding(1 if shown else _UNSUPPORTED, features, [remark])


def _for(
    probe: Probe,
    own: Sequence[_Backed],
    every: Sequence[_Backed],
    task: Task,
    worked: Sequence[float],
) -> Finding:
    """`every` has the supported facts of the whole sentence, which may share a quote."""
    quoted = [passage for each in every for passage in each.passages]
    remark = _remark("supported", "supports", own if own[0].passages else every)
    if all(each.fact.is_plain for each in own):
        return Finding(0, {"judge_agrees": 1, "confirmed": 1}, [remark])
    # Nothing can be quoted for what the documents do not say.
    is_silence = not probe.corpus.is_sampled and (
        probe.claim.kind == "absence" or all(each.fact.quote.strip() == _SILENT for each in own)
    )
    if any(each.is_misquoted for each in own) or not (
        is_silence or any(e.fact.quote for e in every)
    ):
        return _withheld("the judge's quote is not in the evidence", "fabrication")
    said = " ... ".join(each.fact.quote for each in every if not each.is_misquoted)
    lacking = verification.unaccounted(probe, said, quoted, sentences.question(task), worked)
    if probe.claim.kind != "absence" and (value := next(lacking, None)):
        if probe.corpus.is_sampled:
            remark = Remark(
                "neutral", f"the samples that the judge quotes lack {value}", (), "number"
            )
            return Finding(_UNSUPPORTED, {"judge_silent": 1}, [remark])
        return _withheld(
            f"the judge's quote does not account for {value}", "number", "unverified_value"
        )
    if not (quoted or is_silence):
        return Finding(0, {"judge_agrees": 1}, [remark])
    name = "judge_confirms" if probe.corpus.is_sampled else "judge_quotes"
    return Finding(0, {name: 1, "confirmed": 1}, [remark], ["accounted"])


def _withheld(why: str, error_type: str, *facts: str) -> Finding:
    remark = Remark("neutral", why, (), error_type)
    return Finding(_UNSUPPORTED, {"judge_misquotes": 1}, [remark], ["misquoted", *facts])
