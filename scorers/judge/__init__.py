"""The judge: an LLM rules on the claims, and code verifies each ruling."""

from collections.abc import Awaitable, Callable

from selfcheck.scorers.base import Finding, Task
from selfcheck.scorers.judge.asking import Judge
from selfcheck.scorers.judge.opinion import opine
from selfcheck.scorers.judge.qa import question
from selfcheck.scorers.judge.rulings import rule
from selfcheck.scorers.judge.triples import compare

ASKED: dict[str, Callable[[Task, Judge], Awaitable[list[Finding]]]] = {
    "llm": rule,
    "opinion": opine,
    "qa": question,
    "triples": compare,
}
