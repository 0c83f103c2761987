"""A policy from responses whose truth is known, and what it does on those it has not seen."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import krippendorff
import numpy as np
import tomlkit
from numpy.typing import NDArray

from selfcheck.core.case import Method
from selfcheck.core.errors import InputError
from selfcheck.core.result import Result
from selfcheck.core.versions import versions
from selfcheck.policy import Policy
from selfcheck.report.accuracy import of_decisions
from selfcheck.report.figures import histogram
from selfcheck.report.promise import SHIFTS, Promise, keeping, nearest, shifted
from selfcheck.report.refit import FOLDS, folds, refitted
from selfcheck.report.replay import Replay
from selfcheck.scorers.registry import CLOSER_LOOKS
from selfcheck.verdict.weights import default_band

_ENOUGH, _ENOUGH_OF_EACH = 50, 10
_RESCORE = "Rescore it with `selfcheck batch RUN.jsonl -o NEW.jsonl`, and calibrate that."


def _precision_recall_f1(labels: NDArray[np.bool_], flagged: NDArray[np.bool_]) -> list[float]:
    hits = (labels & flagged).sum()
    precision, recall = (float(hits / max(some.sum(), 1)) for some in (flagged, labels))
    return [precision, recall, 2 * precision * recall / max(precision + recall, 1e-9)]


def best_threshold(labels: NDArray[np.bool_], scores: NDArray[np.float64]) -> float:
    """The best by F1, set halfway down to the next score so that it fits no single row."""
    cuts = np.unique(scores)
    best = int(np.argmax([_precision_recall_f1(labels, scores >= cut)[2] for cut in cuts]))
    return float((cuts[best] + cuts[max(0, best - 1)]) / 2)


def calibrate(
    results: Iterable[Result],
    chosen: Iterable[Result] = (),
    *,
    promise: Promise | None = None,
    base: Policy | None = None,
) -> dict[str, Any]:
    """`results` are a random sample. The `chosen` are not, so no promise rests on them."""
    random, others = (
        [Replay(r) for r in some if r.is_hallucinated is not None] for some in (results, chosen)
    )
    rows, base, warnings = random + others, base or Policy(), list[str]()
    if {row.result.provenance.versions.get("weights") for row in rows} - {
        None,
        versions()["weights"],
    }:
        stale = f"The run was scored with other weights than this selfcheck has. {_RESCORE}"
        if promise:
            raise InputError(stale)
        warnings.append(stale)
    methods = list(dict.fromkeys(r.result.method for r in rows if r.result.method and r.features))
    if not promise:
        methods = [method for method in methods if _is_enough(rows, method, warnings)]
    if not methods:
        raise InputError(
            " ".join(warnings)
            or "Too few labels: no checked row has `is_hallucinated`. Add it to 50 or so."
        )
    # Earlier weights may have seen these labels.
    kept = {method: weights for method, weights in base.weights.items() if method not in methods}
    start = base.model_copy(update={"weights": kept})

    def tune(some: Sequence[Replay]) -> Policy:
        if not promise:
            return _by_f1(some, start, methods)
        have = set(some)
        sample, rest = ([row for row in part if row in have] for part in (random, others))
        return nearest(promise, sample, rest, start, methods).policy

    tuned = promise and keeping(promise, random, others, start, methods)
    policy = tuned.policy if tuned else tune(rows)
    held_out = _held_out(rows, tune)
    measured = random or others
    before = _rates(measured, lambda row: row.result.decision)
    after = _rates(measured, lambda row: row.decision(held_out[row]))
    if promise and any(_judged_in_part(row.result, policy) for row in rows):
        warnings.append(
            "The judge saw only the doubted claims, and the new policy doubts others, so the"
            " promise is approximate. Check the run again with the policy, and read its report."
        )
    if not random:
        warnings.append("No label was picked at random, so the rates on new data will differ.")
    if not promise and _wrong(after) > _wrong(before):
        warnings.append(
            "The new policy decides worse than the run did. Keep yours, label more, or name the"
            " rate that matters with --max-false-alarm or --max-false-pass."
        )
    return {
        "methods": {method: _of_method(method, rows, policy, held_out) for method in methods},
        "before": before,
        "after": after,
        "chosen": _point(measured, policy),
        "curve": [_point(measured, shifted(policy, methods, shift)) for shift in SHIFTS[::10]],
        "promise": promise
        and tuned
        and vars(promise)
        | {
            "text": str(promise),
            "labels": len(tuned.bound),
            "errors": len(promise.errors(tuned.bound, policy)),
        },
        "fitted_for": _fitted_for([row.result for row in rows])
        | ({"promise": str(promise)} if promise else {}),
        "warnings": warnings,
    }


def _judged_in_part(result: Result, policy: Policy) -> bool:
    made = result.provenance
    is_sparing = made.versions.get("preset") == "fast" or (policy.unsure and policy.weights)
    return bool(made.judge and (is_sparing or made.scorers.keys() & CLOSER_LOOKS))


def _scored(
    rows: Sequence[Replay], method: Method, policy: Callable[[Replay], Policy]
) -> tuple[list[Replay], NDArray[np.bool_], NDArray[np.float64]]:
    """The method's rows that have a score, their labels, and their worst claims' scores."""
    own = [row for row in rows if row.result.method == method and row.result.status == "checked"]
    worst = {row: score for row in own if (score := row.worst(policy(row))) is not None}
    labels = np.array([row.result.is_hallucinated for row in worst], bool)
    return list(worst), labels, np.array(list(worst.values()))


def _is_enough(rows: Sequence[Replay], method: Method, warnings: list[str]) -> bool:
    plain = Policy()
    _, labels, _ = _scored(rows, method, lambda _: plain)
    rarer = min(labels.sum(), (~labels).sum())
    if len(labels) < _ENOUGH or rarer < _ENOUGH_OF_EACH:
        warnings.append(
            f"Too few labels for {method}: {labels.sum()} hallucinated and {(~labels).sum()}"
            f" sound. Label {_ENOUGH} or more, with at least {_ENOUGH_OF_EACH} of each."
        )
    return bool(rarer >= FOLDS)


def _by_f1(rows: Sequence[Replay], base: Policy, methods: Sequence[Method]) -> Policy:
    policy = shifted(refitted(rows, base), methods, 0)
    bands = dict(policy.uncertain_band)
    for method in methods:
        _, labels, scores = _scored(rows, method, lambda _: policy)
        threshold = round(best_threshold(labels, scores), 4)
        bands[method] = min(default_band(method)[0], threshold), threshold
    return policy.model_copy(update={"uncertain_band": bands})


def _held_out(
    rows: Sequence[Replay], tune: Callable[[Sequence[Replay]], Policy]
) -> dict[Replay, Policy]:
    """For each row, a policy that was tuned without it."""
    found: dict[Replay, Policy] = {}
    for train, test in folds(rows):
        found |= dict.fromkeys(test, tune(train))
    return found


def _rates(rows: Sequence[Replay], decision: Callable[[Replay], str]) -> dict[str, Any]:
    labels = [bool(row.result.is_hallucinated) for row in rows]
    return of_decisions(labels, [decision(row) != "pass" for row in rows])


def _wrong(rates: Mapping[str, Any]) -> float:
    return float(sum(rates[e]["value"] for e in ("false_alarm", "false_pass") if rates[e]))


def _point(rows: Sequence[Replay], policy: Policy) -> dict[str, float | None]:
    rates = _rates(rows, lambda row: row.decision(policy))
    return {
        error: rates[error] and rates[error]["value"] for error in ("false_alarm", "false_pass")
    }


def _of_method(
    method: Method, rows: Sequence[Replay], policy: Policy, held_out: Mapping[Replay, Policy]
) -> dict[str, Any]:
    own, labels, scores = _scored(rows, method, held_out.__getitem__)
    flagged = scores >= np.array([held_out[row].uncertain_band[method][1] for row in own])
    agreement: dict[str, float | None] = dict.fromkeys(("precision", "recall", "f1", "alpha"))
    if 0 < labels.sum() < len(labels):
        found = _precision_recall_f1(labels, flagged)
        alpha = krippendorff.alpha(np.array([labels, flagged], int), level_of_measurement="nominal")
        agreement = dict(zip(agreement, map(float, [*found, alpha]), strict=True))
    _, _, scores = _scored(own, method, lambda _: policy)
    return {
        "labels": len(labels),
        "threshold": policy.uncertain_band[method][1],
        "band": list(policy.uncertain_band[method]),
        "weights": policy.weights.get(method, {}),
        **agreement,
        "sound": histogram(scores[~labels].tolist()),
        "hallucinated": histogram(scores[labels].tolist()),
    }


def _fitted_for(results: Sequence[Result]) -> dict[str, str]:
    """What all the checked rows have in common."""
    made = [result.provenance for result in results if result.status == "checked"]
    seen = {
        "weights": {each.versions.get("weights", "") for each in made} - {""},
        "preset": {each.versions.get("preset", "") for each in made} - {""},
        # A row names the judge only if it was asked.
        "judge": {each.judge for each in made if each.judge} or {""},
        "model": {each.model for each in made if each.model},
        "risk": {str(result.risk) for result in results},
    }
    return {name: min(values) for name, values in seen.items() if len(values) == 1}


def policy_file(calibration: dict[str, Any], existing: str = "") -> str:
    """The text of a policy with the new tuning. Whatever else an existing one says is kept."""
    policy = tomlkit.parse(existing or "format = 1\n")
    for method, fit in calibration["methods"].items():
        policy.setdefault("uncertain_band", tomlkit.table())[method] = fit["band"]
        policy.get("weights", {}).pop(method, None)
        if fit["weights"]:
            policy.setdefault("weights", tomlkit.table())[method] = fit["weights"]
    policy["fitted_for"] = calibration["fitted_for"]
    return tomlkit.dumps(policy)
