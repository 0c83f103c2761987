"""Self-contained HTML pages."""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from selfcheck.core.blocks import Block, Call, Output, blocks_of, inside, words
from selfcheck.core.case import as_text, messages, question
from selfcheck.core.errors import one_line
from selfcheck.core.result import Claim, CrossCheck, Result
from selfcheck.report import markup, tables
from selfcheck.report.rows import ROUTINE, disagrees

_ROUTINE = (*ROUTINE, "contradicted", "unsupported")
_TURN = 2000


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("selfcheck.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    environment.globals["tables"] = tables
    return environment


def _claim(claim: Claim) -> dict[str, Any]:
    shown = claim.evidence[: 1 if claim.verdict == "supported" else 3]
    evidence = [
        [e.document_id or f"{e.kind} {e.index + 1}", e.stance, one_line(e.text, 400)] for e in shown
    ]
    return {
        "verdict": claim.verdict,
        "why": claim.explanation,
        "type": claim.error_type,
        "evidence": evidence,
    }


def _said(block: Block) -> str:
    if isinstance(block, Call):
        return f"{block.name}({as_text(block.arguments)})"
    return "\n".join(map(words, inside(block))) if isinstance(block, Output) else words(block)


def _clipped(text: str) -> str:
    return text if len(text) <= _TURN else f"{text[:_TURN]}… (the run file has the rest)"


def _answer(result: Result, run: str = "") -> dict[str, Any]:
    checks: list[Result | CrossCheck] = [result, *result.cross_checks]
    turns = [
        [turn["role"], _clipped("\n".join(filter(None, map(_said, blocks_of(turn)))))]
        for turn in messages(result)
    ]
    return {
        "id": result.id or "",
        "run": run,
        "status": result.status,
        "decision": result.decision,
        "label": result.is_hallucinated,
        "disagrees": disagrees(result.is_hallucinated, result.decision),
        "score": result.hallucination_score,
        "prompt": (shown := one_line(asked, 600) if (asked := question(result)) else ""),
        "turns": [] if turns in ([], [["user", shown]]) else turns,
        "tags": {tag: value for tag, value in result.tags.items() if len(value) <= 80},
        "notes": [reason.message for reason in result.reasons if reason.code not in _ROUTINE],
        "checks": [
            {
                "method": check.method,
                "claims": list(map(_claim, check.claims)),
                "pieces": markup.pieces(result.response or "", check.claims),
            }
            for check in checks
        ],
    }


def report_page(name: str, figures: dict[str, Any], results: Iterable[Result]) -> str:
    answers = list({result.id or n: _answer(result) for n, result in enumerate(results)}.values())
    answers.sort(
        key=lambda answer: -1 if answer["score"] is None else answer["score"], reverse=True
    )
    return (
        _templates().get_template("report.html").render(name=name, figures=figures, answers=answers)
    )


def examples(
    comparison: dict[str, Any], runs: Mapping[str, Iterable[Result]]
) -> list[dict[str, Result]]:
    """For each row on which the runs disagree most, its result in each run."""
    wanted: dict[str | None, dict[str, Result]] = {
        name: {}
        for pair in comparison["pairs"]
        for found in pair["methods"].values()
        for name in (*found["worse_ids"], *found["better_ids"])
    }
    for run, results in runs.items():
        for result in results:
            if result.id in wanted:
                wanted[result.id][run] = result
    return [found for found in wanted.values() if found]


def comparison_page(comparison: dict[str, Any], shown: list[dict[str, Result]]) -> str:
    groups = [[_answer(result, run) for run, result in group.items()] for group in shown]
    return _templates().get_template("compare.html").render(comparison=comparison, answers=groups)


def calibration_page(calibration: dict[str, Any]) -> str:
    return _templates().get_template("calibration.html").render(calibration=calibration)
