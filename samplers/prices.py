"""What a call costs."""

import math
from collections.abc import Sequence

from selfcheck.core.errors import InputError

# Both providers' batch APIs.
BATCH_SHARE = 0.5
# Of the price of input, wherever a server counts writes to its prompt cache.
_WRITE_SHARE, _HOUR_SHARE = 1.25, 2


def list_price(
    name: str, input_tokens: int, output_tokens: int, read: int = 0, written: int = 0, hour: int = 0
) -> float | None:
    """US dollars for one call to `provider:model`, or None where that is not known.

    `read` and `written` are the input tokens that came from, or went to, the prompt cache, and
    `hour` those of the written that stay there for an hour.
    """
    from genai_prices import Usage, calc_price

    provider, _, model = name.partition(":")
    try:
        usage = Usage(
            input_tokens=input_tokens,
            output_tokens=output_tokens,
            cache_read_tokens=read,
            cache_write_tokens=written,
            cache_write_1h_tokens=hour,
        )
        return float(calc_price(usage, model, provider_id=provider).total_price)
    except (LookupError, ValueError):
        return None


def rates(price: Sequence[float], read_share: float) -> tuple[float, ...]:
    """A user's price as dollars a token: input, output, cache read, write, write for an hour."""
    try:
        given = [] if isinstance(price, str) else [float(number) for number in price]
    except (TypeError, ValueError):
        given = []
    if not 2 <= len(given) <= 4 or not all(0 <= number < math.inf for number in given):
        raise InputError(
            "A price is US dollars a million tokens of input and output, and then, if you like, of"
            f" cache reads and cache writes: two to four numbers, not {price!r}."
        )
    given += [given[0] * share for share in (read_share, _WRITE_SHARE, _HOUR_SHARE)][
        len(given) - 2 :
    ]
    return tuple(number / 1e6 for number in given)
