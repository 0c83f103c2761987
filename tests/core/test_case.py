import pytest

from selfcheck import Case, Document
from selfcheck.core.case import documents, messages, question, steps

ASK = {"role": "user", "content": "How warm is Graz?"}
CALL = {"name": "weather", "arguments": '{"city": "Graz"}'}
USE = {"type": "tool_use", "id": "a", "name": "weather", "input": {"city": "Graz"}}
HISTORIES = {
    "chat": [
        {"role": "assistant", "tool_calls": [{"id": "a", "type": "function", "function": CALL}]},
        {"role": "tool", "tool_call_id": "a", "content": '{"celsius": 21}'},
    ],
    "anthropic": [
        {"role": "assistant", "content": [USE]},
        {
            "role": "user",
            "content": [
                {
                    "type": "tool_result",
                    "tool_use_id": "a",
                    "content": [{"type": "text", "text": '{"celsius": 21}'}],
                }
            ],
        },
    ],
    "responses": [
        {"type": "reasoning", "summary": []},
        {"type": "function_call", "call_id": "a", **CALL},
        {"type": "function_call_output", "call_id": "a", "output": '{"celsius": 21}'},
    ],
}


def read_back(case):
    return Case.model_validate_json(case.model_dump_json())


@pytest.mark.parametrize("api", HISTORIES)
def test_a_tool_result_is_a_step_with_its_call(api):
    case = Case(prompt=[ASK, *HISTORIES[api]])
    assert [(s.tool, s.arguments, s.result) for s in steps(case)] == [
        ("weather", {"city": "Graz"}, {"celsius": 21})
    ]
    assert question(case) == "How warm is Graz?"
    assert read_back(case) == case


def test_several_results_of_one_message_are_steps_and_an_error_stays_one():
    results = [
        {"type": "tool_result", "tool_use_id": "a", "content": "21.50"},
        {"type": "tool_result", "tool_use_id": "b", "content": "No such city", "is_error": True},
    ]
    uses = [USE, USE | {"id": "b", "input": {"city": "Oz"}}]
    turns = [ASK, {"role": "assistant", "content": uses}, {"role": "user", "content": results}]
    found = [(s.arguments["city"], s.failed) for s in steps(Case(prompt=turns))]
    assert found == [("Graz", False), ("Oz", True)]


def test_responses_items_become_messages_that_a_chat_model_takes():
    parts = [{"type": "input_text", "text": "Hi"}]
    calls = [{"type": "function_call", "call_id": name, **CALL} for name in "ab"]
    asked, called = messages(
        Case(prompt=[{"type": "message", "role": "user", "content": parts}, *calls])
    )
    assert asked == {"role": "user", "content": [{"type": "text", "text": "Hi"}]}
    assert [call["id"] for call in called["tool_calls"]] == ["a", "b"]


def test_an_array_in_the_context_list_is_one_document():
    staff = [{"name": "Ada"}, {"name": "Omar"}]
    case = Case(context=[staff, Document(staff, "staff")])
    assert [document.content for document in documents(case)] == [staff, staff]
    assert read_back(case) == case


@pytest.mark.parametrize("content", ["Great soup.", 0.4, None])
def test_a_record_with_a_content_field_keeps_its_other_fields_as_evidence(content):
    record = {"author": "Ada", "stars": 5, "content": content}
    case = Case(context=[record])
    assert documents(case)[0].content == documents(read_back(case))[0].content == record


def test_a_record_still_has_the_attributes_of_a_document():
    case = Case(context=[{"id": 7, "author": "Ada", "content": "Great soup."}])
    assert (case.context[0].content, case.context[0].author) == ("Great soup.", "Ada")
    assert documents(case)[0].id == "7"


@pytest.mark.parametrize(
    "source",
    [
        {"content": "Text.", "id": "a", "title": "T", "score": 0.9, "chunk_id": 3},
        {"content": "Text.", "trusted": True, "author": "Ada"},
        Document("Text.", author="Ada"),
    ],
)
def test_the_metadata_of_a_document_is_no_evidence(source):
    assert documents(read_back(Case(context=[source])))[0].content == "Text."
