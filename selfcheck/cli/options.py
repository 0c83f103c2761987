"""The options that every command which checks shares, and the Checker that they describe."""

import inspect
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, get_args

import typer

from selfcheck import Checker, InputError, Limits, Sampling, Store
from selfcheck.core.case import MAX_CONTEXT
from selfcheck.core.errors import one_line
from selfcheck.report.gates import Gate
from selfcheck.samplers.names import priced
from selfcheck.scorers.base import Preset
from selfcheck.scorers.registry import BUILT_IN


def option(text: str, *names: str, metavar: str | None = None, **rest: Any) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, **rest)


AsJson = Annotated[bool, option("Print JSON.", "--json")]
FailOn = Annotated[
    list[str] | None,
    option(
        "Exit 1 on warn, review or block (that or worse), or on a bound such as"
        " 'flagged_rate>0.1'.",
        metavar="GATE",
    ),
]
Risk = Annotated[str | None, option("none, low, medium (the default), high or critical.")]
Methods = Annotated[
    list[str] | None,
    option("consistency, faithfulness, factuality or reference. Repeat for cross-checks."),
]
System = Annotated[str | None, option("A system prompt.", metavar="TEXT")]
Limit = Annotated[int | None, option("Only the first N rows.", min=1, metavar="N")]


@dataclass
class CheckerOptions:
    model: Annotated[
        str | None,
        option("anthropic:ID, openai:ID, local:HUB_ID_OR_FOLDER or python:MODULE:FUNCTION."),
    ] = None
    judge: Annotated[str | None, option("A model that also judges the claims.")] = None
    no_judge: Annotated[
        bool, option("Do not let a hosted --model judge its own samples.", "--no-judge")
    ] = False
    peer: Annotated[
        list[str] | None,
        option("Another model that draws a share of the samples. Repeat for each."),
    ] = None
    scorer: Annotated[
        list[str] | None,
        option(f"One of {', '.join(BUILT_IN)}. Repeat for several."),
    ] = None
    n_samples: Annotated[int, option("Samples beside the response.")] = 5
    adaptive: Annotated[
        bool, option("Stop drawing samples once the verdicts are settled.", "--adaptive")
    ] = False
    knowledge: Annotated[Path | None, option("A folder or file of documents, for factuality.")] = (
        None
    )
    preset: Annotated[str, option(f"One of {', '.join(get_args(Preset))}.")] = "default"
    policy: Annotated[Path | None, option("A TOML policy file.")] = None
    temperature: Annotated[float, option("For the samples.")] = 1.0
    response_temperature: Annotated[float | None, option("For the response.")] = None
    top_p: Annotated[float | None, option("For the response and the samples.")] = None
    max_tokens: Annotated[int | None, option("The longest reply.")] = None
    seed: Annotated[
        int | None, option("The response gets this seed, and each sample the next.")
    ] = None
    logprobs: Annotated[
        bool, option("Ask for the response's token probabilities.", "--logprobs")
    ] = False
    concurrency: Annotated[int, option("LLM calls in flight.")] = Limits().concurrency
    requests_per_minute: Annotated[float | None, option("The most LLM calls a minute.")] = None
    timeout: Annotated[float, option("Seconds for one LLM call.")] = Limits().timeout
    max_calls: Annotated[int | None, option("Stop after this many LLM calls.")] = None
    max_cost: Annotated[float | None, option("Stop after this many US dollars.")] = None
    price: Annotated[
        list[str] | None,
        option("US dollars a million tokens, such as openai:ID=0.5,2.", metavar="MODEL=IN,OUT"),
    ] = None
    period: Annotated[float | None, option("Renew the budget after this many seconds.")] = None
    cache: Annotated[Path | None, option("A SQLite file in which LLM replies are kept.")] = None
    store: Annotated[Path | None, option("A SQLite file in which checks are recorded.")] = None
    store_text: Annotated[
        bool, option("Whether the store keeps the text of flagged responses.")
    ] = True
    nli_model: Annotated[str | None, option("Another NLI model: a hub id or a folder.")] = None
    embedding_model: Annotated[str | None, option("Another embedding model.")] = None

    def _of(self, kind: Any) -> Any:
        return kind(
            **{name: getattr(self, name) for name in kind.model_fields if hasattr(self, name)}
        )

    def checker(self, **overrides: Any) -> Checker:
        if self.judge and self.no_judge:
            raise InputError("Give --judge or --no-judge, not both.")
        named = (self.model, self.judge, *(self.peer or ()))
        if any(str(name).startswith("python:") for name in named):
            sys.path.insert(0, str(Path.cwd()))
        passed = (
            "n_samples",
            "knowledge",
            "preset",
            "policy",
            "cache",
            "nli_model",
            "embedding_model",
        )
        arguments: dict[str, Any] = {name: getattr(self, name) for name in passed} | {
            "scorers": self.scorer or None,
            "sampling": self._of(Sampling),
            "limits": self._of(Limits),
            "store": self.store and Store(self.store, keep_text=self.store_text)._tried(),
        }
        samplers: dict[str | None, Any] = {name: name for name in named}
        for name, price in pairs(self.price, "--price").items():
            if name not in named:
                raise InputError(
                    f"--price names {name!r}, which is not the --model, --judge or a --peer."
                )
            samplers[name] = priced(name, price.split(","))
        arguments |= {
            "model": samplers[self.model],
            "judge": False if self.no_judge else samplers[self.judge],
            "peers": [samplers[name] for name in self.peer or ()],
        }
        return Checker(**(arguments | overrides))


def with_checker_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show the fields of CheckerOptions as flags, and hand them to the command as `options`."""
    shared = inspect.signature(CheckerOptions).parameters

    @wraps(command)
    def wrapper(**values: Any) -> None:
        command(options=CheckerOptions(**{name: values.pop(name) for name in shared}), **values)

    own = [p for p in inspect.signature(command).parameters.values() if p.name != "options"]
    parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in (*own, *shared.values())]
    wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {p.name: p.annotation for p in parameters}
    return wrapper


class Texts:
    """Reads `@FILE` and `-`. `@@` starts a text with a plain `@`."""

    def __init__(self) -> None:
        self._stdin_used = False

    def __call__(self, argument: str) -> str:
        if argument.startswith("@@") or not (argument == "-" or argument.startswith("@")):
            return argument.removeprefix("@")
        if argument == "-" and self._stdin_used:
            raise InputError("Only one text can come from stdin. Give the others as @FILE.")
        self._stdin_used |= argument == "-"
        name, most = "stdin" if argument == "-" else argument[1:], 4 * MAX_CONTEXT
        try:
            with (
                sys.stdin.buffer if argument == "-" else Path(name).expanduser().open("rb")
            ) as file:
                data = file.read(most + 1)
            if len(data) > most:
                raise InputError(f"it is past the limit of {most:,} bytes")
            if b"\0" in data:
                raise UnicodeError
            return data.decode("utf-8-sig")
        except UnicodeError:
            raise InputError(f"{name} is not UTF-8 text. Save it as UTF-8.") from None
        except (OSError, InputError) as error:
            raise InputError(f"Cannot read {name}: {one_line(error)}.") from error

    def optional(self, argument: str | None) -> str | None:
        return None if argument is None else self(argument)


def pairs(values: list[str] | None, flag: str) -> dict[str, str]:
    if bad := [value for value in values or () if "=" not in value]:
        raise InputError(f"{flag} {bad[0]!r} has no '='. Write NAME=VALUE.")
    return dict(value.split("=", 1) for value in values or ())


def gates(texts: list[str] | None, *, comparing: bool = False) -> list[Gate]:
    return [Gate.parse(text, comparing=comparing) for text in texts or ()]
