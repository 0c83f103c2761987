"""Commands that need an optional dependency."""

from importlib.util import find_spec

from selfcheck import InputError


def needs(extra: str, *modules: str) -> None:
    if any(find_spec(module) is None for module in modules):
        raise InputError(
            f"This needs the extra `{extra}`. In selfcheck's checkout, run: pip install"
            f" '.[{extra}]'"
        )
