import json

import pytest

from selfcheck import InputError
from selfcheck.batch.columns import Columns
from selfcheck.batch.source import read_rows
from selfcheck.core.case import question, steps
from tests.helpers import write_lines

FUNCTION = {"name": "weather", "arguments": '{"city": "Graz"}'}
CALLING = {
    "role": "assistant",
    "tool_calls": [{"id": "a", "type": "function", "function": FUNCTION}],
}
ASK = {"role": "user", "content": "How warm?"}
CHAT = [ASK, CALLING, {"role": "tool", "tool_call_id": "a", "content": "21"}]
ANSWER = {"role": "assistant", "content": "It is 21."}


def langchain(kind, **fields):
    name = ["langchain", "schema", "messages", kind]
    return {"lc": 1, "type": "constructor", "id": name, "kwargs": fields}


def run(name, asked, reply):
    generations = [[{"text": reply["kwargs"]["content"], "message": reply}]]
    inputs, outputs = {"messages": [asked]}, {"generations": generations}
    return {"id": name, "run_type": "llm", "inputs": inputs, "outputs": outputs}


HUMAN = langchain("HumanMessage", content="How warm?")
AI = langchain(
    "AIMessage", content="", tool_calls=[{"id": "a", "name": "weather", "args": {"city": "Graz"}}]
)
TOOL = langchain("ToolMessage", content="21", tool_call_id="a")
RUNS = [
    run("q", [HUMAN], AI),
    run("r", [HUMAN, AI, TOOL], langchain("AIMessage", content="It is 21.")),
]
ROOT = {"id": "root", "run_type": "chain", "inputs": {"messages": [ASK]}, "outputs": {}}
GENERATION = {"id": "r", "traceId": "t", "type": "GENERATION", "input": CHAT, "output": ANSWER}
CALLED = {"tool_call.id": "a"} | {f"tool_call.function.{k}": v for k, v in FUNCTION.items()}
FLAT = {
    "llm.input_messages.0.message.role": "user",
    "llm.input_messages.0.message.contents.0.message_content.text": "How warm?",
    "llm.input_messages.1.message.role": "assistant",
    **{f"llm.input_messages.1.message.tool_calls.0.{k}": v for k, v in CALLED.items()},
    "llm.input_messages.2.message.role": "tool",
    "llm.input_messages.2.message.content": "21",
    "llm.output_messages.0.message.role": "assistant",
    "llm.output_messages.0.message.content": "It is 21.",
}
FILES = {
    "openai": [{"id": "r", "messages": [*CHAT, ANSWER]}],
    "sharegpt": [
        {
            "id": "r",
            "system": "Be brief.",
            "conversations": [
                {"from": "human", "value": "How warm?"},
                {"from": "function_call", "value": json.dumps(FUNCTION)},
                {"from": "observation", "value": "21"},
                {"from": "gpt", "value": "It is 21."},
            ],
        }
    ],
    "langsmith": [ROOT, *RUNS],
    "langsmith nested": [ROOT | {"child_runs": RUNS}],
    "langsmith around openai": [
        RUNS[1] | {"inputs": {"messages": CHAT}, "outputs": {"choices": [{"message": ANSWER}]}}
    ],
    "langfuse": [
        GENERATION | {"id": "s", "type": "SPAN"},
        GENERATION | {"id": "q", "input": [ASK], "output": CALLING},
        GENERATION | {"input": json.dumps({"messages": CHAT}), "output": json.dumps(ANSWER)},
    ],
    "langfuse trace": [
        {"trace": {"id": "t"}, "observations": [GENERATION | {"output": "It is 21."}]}
    ],
    "phoenix frame": [
        {"context.span_id": "s", "span_kind": "CHAIN", "attributes.input.value": "How warm?"},
        {
            "context.span_id": "r",
            "span_kind": "LLM",
            "attributes.llm.input_messages": [
                {"message.role": "user", "message.content": "How warm?"},
                {"message.role": "assistant", "message.tool_calls": [CALLED]},
                {"message.role": "tool", "message.content": "21", "message.tool_call_id": "a"},
            ],
            "attributes.llm.output_messages": [
                {"message.role": "assistant", "message.content": "It is 21."}
            ],
        },
    ],
    "phoenix spans": [{"context": {"span_id": "r"}, "span_kind": "LLM", "attributes": FLAT}],
}


def cases(rows):
    return [row.case for row in read_rows(rows, Columns({}, {}))]


@pytest.mark.parametrize("name", FILES)
def test_a_trace_gives_its_answer_with_the_steps_that_led_to_it(name, tmp_path):
    [case] = cases(write_lines(tmp_path / "traces.jsonl", FILES[name]))
    assert (case.id, question(case), case.response) == ("r", "How warm?", "It is 21.")
    assert [step[1:4] for step in steps(case)] == [("weather", {"city": "Graz"}, "21")]


def test_a_call_that_failed_fails_its_row():
    [fault] = cases([RUNS[1] | {"outputs": None, "error": "RateLimitError"}])
    assert (type(fault), "RateLimitError" in str(fault)) == (InputError, True)


def test_an_answer_in_json_stays_text():
    assert cases([GENERATION | {"output": '{"celsius": 21}'}])[0].response == '{"celsius": 21}'


def promptfoo(output, **response):
    return {"testIdx": 0, "promptIdx": 0, "response": {"output": output, **response}}


@pytest.mark.parametrize(
    "row",
    [
        promptfoo("Thinking: Hm.\n\nOr not.\nSignature: c2ln\n\nIt is 21."),
        promptfoo("Redacted Thinking: AAAA\n\nIt is 21."),
        promptfoo("Thinking: Hm.\n\nIt is 21."),
        promptfoo("Thinking: Hm.\n\nOr not.\n\n\nIt is 21."),
        promptfoo("Thinking: Hm.\n\nOr not.\n\nIt is 21.", raw={"choices": [{"message": ANSWER}]}),
    ],
)
def test_the_thinking_that_promptfoo_shows_is_no_part_of_the_answer(row):
    assert cases([row])[0].response == "It is 21."


def test_thinking_without_an_end_is_not_guessed_at():
    assert "showThinking" in str(cases([promptfoo("Thinking: Hm.\n\nOr not.\n\nIt is 21.")])[0])
