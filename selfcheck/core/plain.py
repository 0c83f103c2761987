"""The values that programs and data frames hold, as the JSON that a run file can hold."""

import math
from collections.abc import Mapping
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

from selfcheck.core.errors import InputError

MAX_DEPTH = 190  # pydantic writes JSON that is deeper than the 200 levels which it reads


def plain(value: Any, depth: int = 0) -> Any:
    """Arrays become lists, dates text, and NaN None. Other objects are left to their readers."""
    if isinstance(value, str):
        return value
    if depth > MAX_DEPTH:
        raise InputError(f"the data is nested past the limit of {MAX_DEPTH} levels")
    if isinstance(value, Mapping):
        return {key: plain(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item, depth + 1) for item in value]
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if type(value).__name__ in ("NAType", "NaTType"):  # pandas' other blanks
        return None
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, date | time | timedelta | Decimal | UUID):
        return str(value)
    if hasattr(value, "tolist"):
        return plain(value.tolist(), depth + 1)
    return value
