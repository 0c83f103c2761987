"""Figures as tables of text, which the terminal and the pages both show."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from selfcheck.report.accuracy import Estimate
from selfcheck.report.figures import BINS
from selfcheck.verdict.diagnosis import DIAGNOSES

_LABELS = {
    "flagged_rate": "Responses with a flagged claim",
    "mean_support": "Mean support",
    "mean_score": "Mean hallucination score",
    "claims_per_response": "Claims a response",
    "flagged_per_response": "Flagged claims a response",
    "abstained_rate": "Abstained",
    "failed_rate": "Failed",
    "pass_rate": "Passed",
    "block_rate": "Blocked",
    "mean_words": "Words a response",
    "trusted_support": "Support from trusted documents",
}
_BY_METHOD, _BY_ROW = list(_LABELS)[:5], list(_LABELS)[5:]
_OF_DECISIONS = {
    "false_alarm": "False alarms: sound, and did not pass",
    "false_pass": "False passes: hallucinated, and passed",
    "precision": "Precision",
    "recall": "Recall",
}
_IDS = 10


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    is_text: bool = False
    """Figures are set flush right, and text is not."""


def shown(name: str, figure: Estimate | None, *, signed: bool = False) -> str:
    if figure is None:
        return "–"
    form = "+" * signed + (
        ".1%" if name.endswith(("_rate", "support")) else ".2f" if name == "mean_score" else ".1f"
    )
    text = f"{figure['value']:{form}}"
    if figure["low"] < figure["high"]:  # equal counts say nothing of how far others may lie
        text += f" ({figure['low']:{form}} to {figure['high']:{form}})"
    return text.replace("%", " points", 1).replace("%", "") if signed else text


def money(cost: float | None) -> str:
    return "cost unknown" if cost is None else f"${cost:,.4f}" if 0 < cost < 1 else f"${cost:,.2f}"


def ago(seconds: float) -> str:
    units = {"days": 86_400, "hours": 3600, "minutes": 60}
    unit = next((unit for unit, length in units.items() if seconds >= 2 * length), None)
    return f"{seconds / units[unit]:.0f} {unit} ago" if unit else "just now"


def headline(figures: dict[str, Any]) -> str:
    statuses = ", ".join(
        f"{n:,} {s}" for s, n in figures["statuses"].items() if n or s != "skipped"
    )
    return (
        f"{figures['rows']:,} rows: {statuses}. {figures['calls']:,} LLM calls,"
        f" {money(figures['cost'])}."
    )


def of_summary(figures: dict[str, Any]) -> list[Table]:
    methods = figures["methods"]
    types = dict.fromkeys(kind for found in methods.values() for kind in found["error_types"])
    tables = [
        *([_of_labels(figures["labels"])] if figures["labels"] else []),
        Table(
            "Checked responses, with 95% intervals",
            ["", *methods],
            [["Responses", *(found["checked"] for found in methods.values())]]
            + [
                [_LABELS[n], *(shown(n, found[n]) for found in methods.values())]
                for n in _BY_METHOD
                if methods
            ],
        ),
        Table(
            "All rows",
            ["", "share or mean"],
            [[_LABELS[n], shown(n, figures[n])] for n in _BY_ROW if figures[n]],
        ),
        Table(
            "Flagged claims by error type",
            ["type", *methods],
            [[t, *(f["error_types"].get(t, 0) for f in methods.values())] for t in types],
        ),
        Table(
            "Where the fault lies",
            ["diagnosis", "responses"],
            [[DIAGNOSES[c], n] for c, n in figures["diagnoses"].items()],
        ),
        Table("Failures", ["cause", "rows"], list(figures["failures"].items())),
        Table(
            "Support by entity",
            ["entity", "claims", "support"],
            [[e["entity"], e["claims"], f"{e['support']:.0%}"] for e in figures["entities"]],
        ),
    ]
    for tag, groups in figures["tags"].items():
        rows = [
            [
                value,
                g["rows"],
                g["abstained"],
                g["failed"],
                *(shown("_rate", e) for e in g["flagged_rate"].values()),
            ]
            for value, g in groups.items()
        ]
        tables.append(
            Table(
                f"Flagged responses by {tag}", [tag, "rows", "abstained", "failed", *methods], rows
            )
        )
    return [table for table in tables if table.rows]


def _of_labels(found: dict[str, Any]) -> Table:
    return Table(
        f"Against {found['rows']:,} labels, {found['hallucinated']:,} of them hallucinated",
        ["", "with 95% intervals"],
        [[text, shown("_rate", found[name])] for name, text in _OF_DECISIONS.items()]
        + [[f"AUROC ({m})", shown("mean_score", each)] for m, each in found["auroc"].items()],
    )


def of_worst(figures: dict[str, Any]) -> list[Table]:
    """For the terminal. The page has every row."""
    worst = [[row["id"], row["decision"], row["reason"]] for row in figures["worst"]]
    ids = figures["labels"]["disagree"] if figures["labels"] else []
    first = ", ".join(ids[:_IDS] + ["…"] * (len(ids) > _IDS))
    tables = [
        Table("The worst rows", ["id", "decision", "reason"], worst, is_text=True),
        Table(
            "Where label and decision disagree",
            ["rows", "ids"],
            [[len(ids), first]] if ids else [],
            is_text=True,
        ),
    ]
    return [table for table in tables if table.rows]


def verdicts(pair: dict[str, Any]) -> list[str]:
    """The answer to "which makes up less?", once for each method."""
    said = {
        "better": f"{pair['run']} makes up less than {pair['base']}",
        "worse": f"{pair['run']} makes up more than {pair['base']}",
        "no clear difference": f"no clear difference between {pair['base']} and {pair['run']}",
    }
    return [
        f"By {method}: {said[found['outcome']]}. The flagged rate changes by"
        f" {shown('_rate', found['differences']['flagged_rate'], signed=True)} over"
        f" {found['paired']:,} paired rows."
        for method, found in pair["methods"].items()
    ]


def of_pair(pair: dict[str, Any], runs: dict[str, Any]) -> Table:
    sides = [runs[pair["base"]], runs[pair["run"]]]
    rows = [
        [
            f"{_LABELS[n]} ({method})",
            *(shown(n, s["methods"][method][n]) for s in sides),
            shown(n, found["differences"][n], signed=True),
        ]
        for method, found in pair["methods"].items()
        for n in _BY_METHOD
    ]
    rows += [
        [_LABELS[n], *(shown(n, s[n]) for s in sides), shown(n, gap, signed=True)]
        for n, gap in pair["differences"].items()
    ]
    return Table("With 95% intervals", ["", pair["base"], pair["run"], "paired difference"], rows)


def fit_line(method: str, fit: dict[str, Any]) -> str:
    text = (
        f"{method.capitalize()}, {fit['labels']} labels: flag claims from {fit['threshold']:.2f}."
    )
    if fit["alpha"] is not None:
        text += (
            f" Cross-validated precision {fit['precision']:.2f}, recall {fit['recall']:.2f},"
            f" Krippendorff's alpha {fit['alpha']:.2f}."
        )
    return text + " The weights are refitted, as that ranks responses better." * bool(
        fit["weights"]
    )


def of_scores(fit: dict[str, Any]) -> Table:
    sides = ("sound", "hallucinated")
    top = max(*fit["sound"], *fit["hallucinated"], 1)
    bars = [[f"{n} {'#' * round(24 * n / top):<24}" for n in fit[side]] for side in sides]
    rows = [[f"{i / BINS:.1f}", *each] for i, each in enumerate(zip(*bars, strict=True))]
    return Table("The score of each response's worst claim", ["from", *sides], rows)


def before_and_after(calibration: dict[str, Any]) -> Table:
    rows = [
        [text, *(shown("_rate", calibration[when][name]) for when in ("before", "after"))]
        for name, text in _OF_DECISIONS.items()
    ]
    return Table("Decisions, with 95% intervals", ["", "before", "after, cross-validated"], rows)


def promise_line(promise: dict[str, Any]) -> str:
    return (
        f"On new data of the same kind, {promise['text']}. That rests on {promise['labels']:,} such"
        f" responses, of which the policy gets {promise['errors']:,} wrong."
    )
