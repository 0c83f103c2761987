"""Runs side by side, paired by id."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from scipy.stats import binomtest

from selfcheck.core.errors import InputError
from selfcheck.report.accuracy import Estimate
from selfcheck.report.figures import (
    OF_A_LOOK,
    OF_A_ROW,
    estimate,
    is_share,
    mixed_versions,
    summary,
)
from selfcheck.report.rows import Row

BLIND_SPOT = "Consistency cannot see a model that is always wrong in the same way."
_EXAMPLES = 10


def compare(runs: Mapping[str, Sequence[Row]]) -> dict[str, Any]:
    """Every run against the first."""
    (base_name, base), *others = runs.items()
    summaries = {name: summary(rows) for name, rows in runs.items()}
    pairs = [_pair(base_name, base, name, rows) for name, rows in others]
    uses_samples = any("consistency" in figures["methods"] for figures in summaries.values())
    return {"runs": summaries, "pairs": pairs, "notes": [BLIND_SPOT] * uses_samples}


def _pair(base_name: str, base: Sequence[Row], name: str, rows: Sequence[Row]) -> dict[str, Any]:
    by_id = {row.id: row for row in rows}
    pairs = [(row, by_id[row.id]) for row in base if row.id in by_id]
    if not pairs:
        raise InputError(
            f"{base_name} and {name} have no id in common. Run both on the same prompts."
        )
    methods = {}
    for method in dict.fromkeys(m for a, b in pairs for m in a.looks if m in b.looks):
        both = [
            (a.id, a.looks[method], b.looks[method])
            for a, b in pairs
            if method in a.looks and method in b.looks
        ]
        worse = [(b.score - a.score, i) for i, a, b in both if b.flagged and not a.flagged]
        better = [(a.score - b.score, i) for i, a, b in both if a.flagged and not b.flagged]
        differences = _differences(OF_A_LOOK, [(a, b) for _, a, b in both])
        flagged = differences["flagged_rate"]
        # With a handful of rows a bootstrap interval is too narrow, so a sign test must agree.
        clear = (
            flagged
            and (flagged["low"] > 0 or flagged["high"] < 0)
            and _unlikely(len(worse), len(better))
        )
        outcome = (
            ("worse" if len(worse) > len(better) else "better") if clear else "no clear difference"
        )
        methods[method] = {
            "paired": len(both),
            "differences": differences,
            "outcome": outcome,
            "worse_ids": [i for _, i in sorted(worse, reverse=True)[:_EXAMPLES]],
            "better_ids": [i for _, i in sorted(better, reverse=True)[:_EXAMPLES]],
        }
    differences = _differences(OF_A_ROW, pairs)
    differences["mean_words"] = estimate(
        [b.words - a.words for a, b in pairs if "failed" not in (a.status, b.status)]
    )
    warnings = _mismatches(base, rows)
    for run, its_rows in ((base_name, base), (name, rows)):
        warnings += [f"{run}: {warning}" for warning in mixed_versions(its_rows)]
    if unpaired := len(base) + len(rows) - 2 * len(pairs):
        warnings.append(f"{unpaired} rows are in only one of the runs, and are left out.")
    for rate, verb in (("abstained_rate", "abstain"), ("failed_rate", "fail")):
        if (gap := differences[rate]) and (gap["low"] > 0 or gap["high"] < 0):
            warnings.append(
                f"Rows of {name if gap['value'] > 0 else base_name} {verb} more often, and those"
                " are not in the flagged rate."
            )
    if not methods:
        warnings.append("No row was checked by the same method in both runs.")
    return {
        "base": base_name,
        "run": name,
        "paired": len(pairs),
        "methods": methods,
        "differences": differences,
        "warnings": warnings,
    }


def _differences(
    figures: Mapping[str, Callable[[Any], float]], pairs: Sequence[tuple[Any, Any]]
) -> dict[str, Estimate | None]:
    return {
        name: estimate([of(b) - of(a) for a, b in pairs], (-1, 1) if is_share(name) else None)
        for name, of in figures.items()
    }


def _unlikely(worse: int, better: int) -> bool:
    return bool(binomtest(worse, worse + better).pvalue <= 0.1)


def _mismatches(one: Sequence[Row], other: Sequence[Row]) -> list[str]:
    mine, theirs = ({item for row in rows for item in row.made_with} for rows in (one, other))
    differing = sorted({what for what, _ in mine ^ theirs} - {"model"}) if mine and theirs else []
    return [f"The runs differ in {what}, which may explain a difference." for what in differing]
