"""Log events. They carry figures and names, and never a user's text."""

import logging
from typing import Any

import structlog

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
    logger().info(
        "hallucination_check",
        call_id=result.provenance.call_id,
        model=result.provenance.model,
        prompt_template=result.tags.get("prompt_template"),
        category=result.tags.get("category"),
        risk_level=result.risk,
        method=result.method,
        status=result.status,
        faithfulness_score=result.support,
        disposition=result.decision,
        n_claims=len(verdicts),
        n_supported=verdicts.count("supported"),
    )
