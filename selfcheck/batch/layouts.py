"""The layouts of data sets and of other tools' result files, as ordinary rows."""

import re
from typing import Any

from selfcheck.batch import traces
from selfcheck.core import foreign
from selfcheck.core.case import as_text
from selfcheck.core.errors import InputError, one_line
from selfcheck.core.rows import Cell, Faulty

Record = dict[str, Any]

_HALUEVAL = {"knowledge": "context", "document": "context", "dialogue_history": "prompt"}
_SIGNED = re.compile(r"(?:(?:Thinking: (?s:.*?)\nSignature: |Redacted Thinking: )\S*(?:\n\n|$))+")
_FEVER = {"SUPPORTS": False, "REFUTES": True}


def unpack(value: Any) -> list[Any]:
    """The rows of a DeepEval or promptfoo result file, which is one object."""
    run = _at(value, "testRunData") or value
    tests = [*_listed(_at(run, "testCases")), *_listed(_at(run, "conversationalTestCases"))]
    if tests and all(map(_is_deepeval, tests)):
        return tests
    results = _listed(_at(value, "results", "results") or _at(value, "results"))
    return results if results and _at(results[0], "testIdx") is not None else [value]


def expand(row: Any) -> list[Any]:
    """The cases that a row holds."""
    if not isinstance(row, dict):
        return [row]
    body = row.get("body") or row.get("params") or {}
    if "custom_id" in row and (_at(body, "messages") or _at(body, "input")):
        return [{"id": row["custom_id"], "prompt": foreign.prompt_of(body)}]
    if "custom_id" in row and _is_batch_result(row):
        return [_batch_result(row)]
    if {"testIdx", "promptIdx"} <= row.keys():
        return [_promptfoo(row)]
    if _is_deepeval(row):
        if "turns" in row:
            return _conversation(row)
        return [_deepeval(row, row.get("input"), row.get("actualOutput"), row)]
    if (calls := traces.model_calls(row)) is not None:
        return [_failed(call["id"], call["error"]) if "error" in call else call for call in calls]
    return _data_set(traces.sharegpt(row) or row)


def _is_batch_result(row: Record) -> bool:
    is_failure = row.get("error") and "response" in row and row["response"] is None
    return bool(_at(row, "response", "status_code") or _at(row, "result", "type") or is_failure)


def _batch_result(row: Record) -> Record:
    """OpenAI's, or Anthropic's. With several choices, the first is held against the others."""
    body = _at(row, "response", "body") or _at(row, "result", "message")
    response, *samples = foreign.answers(body)
    if not isinstance(response.text, str) or _at(body, "error"):
        cause = row.get("error") or _at(body, "error") or row.get("result") or body
        return _failed(row["custom_id"], _at(cause, "message") or cause)
    texts = ["" if sample.is_filtered else sample.text for sample in samples]
    found = {"id": row["custom_id"], "response": body, "samples": texts or None}
    return found | {"model": _at(body, "model")}


def _promptfoo(row: Record) -> Record:
    # `error` is set for a failed assertion too, so only a missing output is a failed call.
    if (output := _at(row, "response", "output")) is None:
        return _failed(None, row.get("error") or _at(row, "response", "error") or "no output")
    asked = _at(row, "prompt", "raw")
    return {
        "prompt": Cell(asked) if isinstance(asked, str) else asked,  # it may spell a chat
        "response": _without_thinking(as_text(output), _at(row, "response", "raw")),
        "context": _at(row, "vars", "context") or _at(row, "testCase", "vars", "context"),
        "provider": _at(row, "provider", "label") or _at(row, "provider", "id"),
        "prompt_template": (label := _at(row, "prompt", "label")) and one_line(label, 80),
        "success": row.get("success"),
    }


def _without_thinking(output: str, raw: Any) -> str:
    """promptfoo puts a model's thinking first, and marks its end only for Anthropic's models."""
    if signed := _SIGNED.match(output):
        return output[signed.end() :]
    if not output.startswith("Thinking: "):
        return output
    if isinstance(raw, dict) and isinstance(answer := foreign.answers(raw)[0].text, str):
        return answer
    # Thinking that ends with a line break of its own leaves a wider gap than a paragraph does.
    for gap in (r"\n{3,}", r"\n{2,}"):
        if len(pieces := re.split(gap, output.rstrip())) == 2:
            return pieces[1]
    raise InputError(
        "its output opens with the model's thinking, and nothing shows where that ends; run"
        " promptfoo with showThinking: false"
    )


def _is_deepeval(test: Any) -> bool:
    marks = ("actualOutput", "metricsData", "runDuration")
    has_input = _at(test, "input") is not None or _at(test, "turns")
    return bool(has_input) and any(mark in test for mark in marks)


def _deepeval(test: Record, prompt: Any, response: Any, turn: Any) -> Record:
    context = _at(turn, "retrievalContext") or test.get("context")
    kept = {name: test.get(name) for name in ("name", "success", "id")}
    return {"prompt": prompt, "response": response, "context": context, **kept}


def _conversation(test: Record) -> list[Record]:
    """Each answer is a case, and the turns before it are its prompt."""
    turns = _listed(test["turns"])
    chat = [{name: _at(turn, name) for name in ("role", "content")} for turn in turns]
    return [
        _deepeval(test, chat[:n] or None, chat[n]["content"], turn)
        for n, turn in enumerate(turns)
        if chat[n]["role"] == "assistant"
    ]


def _failed(name: Any, cause: Any) -> Faulty:
    return Faulty(name, InputError(f"the request that it records failed ({one_line(cause)})"))


def _at(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _data_set(row: Record) -> list[Record]:
    """HaluEval holds a right and a wrong answer in one row, which makes two cases."""
    if {"claim", "id"} <= row.keys() and (
        "verifiable" in row or len(row) == 2 or "evidence" in row
    ):
        # FEVER's evidence is pointers into Wikipedia, not text.
        rest = {key: value for key, value in row.items() if key not in ("claim", "evidence")}
        return [
            rest | {"response": row["claim"], "is_hallucinated": _FEVER.get(str(row.get("label")))}
        ]
    kind = next((k for k in ("answer", "response", "summary") if f"hallucinated_{k}" in row), None)
    if kind is None and str(row.get("hallucination")).lower() not in ("yes", "no"):
        return [row]
    renamed = _HALUEVAL | {"hallucination": "is_hallucinated", "summary": "response"}
    shared = {
        renamed.get(k, k): v
        for k, v in row.items()
        if k not in (f"right_{kind}", f"hallucinated_{kind}")
    }
    if kind is None:
        return [shared]
    return [
        shared
        | {"response": row.get(f"{side}_{kind}"), "is_hallucinated": side != "right"}
        | ({"id": f"{row['id']}-{side}"} if "id" in row else {})
        for side in ("right", "hallucinated")
    ]
