"""The files that `-o` names."""

from collections.abc import Sequence
from pathlib import Path

from selfcheck import InputError
from selfcheck.cli import terminal
from selfcheck.core.output import replacing


def kind_of(output: Path | None, suffixes: Sequence[str], inputs: Sequence[Path]) -> str:
    if output and output.suffix.lower() not in suffixes:
        raise InputError(f"Cannot tell what to write to {output}. Name it {' or '.join(suffixes)}.")
    if output and output.resolve() in (path.resolve() for path in inputs):
        raise InputError(f"{output} is an input. Write to another file.")
    return output.suffix.lower() if output else ""


def write(output: Path, text: str) -> None:
    with replacing(output) as file:
        file.write(text)
    terminal.say(f"Wrote {output}", stderr=True)
