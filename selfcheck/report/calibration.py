"""A threshold for flagging claims, from responses whose truth is known."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import krippendorff
import numpy as np
import tomlkit
from numpy.typing import NDArray
from sklearn.metrics import precision_recall_curve, precision_recall_fscore_support
from sklearn.model_selection import StratifiedKFold

from selfcheck.core.errors import InputError
from selfcheck.core.result import Result
from selfcheck.pipeline.fusion import default_band
from selfcheck.report.figures import histogram

_FOLDS = 5
_ENOUGH, _ENOUGH_OF_EACH = 50, 10


def best_threshold(labels: NDArray[np.bool_], scores: NDArray[np.float64]) -> float:
    """The best by F1, set halfway down to the next score so that it fits no single row."""
    precision, recall, cuts = precision_recall_curve(labels, scores)
    best = int(np.argmax((2 * precision * recall / np.maximum(precision + recall, 1e-9))[:-1]))
    return float((cuts[best] + cuts[max(0, best - 1)]) / 2)


def calibrate(results: Iterable[Result]) -> dict[str, Any]:
    """A response is flagged when a claim is, so its worst claim's score stands for it."""
    labelled: defaultdict[str, list[tuple[bool, float]]] = defaultdict(list)
    for result in results:
        scores = [c.hallucination_score for c in result.claims if c.hallucination_score is not None]
        if result.is_hallucinated is not None and result.method and scores:
            labelled[result.method].append((result.is_hallucinated, max(scores)))
    methods, warnings = {}, []
    for method, rows in labelled.items():
        labels, worst = np.array([y for y, _ in rows]), np.array([s for _, s in rows])
        rarer = min(labels.sum(), (~labels).sum())
        if len(rows) < _ENOUGH or rarer < _ENOUGH_OF_EACH:
            warnings.append(
                f"Too few labels for {method}: {labels.sum()} hallucinated and {(~labels).sum()}"
                f" sound. Label {_ENOUGH} or more, with at least {_ENOUGH_OF_EACH} of each."
            )
        if rarer >= _FOLDS:
            methods[method] = _fit(method, labels, worst)
    if not methods:
        raise InputError(
            " ".join(warnings)
            or "Too few labels: no checked row has `is_hallucinated`. Add it to 50 or so."
        )
    return {"methods": methods, "warnings": warnings}


def _fit(method: str, labels: NDArray[np.bool_], scores: NDArray[np.float64]) -> dict[str, Any]:
    def threshold(rows: Any) -> float:
        return round(best_threshold(labels[rows], scores[rows]), 4)

    flagged = np.zeros(len(labels), dtype=bool)
    for train, test in StratifiedKFold(_FOLDS, shuffle=True, random_state=0).split(scores, labels):
        flagged[test] = scores[test] >= threshold(train)
    precision, recall, f1, _ = precision_recall_fscore_support(
        labels, flagged, average="binary", zero_division=0
    )
    alpha = krippendorff.alpha(
        np.array([labels, flagged], dtype=int), level_of_measurement="nominal"
    )
    chosen = threshold(slice(None))
    return {
        "labels": len(labels),
        "threshold": chosen,
        "band": [min(default_band(method)[0], chosen), chosen],
        "precision": float(precision),
        "recall": float(recall),
        "f1": float(f1),
        "alpha": float(alpha),
        "sound": histogram(scores[~labels].tolist()),
        "hallucinated": histogram(scores[labels].tolist()),
    }


def policy_file(calibration: dict[str, Any], existing: str = "") -> str:
    """The text of a policy with the new bands. Whatever else an existing one says is kept."""
    try:
        policy = tomlkit.parse(existing or "format = 1\n")
    except tomlkit.exceptions.TOMLKitError as error:
        raise InputError(
            f"The existing policy is not TOML ({error}). Write to another file."
        ) from error
    bands = policy.setdefault("uncertain_band", tomlkit.table())
    bands.update({method: fit["band"] for method, fit in calibration["methods"].items()})
    return tomlkit.dumps(policy)
