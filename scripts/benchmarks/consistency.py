"""WikiBio and PHD: accuracy against samples."""

import json
import random
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import pearsonr, spearmanr
from sklearn.metrics import average_precision_score

from benchmarks import data, fit
from benchmarks.observe import Folds, check_all, held_out
from benchmarks.scoring import (
    auc_pr,
    auroc,
    calibration_error,
    decisions,
    intervals,
    score_of,
    share,
    table,
)
from selfcheck import Case, Claim, FakeSampler, Result, Sampling

Passage = tuple[Any, Any]
"""A passage's labels (0 accurate, 0.5 minor, 1 major) and its scores."""

_LABELS = {"accurate": 0, "minor_inaccurate": 0.5, "major_inaccurate": 1}
_HEADER = ["NonFact", "NonFact*", "Factual", "AP", "AUROC", "within", "Pearson", "Spearman"]
COUNTS = (1, 2, 3, 5, 8, 20)
_SHUFFLES = 3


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


def adaptively(examples: Sequence[data.Example], folds: Folds) -> list[Result]:
    """The stored samples are replayed in order, as a model would be drawn from."""
    replay = FakeSampler(
        lambda request: (examples[int(request.messages[0]["content"])].case.samples or [])[
            request.number - 1
        ]
    )
    asked = [
        replace(e, case=e.case.model_copy(update={"prompt": str(n), "samples": None}))
        for n, e in enumerate(examples)
    ]
    return held_out(asked, folds, model=replay, n_samples=20, sampling=Sampling(adaptive=True))


def wikibio(examples: Sequence[data.Example], folds: Folds, plot: Path | None) -> None:
    results = held_out(examples, folds)
    fused = _passages(examples, results)
    flat = [{"samples": replace(fold["samples"], prior=(1, 0, 0))} for fold in folds]
    rows: list[list[Any]] = [
        ["default", *_figures(fused)],
        ["95% interval", *intervals(fused, _figures)],
    ]
    rows.append(
        ["without the passage prior", *_figures(_passages(examples, held_out(examples, flat)))]
    )
    for name in ("nli", "bertscore", "ngram", "numbers"):
        rows.append(
            [
                f"`{name}` alone",
                *_figures(_passages(examples, results, lambda c, name=name: c.scores.get(name))),
            ]
        )
    fast = held_out(examples, folds, preset="fast")
    rows.append(["preset `fast`", *_figures(_passages(examples, fast))])
    table("WikiBio, 20 samples", ["", *_HEADER], rows)
    labels, scores = map(np.concatenate, zip(*fused, strict=True))
    print(f"\nExpected calibration error: {calibration_error(labels > 0, scores):.3f}")

    curve = {
        n: _figures(_passages(examples, held_out(fit.with_samples(examples, n), folds)))
        for n in COUNTS
    }
    drawn = adaptively(examples, folds)
    mean, adaptive = _drawn(drawn), _figures(_passages(examples, drawn))
    table(
        "By the number of samples",
        ["samples", *_HEADER],
        [*([n, *f] for n, f in curve.items()), [f"adaptive, {mean:.1f} on average", *adaptive]],
    )
    _shuffled(examples, folds)
    if plot:
        _plot({n: figures[4] for n, figures in curve.items()}, (mean, adaptive[4]), plot)


def _shuffled(examples: Sequence[data.Example], folds: Folds) -> None:
    """Which samples happen to come first moves AUROC about as much as their number does."""
    found = []
    for seed in range(1, _SHUFFLES + 1):
        chance, mixed = random.Random(str(seed)), []
        for e in examples:
            samples = chance.sample(e.case.samples or [], len(e.case.samples or []))
            mixed.append(replace(e, case=e.case.model_copy(update={"samples": samples})))
        runs = [held_out(fit.with_samples(mixed, n), folds) for n in (5, 8)]
        runs.append(adaptively(mixed, folds))
        found.append([(_drawn(run), _figures(_passages(mixed, run))[4]) for run in runs])
    rows = zip(("5", "8", "adaptive"), np.mean(found, axis=0).tolist(), strict=True)
    title = f"The mean of {_SHUFFLES} other orders of the samples"
    table(title, ["samples", "drawn", "AUROC"], [[name, *row] for name, row in rows])


def _drawn(results: Sequence[Result]) -> float:
    return float(np.mean([len(result.samples or ()) for result in results]))


def _plot(curve: dict[int, float], adaptive: tuple[float, float], path: Path) -> None:
    from matplotlib.figure import Figure

    axes = (figure := Figure(figsize=(6.4, 3.4), layout="constrained")).subplots()
    axes.plot(list(curve), list(curve.values()), "o-", label="selfcheck, a fixed number")
    axes.plot(*adaptive, "*", markersize=13, label="selfcheck, adaptive")
    axes.plot(20, 81.8, "s", color="grey", label="SelfCheck-NLI, from a third party's scores")
    axes.set(
        xlabel="LLM calls for samples, a passage", ylabel="AUROC on WikiBio", xticks=list(curve)
    )
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower right")
    figure.savefig(path, dpi=120)


def phd(examples: Sequence[data.Example], folds: Folds) -> None:
    results = held_out(examples, folds)

    def measure(some: list[Result]) -> list[float]:
        return [auroc([r.is_hallucinated for r in some], [score_of(r) for r in some])]

    table(
        "PHD",
        ["AUROC", "95% interval"],
        [[*measure(results), *intervals(results, measure)]],
    )
    decisions("Decisions at medium risk", results)


def advice() -> None:
    """Sound answers that differ, as advice and explanations do. Each is held against the rest."""
    topics = json.loads(Path(__file__).with_name("advice.json").read_text(encoding="utf-8"))[
        "topics"
    ]
    results = check_all(
        Case(prompt=prompt, response=answer, samples=answers[:n] + answers[n + 1 :])
        for prompt, answers in topics.items()
        for n, answer in enumerate(answers)
    )
    row = [
        len(results),
        share(bool(r.flagged) for r in results),
        *(share(r.decision == d for r in results) for d in ("pass", "warn", "block")),
    ]
    table(
        "Advice and explanations, all sound",
        ["answers", "flagged %", "pass %", "warn %", "block %"],
        [row],
    )
