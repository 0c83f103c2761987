"""Rolling figures from a store, and the alerts that they raise."""

import math
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from selfcheck.core.events import logger
from selfcheck.core.result import DECISIONS
from selfcheck.store.store import Store, database_of

DIMENSIONS = ("model", "prompt_template", "category")
# The window is compared with this many windows before it.
_BASELINE = 7
# A rise is clear when it is this large, and this many standard errors (p < 0.005).
_LEAST_RISE, _LEAST_Z = 0.05, 2.58


@dataclass
class Tally:
    statuses: Counter[str] = field(default_factory=Counter)
    decisions: Counter[str] = field(default_factory=Counter)
    support: float = 0
    flagged: int = 0

    @property
    def checked(self) -> int:
        return self.statuses["checked"]

    def figures(self) -> dict[str, Any]:
        return {
            "checks": self.statuses.total(),
            **{status: self.statuses[status] for status in ("checked", "abstained", "failed")},
            "mean_support": self.support / self.checked if self.checked else None,
            "flagged_rate": self.flagged / self.checked if self.checked else None,
            "decisions": {decision: self.decisions[decision] for decision in DECISIONS},
        }


Key = tuple[str, str, str | None]


def monitor(store: Store, window: timedelta, threshold: float, min_count: int) -> dict[str, Any]:
    """Methods are never averaged together, so every group lies within one."""
    start = time.time() - window.total_seconds()
    now = _tallies(store, start, math.inf)
    before = _tallies(store, start - _BASELINE * window.total_seconds(), start)
    alerts = [
        {"method": key[0], "prompt_template": key[2], "message": message}
        for key, tally in now.items()
        if key[1] == "prompt_template"
        and (message := _alert(key[0], tally, before.get(key, Tally()), threshold, min_count))
    ]
    for alert in alerts:
        logger().warning("hallucination_alert", **alert)
    order = sorted(now, key=lambda k: (k[0], ("method", *DIMENSIONS).index(k[1]), k[2] or ""))
    groups = [{"method": k[0], "by": k[1], "value": k[2], **now[k].figures()} for k in order]
    return {"window_hours": window.total_seconds() / 3600, "groups": groups, "alerts": alerts}


def _tallies(store: Store, start: float, end: float) -> dict[Key, Tally]:
    columns = f"method, {', '.join(DIMENSIONS)}, status, decision"
    with database_of(store).transaction() as db:
        rows = db.execute(
            f"SELECT {columns}, count(*), total(support), sum(n_flagged > 0) FROM checks"
            f" WHERE at >= ? AND at < ? GROUP BY {columns}",
            (start, end),
        ).fetchall()
    tallies: defaultdict[Key, Tally] = defaultdict(Tally)
    for method, *values, status, decision, count, support, flagged in rows:
        for by, value in (("method", method), *zip(DIMENSIONS, values, strict=True)):
            tally = tallies[method or "none", by, value]
            tally.statuses[status] += count
            tally.decisions[decision] += count
            tally.support += support
            tally.flagged += flagged
    return dict(tallies)


def _alert(method: str, now: Tally, before: Tally, threshold: float, min_count: int) -> str | None:
    if now.checked < min_count:
        failed = now.statuses["failed"]
        return (
            f"{failed} checks failed, and too few were done to judge"
            if failed >= min_count
            else None
        )
    if method == "faithfulness":
        mean = now.support / now.checked
        return (
            f"mean faithfulness is {mean:.3f}, below {threshold:g}"
            if mean < threshold - 1e-9
            else None
        )
    if before.checked < min_count:
        return None
    rate, earlier = now.flagged / now.checked, before.flagged / before.checked
    pooled = (now.flagged + before.flagged) / (now.checked + before.checked)
    error = math.sqrt(pooled * (1 - pooled) * (1 / now.checked + 1 / before.checked))
    if rate - earlier >= max(_LEAST_RISE, _LEAST_Z * error):
        return f"the flagged rate rose from {earlier:.1%} to {rate:.1%}"
    return None
