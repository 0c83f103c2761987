"""WikiBio, PHD, long and short answers: accuracy against samples."""

import asyncio
import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.stats import pearsonr, spearmanr
from sklearn.metrics import average_precision_score

from benchmarks import data
from benchmarks.observe import Folds, held_out
from benchmarks.scoring import auc_pr, auroc, calibration_error, intervals, score_of, share, table
from selfcheck import Case, Checker, Claim, FakeSampler, Result, Sampling
from selfcheck.text.words import terms

Passage = tuple[Any, Any]
"""A passage's labels (0 accurate, 0.5 minor, 1 major) and its scores."""

_LABELS = {"accurate": 0, "minor_inaccurate": 0.5, "major_inaccurate": 1}
_PAPER = ["NonFact", "NonFact*", "Factual", "AP", "AUROC", "within", "Pearson", "Spearman"]
HEADER = ["AUROC", "95% interval", "sound pass", "sound block", "false pass"]
COUNTS = (5, 10)
_SHUFFLES = 2


def _passages(
    examples: Sequence[data.Example],
    results: Sequence[Result],
    score: Callable[[Claim], float | None] = lambda c: c.hallucination_score,
) -> list[Passage]:
    return [
        (
            np.array([_LABELS[a] for a in e.notes["annotation"]]),
            np.array([score(c) or 0 for c in r.claims] or [0] * len(e.notes["annotation"])),
        )
        for e, r in zip(examples, results, strict=True)
    ]


def _figures(passages: list[Passage]) -> list[float]:
    labels, scores = map(np.concatenate, zip(*passages, strict=True))
    # NonFact* asks for major faults, in passages that are not wholly made up.
    partly = [(y, s) for y, s in passages if y.mean() < 0.99]
    major, their_scores = map(np.concatenate, zip(*partly, strict=True))
    within = [
        np.mean(np.sign(s[y > 0][:, None] - s[y == 0]) + 1) * 50
        for y, s in passages
        if 0 < (y > 0).sum() < len(y)
    ]
    means = [y.mean() for y, _ in passages], [s.mean() for _, s in passages]
    return [
        auc_pr(labels > 0, scores),
        auc_pr(major == 1, their_scores),
        auc_pr(labels == 0, -scores),
        100 * float(average_precision_score(labels > 0, scores)),
        auroc(labels > 0, scores),
        float(np.mean(within)),
        100 * float(pearsonr(*means)[0]),
        100 * float(spearmanr(*means)[0]),
    ]


def _replay(examples: Sequence[data.Example], texts: Callable[[Case], list[str]]) -> FakeSampler:
    """Stored texts in order, as a model would be drawn from. The first message names the case."""

    def reply(request: Any) -> str:
        number = int(request.messages[0]["content"])
        return texts(examples[number].case)[request.number]

    return FakeSampler(reply)


def adaptively(examples: Sequence[data.Example], folds: Folds) -> list[Result]:
    model = _replay(examples, lambda case: ["", *(case.samples or [])])
    asked = [
        replace(
            e,
            case=e.case.model_copy(
                update={"prompt": [{"role": "system", "content": str(n)}], "samples": None}
            ),
        )
        for n, e in enumerate(examples)
    ]
    return held_out(asked, folds, model=model, n_samples=10, sampling=Sampling(adaptive=True))


def wikibio(examples: Sequence[data.Example], folds: Folds) -> None:
    results = held_out(examples, folds)
    fused = _passages(examples, results)
    rows: list[list[Any]] = [
        ["default", *_figures(fused)],
        ["95% interval", *intervals(fused, _figures)],
    ]
    rows.append(
        ["preset `fast`", *_figures(_passages(examples, held_out(examples, folds, preset="fast")))]
    )
    for name in ("nli", "ngram", "numbers"):
        rows.append(
            [
                f"`{name}` alone",
                *_figures(_passages(examples, results, lambda c, name=name: c.scores.get(name))),
            ]
        )
    table("WikiBio, 20 samples", ["", *_PAPER], rows)
    labels, scores = map(np.concatenate, zip(*fused, strict=True))
    print(f"\nExpected calibration error: {calibration_error(labels > 0, scores):.3f}")


def sample_counts(examples: Sequence[data.Example], folds: Folds) -> None:
    """Which samples happen to come first moves AUROC about as much as their number does."""
    found = []
    for seed in range(1, _SHUFFLES + 1):
        chance, mixed = random.Random(str(seed)), []
        for e in examples:
            samples = chance.sample(e.case.samples or [], len(e.case.samples or []))
            mixed.append(replace(e, case=e.case.model_copy(update={"samples": samples})))
        runs = [
            *(held_out(data.with_samples(mixed, n), folds) for n in COUNTS),
            adaptively(mixed, folds),
        ]
        found.append(
            [
                (np.mean([len(r.samples or ()) for r in run]), _figures(_passages(mixed, run))[4])
                for run in runs
            ]
        )
    rows = zip((*COUNTS, "adaptive, up to 10"), np.mean(found, axis=0).tolist(), strict=True)
    title = f"WikiBio, the mean of {_SHUFFLES} shuffled orders of the samples"
    table(title, ["samples", "drawn", "AUROC"], [[name, *row] for name, row in rows])


def figures(examples: Sequence[data.Example], results: Sequence[Result]) -> list[Any]:
    """By claim where claims are labelled, and otherwise by response, with the decisions."""
    pairs = list(zip(examples, results, strict=True))

    def ranked(some: Sequence[tuple[data.Example, Result]]) -> list[float]:
        if examples[0].spans is None:
            return [auroc([e.label for e, _ in some], [score_of(r) for _, r in some])]
        claims = [
            (e.is_false(c.start, c.end), c.hallucination_score or 0)
            for e, r in some
            for c in r.claims
        ]
        return [auroc(*zip(*claims, strict=True))]

    sound = [r for e, r in pairs if not e.label]
    false = [r for e, r in pairs if e.label and e.notes.get("false_share", 1) >= 0.25]
    decided = [
        share(r.decision == d for r in some)
        for some, d in ((sound, "pass"), (sound, "block"), (false, "pass"))
    ]
    return [
        *ranked(pairs),
        *intervals(pairs, ranked),
        *(decided if examples[0].spans is None else [""] * 3),
    ]


def today(
    sets: Mapping[str, Sequence[data.Example]], folds: Mapping[str, Folds], title: str
) -> None:
    rows = [
        [name, len(some), *figures(some, held_out(some, folds[name]))]
        for name, some in sets.items()
    ]
    table(title, ["", "responses", *HEADER], rows)


def best(examples: Sequence[data.Example]) -> None:
    """Only the first draw of each question is labelled, so the data shows when it is replaced."""
    model = _replay(examples, lambda case: [case.response or "", *(case.samples or [])])

    async def choose() -> list[Result]:
        async with Checker(model) as checker:
            return [
                await checker.check_best(
                    [
                        {"role": "system", "content": str(n)},
                        {"role": "user", "content": e.case.prompt},
                    ]
                )
                for n, e in enumerate(examples)
            ]

    def differs(case: Case, chosen: Result) -> bool:
        first, other = (
            set(terms(text or "")) - set(terms(str(case.prompt)))
            for text in (case.response, chosen.response)
        )
        return len(first & other) < min(len(first), len(other)) / 2

    changed = [
        (e.label, differs(e.case, result))
        for e, result in zip(examples, asyncio.run(choose()), strict=True)
    ]
    rows = [
        [
            name,
            sum(label == side for label, _ in changed),
            sum(is_new for label, is_new in changed if label == side),
        ]
        for name, side in (("right", False), ("wrong", True))
    ]
    table("`check_best`", ["first draw", "n", "replaced by another answer"], rows)


def by_reference(sets: Mapping[str, Sequence[data.Example]], folds: Folds) -> None:
    rows = []
    for name, some in sets.items():
        results = held_out(some, folds)
        right = share((r.decision != "pass") == r.is_hallucinated for r in results)
        rows.append([name, len(some), right, *figures(some, results)])
    table("By a reference", ["", "responses", "right decisions", *HEADER], rows)
