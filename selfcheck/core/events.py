"""Log events and spans. They carry figures and names, and never a user's text."""

import logging
import time
from typing import Any

import structlog
from opentelemetry import trace

from selfcheck.core.result import Result

_UNCONFIGURED = structlog.wrap_logger(
    logging.getLogger("selfcheck"),
    processors=[structlog.stdlib.filter_by_level, structlog.processors.JSONRenderer()],
    wrapper_class=structlog.stdlib.BoundLogger,
)


def logger() -> Any:
    """The host's structlog if it has one. Left to itself, structlog would print to stdout."""
    return structlog.get_logger("selfcheck") if structlog.is_configured() else _UNCONFIGURED


def log_check(result: Result) -> None:
    verdicts = [claim.verdict for claim in result.claims if claim.verdict != "skipped"]
    figures = {
        "call_id": result.provenance.call_id,
        "id": result.id,
        "model": result.provenance.model,
        "prompt_template": result.tags.get("prompt_template"),
        "category": result.tags.get("category"),
        "risk_level": result.risk,
        "method": result.method,
        "status": result.status,
        "hallucination_score": result.hallucination_score,
        "faithfulness_score": result.support,
        "disposition": result.decision,
        "n_claims": len(verdicts),
        "n_supported": verdicts.count("supported"),
    }
    logger().info("hallucination_check", **figures)
    _trace(result, figures)


def _trace(result: Result, figures: dict[str, Any]) -> None:
    """A span under the current one, with the event that the GenAI conventions define."""
    failure = {"error.type": result.error and result.error.code}
    evaluation = {
        "gen_ai.evaluation.name": "hallucination",
        "gen_ai.evaluation.score.value": result.hallucination_score,
        "gen_ai.evaluation.score.label": result.decision,
        "gen_ai.evaluation.explanation": ", ".join(r.code for r in result.reasons) or None,
        "gen_ai.response.id": result.id,
    }
    span = trace.get_tracer("selfcheck").start_span(
        "hallucination_check",
        attributes=_known(
            {f"selfcheck.{name}": value for name, value in figures.items()} | failure
        ),
        start_time=time.time_ns() - int(result.usage.seconds * 1e9),
    )
    span.add_event("gen_ai.evaluation.result", _known(evaluation | failure))
    if result.error:
        span.set_status(trace.StatusCode.ERROR)
    span.end()


def _known(attributes: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in attributes.items() if value is not None}
