"""The judge, from a strong model's recorded replies to the real prompts."""

import json
import random
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from benchmarks import consistency, data, traffic
from benchmarks.data import Example
from benchmarks.observe import Folds, Observed, observe
from benchmarks.recorded import Recorded
from benchmarks.scoring import auroc, f1, score_of, share, span_f1, table
from selfcheck import FakeSampler
from selfcheck.samplers import Request
from selfcheck.scorers.registry import LOCAL

_RESPONSES = 100
_PLAIN = 'Is this answer supported by the evidence? Reply "yes" or "no".'


def chosen(examples: Sequence[Example]) -> list[Example]:
    return random.Random(0).sample(list(examples), _RESPONSES)


def _calls(items: Sequence[Observed]) -> str:
    return f"{fmean(item.result.usage.calls for item in items):.2f}"


def _plainly(examples: Sequence[Example], judge: Recorded) -> list[float]:
    """The shares of sound and of other answers that pass the prompt which a user would write."""
    passed = []
    for case in (example.case for example in examples):
        shown = {"evidence": case.context, "question": case.prompt, "answer": case.response}
        user = json.dumps(shown, ensure_ascii=False)
        reply = judge.reply(
            [{"role": "system", "content": _PLAIN}, {"role": "user", "content": user}]
        )
        passed.append((case.is_hallucinated, (reply or "").lower().startswith("yes")))
    return [share(passes for label, passes in passed if label == side) for side in (False, True)]


def like_traffic(judge: Recorded) -> None:
    rows: list[list[Any]] = []
    for kind, pairs in (("documents", 60), ("tools", 60), ("samples", 50)):
        every = traffic.paired(data.held_out_traffic(kind))
        picked = sorted(random.Random(0).sample(range(len(every) // 2), pairs))
        some = [example for n in picked for example in every[2 * n : 2 * n + 2]]
        items = observe(some, judge=judge)
        rows.append([kind, _calls(items), *traffic.figures(items)])
        if kind == "documents":
            sound, false = _plainly(some, judge)
            rows.append(
                ["the same, by a plain prompt", "1.00", "", "", sound, "", false, "", "", ""]
            )
    table("Like traffic, with a judge", ["", "calls", *traffic.HEADER], rows)


def ragtruth(examples: Sequence[Example], folds: Folds, judge: Recorded) -> None:
    some, rows = chosen(examples), list[list[Any]]()
    for name, options in (("no judge", {}), ("with a judge", {"judge": judge})):
        items = observe(some, folds, **options)
        results = [item.result for item in items]
        labels, scores = [e.label for e in some], [score_of(result) for result in results]
        passed = [
            share(r.decision == "pass" for r in results if r.is_hallucinated == side)
            for side in (False, True)
        ]
        ranked = [auroc(labels, scores), f1(labels, scores), span_f1(some, results)]
        rows.append([name, _calls(items), *ranked, *passed])
    rows.append(["a plain prompt", "1.00", "", "", "", *_plainly(some, judge)])
    header = ["", "calls", "AUROC", "F1", "span F1", "sound pass", "others pass"]
    table(f"{len(some)} RAGTruth responses", header, rows)


def _writer(examples: Sequence[Example]) -> FakeSampler:
    """It gives the confidence that the data's writer stated in each claim."""
    stated = {e.case.response: e.notes["confidence"] for e in examples}

    def reply(request: Request) -> str:
        asked = json.loads(request.messages[-1]["content"])
        chances = {
            claim["id"]: stated[asked["answer"]].get(claim["text"]) for claim in asked["claims"]
        }
        found = [
            {"id": n, "knows": p is not None, "probability": p or 0} for n, p in chances.items()
        ]
        return json.dumps({"claims": found})

    return FakeSampler(reply)


def longform(sets: dict[str, list[Example]], folds: Folds, judge: Recorded) -> None:
    rows, by_claim = [], chosen(sets["longform claims"])
    writer, opinion = _writer(by_claim), [*LOCAL, "opinion"]
    setups: dict[str, dict[str, Any]] = {
        "no judge": {},
        "the writer's own opinion": {"model": writer, "judge": writer, "scorers": opinion},
        "a stronger model's opinion": {"judge": judge, "scorers": opinion},
        "that, and its reading of the samples": {"judge": judge},
    }
    for name, options in setups.items():
        for title in ("longform claims", "longform")[: 1 if "model" in options else 2]:
            some = chosen(sets[title])
            items = observe(some, folds, **options)
            rows.append(
                [
                    f"{title}: {name}",
                    _calls(items),
                    *consistency.figures(some, [i.result for i in items]),
                ]
            )
    table(f"{_RESPONSES} responses of longform", ["", "calls", *consistency.HEADER], rows)
