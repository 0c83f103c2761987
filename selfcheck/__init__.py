"""Marks which claims in an LLM's answer are made up, and why."""

from selfcheck.checker import Checker
from selfcheck.core.case import Case, Document
from selfcheck.core.errors import (
    BlockedError,
    BudgetError,
    InputError,
    ModelError,
    ProviderError,
    SelfCheckError,
)
from selfcheck.core.result import (
    Claim,
    CrossCheck,
    Evidence,
    Guarded,
    Provenance,
    Reason,
    Result,
    Span,
    Usage,
)
from selfcheck.core.settings import Limits, Sampling
from selfcheck.policy import Policy
from selfcheck.samplers import FakeSampler
from selfcheck.store.store import Store

__all__ = [
    "BlockedError",
    "BudgetError",
    "Case",
    "Checker",
    "Claim",
    "CrossCheck",
    "Document",
    "Evidence",
    "FakeSampler",
    "Guarded",
    "InputError",
    "Limits",
    "ModelError",
    "Policy",
    "Provenance",
    "ProviderError",
    "Reason",
    "Result",
    "Sampling",
    "SelfCheckError",
    "Span",
    "Store",
    "Usage",
]
