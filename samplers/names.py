"""From what the user calls a model to a sampler."""

import importlib
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

from selfcheck.core.errors import InputError, one_line
from selfcheck.samplers.anthropic import AnthropicSampler
from selfcheck.samplers.base import Sampler
from selfcheck.samplers.function import ChatFunction, FunctionSampler
from selfcheck.samplers.local import LocalSampler
from selfcheck.samplers.openai import OpenAISampler

Model = str | Sampler | ChatFunction


def _imported(target: str) -> Sampler:
    module, _, attribute = target.partition(":")
    try:
        found: object = reduce(getattr, attribute.split("."), importlib.import_module(module))
    except Exception as error:  # importing runs the user's code
        raise InputError(
            f"Cannot load python:{target} ({one_line(error)}). Write python:MODULE:FUNCTION, "
            "with MODULE importable from here."
        ) from error
    if isinstance(found, Sampler):
        return found
    if not callable(found):
        raise InputError(f"python:{target} is not a function.")
    return FunctionSampler(found, f"python:{target}")


_PROVIDERS: dict[str, Callable[[str], Sampler]] = {
    "anthropic": AnthropicSampler,
    "openai": OpenAISampler,
    "local": LocalSampler,
    "python": _imported,
}


def priced(model: str, price: Sequence[Any]) -> Sampler:
    provider, _, name = model.partition(":")
    if provider not in ("anthropic", "openai") or not name:
        raise InputError(f"Only anthropic:ID and openai:ID take a price, not {model!r}.")
    return (AnthropicSampler if provider == "anthropic" else OpenAISampler)(name, price=price)


def resolve(model: Model) -> Sampler:
    if isinstance(model, str):
        provider, _, name = model.partition(":")
        if provider in _PROVIDERS and name:
            return _PROVIDERS[provider](name)
    elif isinstance(model, Sampler):
        return model
    elif callable(model):
        return FunctionSampler(model)
    given = repr(model) if isinstance(model, str) else f"A {type(model).__name__}"
    raise InputError(
        f"{given} names no model. Give anthropic:ID, openai:ID, local:HUB_ID_OR_FOLDER, "
        "python:MODULE:FUNCTION, a sampler or a function."
    )
