"""Prometheus metrics. No label takes its value from a request."""

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
)

from selfcheck.core.result import Result


class Metrics:
    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.latency = Histogram(
            "selfcheck_request_seconds",
            "Time to answer a request.",
            ["route", "status"],
            buckets=(0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120),
            registry=registry,
        )
        self.checks = Counter(
            "selfcheck_checks",
            "Checks by outcome.",
            ["method", "status", "decision"],
            registry=registry,
        )
        self.support = Histogram(
            "selfcheck_support",
            "The share of a response's claims that are supported.",
            ["method"],
            buckets=(0.2, 0.4, 0.6, 0.7, 0.8, 0.9, 0.95, 1),
            registry=registry,
        )
        self.in_flight = Gauge("selfcheck_in_flight", "Requests being checked.", registry=registry)

    def count(self, result: Result) -> None:
        self.checks.labels(result.method or "none", result.status, result.decision).inc()
        if result.support is not None:
            self.support.labels(result.method).observe(result.support)

    def text(self) -> bytes:
        return generate_latest(self._registry)
