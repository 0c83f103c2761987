"""`selfcheck warm`."""

from typing import Annotated

import anyio

from selfcheck.cli import terminal
from selfcheck.cli.options import CheckerOptions, option, with_checker_options
from selfcheck.samplers.local import EMBEDDED


@with_checker_options
def warm(
    options: CheckerOptions,
    chinese: Annotated[bool, option("The multilingual models too.", "--chinese")] = False,
    embedded: Annotated[
        bool, option("The small chat model that answers without --model too.", "--embedded")
    ] = False,
) -> None:
    """Download and build the local models that these options need, ahead of the first check."""
    checkers = [options.checker()]
    if embedded:
        checkers.append(options.checker(model=EMBEDDED))

    async def run() -> None:
        for checker in checkers:
            async with checker:
                await checker.warm(chinese=chinese)

    anyio.run(run)
    terminal.say("The models are ready.", stderr=True)
