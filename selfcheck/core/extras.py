"""The optional dependencies."""

from importlib.util import find_spec

from selfcheck.core.errors import InputError, SelfCheckError

_MODULES = {
    "local": ("torch", "transformers", "sentence_transformers"),
    "ray": ("ray",),
    "server": ("fastapi", "uvicorn", "prometheus_client"),
}


def installed(extra: str) -> bool:
    return all(find_spec(module) for module in _MODULES[extra])


def advice(extra: str, subject: str) -> str:
    return (
        f"{subject} needs the extra `{extra}`. Install selfcheck with it, as in:"
        f" pip install '.[{extra}]'"
    )


def needs(extra: str, subject: str = "This", error: type[SelfCheckError] = InputError) -> None:
    if not installed(extra):
        raise error(advice(extra, subject))
