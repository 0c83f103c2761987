"""What tells apart, for the cache, two functions of one name."""

import inspect
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from types import CodeType, FunctionType
from typing import Any
from weakref import WeakKeyDictionary

from selfcheck.core.digest import digest

_DEPTH = 6
# What a function holds may change as it is used, such as a count of its calls.
_first_seen: WeakKeyDictionary[object, dict[object, str | None]] = WeakKeyDictionary()


def identity(function: Callable[..., Any]) -> str | None:
    """A digest of what a partial, closure, lambda or object holds. None if its name says all."""
    owner, method = function, None
    if inspect.ismethod(function):  # made afresh at each access
        owner, method = function.__self__, function.__func__  # type: ignore[assignment]
    known: dict[object, str | None] = {}
    with suppress(TypeError):  # not all objects can be keys
        known = _first_seen.setdefault(owner, known)
    if method not in known:
        held = _held(function)
        known[method] = digest(_described(held, _DEPTH, {})) if held else None
    return known[method]


def _held(value: Any) -> dict[str, Any]:
    if isinstance(value, partial):
        return {"function": value.func, "args": value.args, "keywords": value.keywords}
    if inspect.ismethod(value):
        return _held(value.__self__)
    if inspect.isclass(value) or inspect.ismodule(value):
        return {}
    if not isinstance(value, FunctionType):
        slots = [name for kind in type(value).__mro__ for name in getattr(kind, "__slots__", ())]
        state = {name: getattr(value, name, None) for name in slots if not name.startswith("__")}
        return state | dict(getattr(value, "__dict__", {}))
    if getattr(sys.modules.get(value.__module__), value.__qualname__, None) is value:
        return {}
    held = {"defaults": value.__defaults__, "keyword defaults": value.__kwdefaults__}
    held = {name: defaults for name, defaults in held.items() if defaults}
    for name, cell in zip(value.__code__.co_freevars, value.__closure__ or (), strict=True):
        with suppress(ValueError):  # not assigned yet
            held[name] = cell.cell_contents
    return held | ({"code": value.__code__} if value.__name__ == "<lambda>" else {})


def _described(value: Any, depth: int, done: dict[tuple[int, int], tuple[Any, str]]) -> Any:
    """Plain data that is the same in every process. `done` keeps shared parts from multiplying."""
    if value is None or isinstance(value, str | bytes | int | float):
        return value
    if not depth:
        return type(value).__qualname__
    if (id(value), depth) not in done:
        parts = _parts(value, partial(_described, depth=depth - 1, done=done))
        done[id(value), depth] = value, digest(parts)
    return done[id(value), depth][1]


def _parts(value: Any, inner: Callable[[Any], Any]) -> Any:
    if isinstance(value, Mapping):
        return [(inner(key), inner(item)) for key, item in list(value.items())]
    if isinstance(value, set | frozenset):
        return sorted(digest(inner(item)) for item in value)
    if isinstance(value, list | tuple):
        return [inner(item) for item in value]
    if isinstance(value, CodeType):
        return [value.co_code, value.co_names, inner(value.co_consts)]
    named = value if inspect.isroutine(value) or inspect.isclass(value) else type(value)
    name = [getattr(named, part, None) for part in ("__module__", "__qualname__")]
    if held := _held(value):
        return [name, {key: inner(item) for key, item in held.items()}]
    return name if "0x" in (shown := repr(value)) else shown
