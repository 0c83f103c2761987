"""Fitting the fusion weights and the verdict bands."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from benchmarks import data
from benchmarks.observe import Observed, observe
from selfcheck import Policy
from selfcheck.pipeline import fusion, verdicts
from selfcheck.pipeline.decision import decide
from selfcheck.pipeline.fusion import Weights

Array = NDArray[Any]
Goal = Callable[[Array, Array], float]
"""From the responses' labels and decisions to how good those are."""

_RIDGE = 0.3
_SAMPLE_COUNTS = (20, 5, 1)
# A passage's one label says little of which sentence is false, so PHD counts for less in the
# claim weights. It alone sets the response weights and the band, as it is like real answers.
_PHD_WEIGHT = 0.25
_POLICY = Policy()


def _logistic(
    matrices: Sequence[Array], seen: Sequence[Observed], weights: Sequence[float]
) -> Array:
    """Coefficients, the bias last. A response labelled as a whole is false if any claim is."""
    bags: list[int] = []
    labels: list[bool] = []
    worth: list[float] = []
    for item, weight in zip(seen, weights, strict=True):
        own = item.labels if item.labels is not None else [item.example.label]
        bags += [
            len(labels) + (i if item.labels is not None else 0) for i in range(len(item.probes))
        ]
        labels += own
        worth += [weight] * len(own)
    x = np.vstack(matrices)
    x, y, w = np.c_[x, np.ones(len(x))], np.array(labels), np.array(worth)

    def loss(theta: Array) -> tuple[float, Array]:
        z = x @ theta
        hazard = np.bincount(bags, np.logaddexp(0, z)) + 1e-12  # -log P(every claim is true)
        value = w @ np.where(y, -np.log(-np.expm1(-hazard)), hazard)
        slope = w * np.where(y, -1 / np.expm1(np.minimum(hazard, 50)), 1)
        ridge = _RIDGE * np.r_[theta[:-1], 0]
        return value + ridge @ theta / 2, x.T @ (slope[bags] * expit(z)) + ridge

    return np.round(minimize(loss, np.zeros(x.shape[1]), jac=True, method="L-BFGS-B").x, 3)


def _fit_claims(
    names: Sequence[str], seen: Sequence[Observed], worth: Sequence[float], *, prior: bool
) -> Weights:
    matrices = [
        np.array([[fusion.signals_of(f).get(n, 0) for n in names] for f in item.findings])
        for item in seen
    ]
    *slopes, bias = theta = _logistic(matrices, seen, worth).tolist()
    weights = Weights(dict(zip(names, slopes, strict=True)), bias, calibrated=True)
    if prior:
        odds = [matrix @ theta[:-1] + bias for matrix in matrices]
        own, shared, offset = _logistic(
            [np.c_[z, np.full(len(z), z.mean())] for z in odds], seen, worth
        ).tolist()
        weights = replace(weights, prior=(own, shared, offset))
    return weights


def _fit_response(weights: Weights, seen: Sequence[Observed], *, crowding: bool = False) -> Weights:
    scores = [[fused.score for fused in weights.fuse(item.findings)] for item in seen]
    rows = [[fusion.any_false(each), crowding * np.log(len(each))] for each in scores]
    model = LogisticRegression().fit(rows, [item.example.label for item in seen])
    slope, crowded, bias = np.round([*model.coef_[0], *model.intercept_], 3).tolist()
    return replace(weights, response=(slope, bias), crowding=crowded)


@cache
def _decision(method: Any, found: tuple[str, ...]) -> str:
    claims: Any = [SimpleNamespace(id=0, verdict=verdict) for verdict in found]
    return decide(claims, method, "medium", _POLICY)[0]


def _fit_band(weights: Weights, seen: Sequence[Observed], goal: Goal, cuts: Array) -> Weights:
    """Try every band. A claim's verdict depends only on where in the band its score lies."""
    zones = [verdicts.Band(2, 2), verdicts.Band(0, 2), verdicts.Band(0, 0)]
    responses = [
        [
            (
                fused,
                [verdicts.conclude(item.task, probe, found, fused, zone).verdict for zone in zones],
            )
            for probe, found, fused in zip(
                item.probes, item.findings, weights.fuse(item.findings), strict=True
            )
        ]
        for item in seen
    ]
    labels, method = np.array([item.example.label for item in seen]), seen[0].task.method

    def merit(low: float, high: float) -> float:
        found = (
            sorted(by_zone[2 if s.own >= high else s.score >= low] for s, by_zone in claims)
            for claims in responses
        )
        return goal(labels, np.array([_decision(method, tuple(each)) for each in found]))

    steps = [round(float(cut), 3) for cut in cuts]
    merits = np.array(
        [[merit(low, high) if low <= high else np.nan for high in steps] for low in steps]
    )
    # The best neighbourhood, not the best point, which would fit a few responses.
    smooth = np.nanmean(
        np.lib.stride_tricks.sliding_window_view(
            np.pad(np.nan_to_num(merits, nan=np.nanmedian(merits)), 1, "edge"), (3, 3)
        ),
        axis=(2, 3),
    )
    low, high = np.unravel_index(np.nanargmax(merits + smooth), merits.shape)
    return replace(weights, band=(steps[low], steps[high]))


def _margins(passed: float, blocked: float, missed: float) -> Goal:
    """The least margin, in standard errors, on sound ones passed or blocked, and others passed."""

    def goal(labels: Array, decisions: Array) -> float:
        sound, others = decisions[~labels], decisions[labels]
        return min(
            sign * (float(np.mean(group == decision)) - aim) / np.sqrt(aim * (1 - aim) / len(group))
            for group, decision, aim, sign in (
                (sound, "pass", passed, 1),
                (sound, "block", blocked, -1),
                (others, "pass", missed, -1),
            )
        )

    return goal


def with_samples(examples: Sequence[data.Example], count: int) -> list[data.Example]:
    return [
        replace(e, case=e.case.model_copy(update={"samples": (e.case.samples or [])[:count]}))
        for e in examples
    ]


@dataclass(frozen=True)
class Recipe:
    name: str
    seen: list[Observed]
    fit: Callable[[list[Observed]], Weights]

    def folds(self) -> list[dict[str, Weights]]:
        return [
            {self.name: self.fit([item for item in self.seen if item.example.fold != fold])}
            for fold in range(data.FOLDS)
        ]


def fit_samples(seen: list[Observed]) -> Weights:
    phd = [item for item in seen if item.labels is None]
    worth = [_PHD_WEIGHT if item.labels is None else 1 / len(_SAMPLE_COUNTS) for item in seen]
    names = ("lean", "uncovered", "spread", "draws", "shortfall")
    weights = _fit_claims(names, seen, worth, prior=True)
    return _fit_band(
        _fit_response(weights, phd), phd, _margins(0.6, 0.1, 0.4), np.arange(0.025, 0.93, 0.025)
    )


def fit_documents(seen: list[Observed]) -> Weights:
    names = (
        *("doubt", "contradicted", "unseen_words", "uncovered"),
        *("number_fault", "name_absent", "field_wrong", "field_right"),
    )
    weights = _fit_claims(names, seen, [1] * len(seen), prior=False)
    weights = _fit_response(weights, seen, crowding=True)
    return _fit_band(weights, seen, _margins(0.6, 0.15, 0.3), np.arange(0.08, 0.4, 0.02))


def fit_chinese(seen: list[Observed]) -> Weights:
    names = (
        "doubt",
        "contradicted",
        "rare_words",
        "unseen_words",
        "uncovered",
        "unmatched",
        "number_fault",
    )
    weights = _fit_response(_fit_claims(names, seen, [1] * len(seen), prior=False), seen)
    return _fit_band(
        weights,
        seen,
        lambda labels, decisions: float(np.mean((decisions != "pass") == labels)),
        np.arange(0.15, 0.8, 0.05),
    )


def samples(wikibio: Path, phd: Path) -> Recipe:
    passages = data.wikibio(wikibio)
    examples = [e for count in _SAMPLE_COUNTS for e in with_samples(passages, count)] + data.phd(
        phd
    )
    return Recipe("samples", observe(examples), fit_samples)


def documents(ragtruth: Path) -> Recipe:
    return Recipe("documents", observe(data.ragtruth(ragtruth)), fit_documents)


def chinese(citecheck: Path) -> Recipe:
    return Recipe("documents_zh", observe(data.citecheck(citecheck)), fit_chinese)


def save(fitted: dict[str, Weights]) -> None:
    unstored = ("calibrated", "ignored")
    stored = {
        name: {k: v for k, v in asdict(weights).items() if k not in unstored}
        for name, weights in fitted.items()
    }
    Path(fusion.__file__).with_name("weights.json").write_text(json.dumps(stored, indent=2) + "\n")


def refit(folder: Path) -> None:
    """Fit every weight on all of the data, and write weights.json."""
    recipes = (
        samples(folder / "wikibio", folder / "phd"),
        documents(folder / "ragtruth"),
        chinese(folder / "citecheck"),
    )
    save({recipe.name: recipe.fit(recipe.seen) for recipe in recipes})
