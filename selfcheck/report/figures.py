"""The figures of one run."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from selfcheck.core.result import DECISIONS
from selfcheck.report.accuracy import Estimate, auroc, of_decisions, proportion, wilson
from selfcheck.report.rows import Look, Row, disagrees

_RESAMPLES = 2000
# A tag with more values than this is free text, and no breakdown.
_TAG_VALUES = 50
_ENTITIES = 30
_WORST = 5
BINS = 10


def estimate(values: Sequence[float], ends: tuple[int, int] | None = None) -> Estimate | None:
    """The mean, with its 95% interval. `ends` are the least and the most that a value can be."""
    if all(isinstance(value, bool) for value in values):
        return proportion(list(map(bool, values)))
    # Resampling the counts of distinct values costs the same for any number of rows.
    distinct, counts = np.unique(np.asarray(values, float).round(3), return_counts=True)
    draws = np.random.default_rng(0).multinomial(len(values), counts / len(values), _RESAMPLES)
    low, high = np.quantile(draws @ distinct / len(values), [0.025, 0.975])
    if ends and len(distinct) == 1:  # as many rows as could have gone unseen may lie at either end
        low, high = low + wilson(0, len(values))[1] * (np.array(ends) - low)
    return {
        "value": float(np.mean(values)),
        "low": float(low),
        "high": float(high),
        "n": len(values),
    }


def is_share(figure: str) -> bool:
    return figure.endswith(("_rate", "_support", "_score"))


def histogram(scores: Sequence[float]) -> list[int]:
    return [int(count) for count in np.histogram(scores, BINS, (0, 1))[0]]


OF_A_LOOK: dict[str, Callable[[Look], float]] = {
    "flagged_rate": lambda look: look.flagged > 0,
    "mean_support": lambda look: look.support,
    "mean_score": lambda look: look.score,
    "claims_per_response": lambda look: look.claims,
    "flagged_per_response": lambda look: look.flagged,
}
OF_A_ROW: dict[str, Callable[[Row], float]] = {
    "failed_rate": lambda row: row.status == "failed",
    "abstained_rate": lambda row: row.status == "abstained",
    "pass_rate": lambda row: row.decision == "pass",
    "block_rate": lambda row: row.decision == "block",
}


def _of_method(looks: Sequence[Look]) -> dict[str, Any]:
    return {
        "checked": len(looks),
        **{
            name: estimate(list(map(of, looks)), (0, 1) if is_share(name) else None)
            for name, of in OF_A_LOOK.items()
        },
        "error_types": dict(Counter(t for look in looks for t in look.error_types).most_common()),
        "scores": histogram([look.score for look in looks]),
    }


def _looks(rows: Sequence[Row], method: str) -> list[Look]:
    return [row.looks[method] for row in rows if method in row.looks]


def summary(rows: Sequence[Row]) -> dict[str, Any]:
    methods = list(dict.fromkeys(method for row in rows for method in row.looks))
    costs = [row.cost for row in rows if row.cost is not None]
    return {
        "rows": len(rows),
        "models": sorted({dict(row.made_with).get("model", "") for row in rows} - {""}),
        "statuses": {
            s: sum(row.status == s for row in rows)
            for s in ("checked", "abstained", "failed", "skipped")
        },
        "decisions": {d: sum(row.decision == d for row in rows) for d in DECISIONS},
        **{name: estimate(list(map(of, rows))) for name, of in OF_A_ROW.items()},
        "mean_words": estimate([row.words for row in rows if row.status != "failed"]),
        "trusted_support": estimate(
            [r.trusted_support for r in rows if r.trusted_support is not None], (0, 1)
        ),
        "methods": {method: _of_method(_looks(rows, method)) for method in methods},
        "failures": dict(Counter(row.failure for row in rows if row.failure)),
        "diagnoses": dict(Counter(code for row in rows for code in row.diagnoses)),
        "tags": _by_tag(rows, methods),
        "entities": _by_entity(rows),
        "calls": sum(row.calls for row in rows),
        "cost": sum(costs) if len(costs) == len(rows) else None,
        "labels": _by_label([row for row in rows if row.label is not None], methods),
        "worst": _worst([row for row in rows if row.decision != "pass"]),
        "warnings": mixed_versions(rows),
    }


def mixed_versions(rows: Sequence[Row]) -> list[str]:
    counts = Counter(made for row in rows if (made := dict(row.made_with).get("versions")))
    listed = "; ".join(f"{count:,} rows by {made}" for made, count in counts.items())
    advice = "Their scores do not compare. Rescore it with `selfcheck batch`."
    return [f"The run mixes versions: {listed}. {advice}"] if len(counts) > 1 else []


def _worst(rows: Sequence[Row]) -> list[dict[str, Any]]:
    def badness(row: Row) -> tuple[bool, int, float]:
        return bool(row.first), DECISIONS.index(row.decision), row.first.score if row.first else 0

    return [
        {"id": r.id, "decision": r.decision, "score": r.first and r.first.score, "reason": r.why}
        for r in sorted(rows, key=badness, reverse=True)[:_WORST]
    ]


def _by_label(rows: Sequence[Row], methods: list[str]) -> dict[str, Any] | None:
    if not rows:
        return None
    labels = [bool(row.label) for row in rows]
    return {
        "rows": len(rows),
        "hallucinated": sum(labels),
        **of_decisions(labels, [row.decision != "pass" for row in rows]),
        "auroc": {
            method: auroc(
                [bool(row.label) for row in rows if method in row.looks],
                [look.score for look in _looks(rows, method)],
            )
            for method in methods
        },
        "disagree": [row.id for row in rows if disagrees(row.label, row.decision)],
    }


def _by_tag(rows: Sequence[Row], methods: list[str]) -> dict[str, Any]:
    groups: defaultdict[str, defaultdict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        for tag, value in row.tags.items():
            groups[tag][value].append(row)
    return {
        tag: {
            value: {
                "rows": len(some),
                "abstained": sum(row.status == "abstained" for row in some),
                "failed": sum(row.status == "failed" for row in some),
                "flagged_rate": {
                    m: estimate([k.flagged > 0 for k in _looks(some, m)]) for m in methods
                },
            }
            for value, some in sorted(values.items())
        }
        for tag, values in groups.items()
        if len(values) <= _TAG_VALUES and max(map(len, values)) <= 80
        if any(len(some) > 1 for some in values.values())
    }


def _by_entity(rows: Sequence[Row]) -> list[dict[str, Any]]:
    """The entities with the most claims that are not supported."""
    counts: Counter[tuple[str, bool]] = Counter()
    for row in rows:
        counts.update(row.entities)
    worst = sorted(
        {name for name, _ in counts}, key=lambda n: (-counts[n, False], -counts[n, True], n)
    )
    return [
        {
            "entity": name,
            "claims": (total := counts[name, True] + counts[name, False]),
            "support": counts[name, True] / total,
        }
        for name in worst[:_ENTITIES]
    ]
