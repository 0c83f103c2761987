"""List prices of hosted models."""


def price(
    name: str, input_tokens: int | None, output_tokens: int | None, **cache: int
) -> float | None:
    """US dollars for one call to `provider:model`, or None where that is not known."""
    from genai_prices import Usage, calc_price

    provider, _, model = name.partition(":")
    if input_tokens is None or output_tokens is None or provider not in ("anthropic", "openai"):
        return None
    try:
        usage = Usage(input_tokens=input_tokens, output_tokens=output_tokens, **cache)
        return float(calc_price(usage, model, provider_id=provider).total_price)
    except (LookupError, ValueError):
        return None
