"""`selfcheck check`."""

from typing import Annotated, Any

import anyio
import typer

from selfcheck import Case, InputError, Result, SelfCheckError
from selfcheck.cli import terminal
from selfcheck.cli.options import (
    AsJson,
    CheckerOptions,
    FailOn,
    Methods,
    Risk,
    System,
    Texts,
    gates,
    option,
    pairs,
    with_checker_options,
)
from selfcheck.core.result import failed
from selfcheck.report.rows import rows_of
from selfcheck.samplers.local import EMBEDDED
from selfcheck.store.store import store_failure

# Long enough for a few sentences, and short enough for a laptop.
_EMBEDDED_TOKENS = 80


@with_checker_options
def check(
    options: CheckerOptions,
    prompt: Annotated[str | None, typer.Argument(help="What was asked.")] = None,
    response: Annotated[
        str | None, option("The answer to check. Without it, one is drawn.", metavar="TEXT")
    ] = None,
    sample: Annotated[
        list[str] | None,
        option("Another answer of the same model. Repeat for each.", metavar="TEXT"),
    ] = None,
    context: Annotated[
        list[str] | None, option("A retrieved document. Repeat for each.", metavar="TEXT")
    ] = None,
    reference: Annotated[
        list[str] | None,
        option("A known right answer. Repeat for others that will do.", metavar="TEXT"),
    ] = None,
    system: System = None,
    risk: Risk = None,
    method: Methods = None,
    tag: Annotated[
        list[str] | None, option("Such as prompt_template=faq.", metavar="NAME=VALUE")
    ] = None,
    fail_on: FailOn = None,
    as_json: AsJson = False,
) -> None:
    """Check one answer. Any text may be @FILE, or - for stdin."""
    text, wanted = Texts(), gates(fail_on)
    asked: Any = text.optional(prompt)
    if system is not None:
        turns = [("system", text(system)), ("user", asked)]
        asked = [
            {"role": role, "content": content} for role, content in turns if content is not None
        ]
    fields: dict[str, Any] = {
        "prompt": asked,
        "response": text.optional(response),
        "samples": [text(each) for each in sample] if sample else None,
        "context": [text(each) for each in context] if context else None,
        "reference": [text(each) for each in reference or ()],
        "risk": risk,
        "methods": method or None,
        "tags": pairs(tag, "--tag"),
    }
    case = Case(**fields)
    embedded = (
        bool(prompt and prompt.strip())
        and not (options.model or sample or context)
        and response is None
    )
    if embedded:
        options.model, options.max_tokens = EMBEDDED, options.max_tokens or _EMBEDDED_TOKENS
    checker = options.checker()
    if embedded:
        terminal.say(
            f"No --model was given, so the small embedded model answers ({EMBEDDED}).", stderr=True
        )

    async def run() -> Result:
        async with checker:
            return await checker.check(case)

    try:
        with terminal.activity():
            result = anyio.run(run)
    except SelfCheckError as error:
        if isinstance(error, InputError):
            raise
        terminal.say(f"Error: {error}", stderr=True)
        result = failed({}, error).model_copy(update=dict(case))
    if as_json:
        print(terminal.json_text(result.model_dump(mode="json")))
    elif result.status != "failed":
        terminal.show_result(result)
    terminal.leave(
        ((g.text, g.trips(rows_of([result]))) for g in wanted),
        incomplete=result.status == "failed" or bool(store_failure(result)),
    )
