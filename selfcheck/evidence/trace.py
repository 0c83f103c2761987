"""An agent's tool calls: in order, each with its arguments, its result and whether it failed."""

import re
from collections.abc import Sequence
from dataclasses import replace

from selfcheck.core.case import Document, Step, as_text
from selfcheck.evidence.passages import Passage, passages
from selfcheck.values import records

_CALL, _NAMING = 300, 80
_OF_THE_PAST = re.compile(
    r"\b(?:was|were|had|first|initial\w*|earlier|original\w*|before|previous\w*|retr\w+|again|from)\b"
    r"|[前初原先曾从]|第一次|重",
    re.IGNORECASE,
)


def read(steps: Sequence[Step]) -> tuple[list[Passage], dict[int, Document]]:
    """The passages, each step's call first, and the messages that hold them by `Passage.key`."""
    items, held = [], dict[int, list[object]]()
    for number, step in enumerate(steps):
        items += [replace(passage, step=number) for passage in _of_step(step)]
        shown = {name: getattr(step, name) for name in ("tool", "arguments", "result", "failed")}
        held.setdefault(~step.message, []).append({"step": number + 1, **shown})
    return items, {key: Document(each if len(each) > 1 else each[0]) for key, each in held.items()}


def _of_step(step: Step) -> list[Passage]:
    tool = records.words(step.tool or "a tool")
    rows = list(records.of_data(step.arguments)) if step.arguments else []
    fields = [field for row in rows for field in row.fields]
    given = records.sentence(fields)[:-1] if fields else ""
    is_brief = len(given) <= _CALL and not any(row.owner for row in rows)
    outcome = "it failed, so that was not done" if step.failed else "it succeeded"
    said = f"I ran {tool}{f' ({given})' * bool(given and is_brief)}, and {outcome}."
    written = f"{step.tool or 'tool'}({as_text(step.arguments or '')[:1000]})"
    call = Passage("prompt", step.message, step.tool, written, None, None, said)
    # A result names what it is of. A comma would end that name.
    values = [str(field.value).replace(",", "") for field in fields if isinstance(field.value, str)]
    short = "; ".join(value for value in values[:4] if len(value) <= _NAMING / 3)
    return [
        call,
        *([] if is_brief else passages(step.arguments, "prompt", step.message, step.tool, tool)),
        *passages(
            step.result, "prompt", step.message, step.tool, f"{tool} ({short})" if short else tool
        ),
    ]


def outdated(steps: Sequence[Step], statement: str) -> set[int]:
    """The steps that a later, equal call has replaced, unless the statement is about the past."""
    if _OF_THE_PAST.search(statement):
        return set()
    calls = [(step.tool, as_text(step.arguments)) for step in steps]
    last = {call: n for n, call in enumerate(calls) if not steps[n].failed}
    return {n for n, call in enumerate(calls) if call[0] and n < last.get(call, 0)}
