from enum import Enum
from pathlib import Path
from types import SimpleNamespace as Object

import pytest
from anthropic.types import Message
from openai.types.chat import ChatCompletion
from openai.types.responses import Response

from selfcheck import Case, InputError
from selfcheck.core.case import messages, steps

ASK = {"role": "user", "content": "How warm?"}
CALL = {"name": "weather", "arguments": '{"city": "Graz"}'}


def chat(*contents, **more):
    choices = [{"message": {"role": "assistant", "content": text, **more}} for text in contents]
    return ChatCompletion.construct(choices=choices)


def claude(*blocks):
    return Message.construct(id="m", type="message", role="assistant", content=list(blocks))


def output(*items):
    reasoning = {"type": "reasoning", "id": "r", "summary": []}
    return Response.construct(object="response", output=[reasoning, *items])


CLAUDE = claude(
    {"type": "thinking", "thinking": "Hm.", "signature": "s"},
    *({"type": "text", "text": text} for text in ("It is ", "warm.")),
)
SAID = [{"type": "output_text", "text": "It is warm.", "annotations": []}]
OUTPUT = output({"type": "message", "id": "m", "role": "assistant", "content": SAID})
Role = Enum("Role", {"ASSISTANT": "assistant"})
REPLIES = {
    "completion": chat("It is warm."),
    "its JSON": chat("It is warm.").model_dump(),
    "choice": chat("It is warm.").choices[0],
    "message": chat("It is warm.").choices[0].message,
    "refusal": chat(None, refusal="It is warm."),
    "anthropic": CLAUDE,
    "blocks": CLAUDE.content,
    "response": OUTPUT,
    "items": OUTPUT.output,
    "langchain": Object(type="ai", content="It is warm.", tool_calls=[]),
    "llamaindex chat": Object(message=Object(role=Role.ASSISTANT, content="It is warm.")),
    "llamaindex query": Object(response="It is warm.", source_nodes=[]),
}


@pytest.mark.parametrize("name", REPLIES)
def test_a_reply_object_is_its_text(name):
    case = Case(response=REPLIES[name], samples=[REPLIES[name]])
    assert (case.response, case.samples) == ("It is warm.", ["It is warm."])


def test_each_choice_of_a_completion_is_a_sample():
    assert Case(samples=chat("A.", "B.")).samples == ["A.", "B."]
    assert Case(samples=[chat("A.", "B."), "C."]).samples == ["A.", "B.", "C."]


@pytest.mark.parametrize("response", [object(), {"text": "Hi"}, ["Hi"], ASK])
def test_what_is_no_reply_is_refused(response):
    with pytest.raises(InputError, match="response"):
        Case(response=response)


USE = claude({"type": "tool_use", "id": "a", "name": "weather", "input": {"city": "Graz"}})
USED = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "content": "21"}]}
HISTORIES = {
    "chat": [
        chat(None, tool_calls=[{"id": "a", "type": "function", "function": CALL}])
        .choices[0]
        .message,
        {"role": "tool", "tool_call_id": "a", "content": "21"},
    ],
    "anthropic": [USE, USED],
    "blocks": [{"role": "assistant", "content": USE.content}, USED],
    "responses": [
        *output({"type": "function_call", "call_id": "a", **CALL}).output,
        {"type": "function_call_output", "call_id": "a", "output": "21"},
    ],
    "mcp": [output({"type": "mcp_call", "id": "a", "output": "21", **CALL})],
    "langchain": [
        Object(
            type="ai",
            content="",
            tool_calls=[{"id": "a", "name": "weather", "args": {"city": "Graz"}}],
        ),
        Object(type="tool", content="21", tool_call_id="a"),
    ],
}


@pytest.mark.parametrize("name", HISTORIES)
def test_a_history_may_hold_message_objects(name):
    case = Case(prompt=[Object(type="human", content="How warm?"), *HISTORIES[name]])
    assert messages(case)[0] == ASK
    assert [(s.tool, s.arguments, s.result) for s in steps(case)] == [
        ("weather", {"city": "Graz"}, "21")
    ]
    assert Case.model_validate_json(case.model_dump_json()) == case


def test_documents_are_known_by_their_attributes():
    page = Object(page_content="Text.", metadata={"source": Path("a.pdf")}, id=None)
    node = Object(get_content=lambda: "Text.", node_id="n", metadata={})
    found = Case(context=[page, (page, 0.8), node]).context
    assert [(d.content, d.id) for d in found] == [("Text.", "a.pdf")] * 2 + [("Text.", "n")]
    assert Case(context=page).context[0].metadata == {"source": "a.pdf"}
