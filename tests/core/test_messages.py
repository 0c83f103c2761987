"""Every form of a history is read into one, and goes to either provider in a form that it takes."""

import json
from types import SimpleNamespace as Object

import pytest

from selfcheck import Case, Checker, InputError
from selfcheck.core.case import messages, question, steps
from selfcheck.core.digest import digest
from tests.helpers import codes

ASK = {"role": "user", "content": "Cancel K-88."}
ARGUMENTS = {"booking": "K-88"}
CALL = {"name": "cancel", "arguments": json.dumps(ARGUMENTS)}
USE = {"type": "tool_use", "id": "a", "name": "cancel", "input": ARGUMENTS}
PICTURE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}}


def by(role, *blocks):
    return {"role": role, "content": list(blocks)}


def said(text):
    return {"type": "message", **by("assistant", {"type": "output_text", "text": text})}


def output(*items, **fields):
    return {"object": "response", "output": list(items), **fields}


def llamaindex(role, *blocks, **extras):
    return Object(role=role, content=None, blocks=list(blocks), additional_kwargs=extras)


RESULT = {"type": "tool_result", "tool_use_id": "a", "content": "Too late"}
FAILED = {
    "anthropic": [by("assistant", USE), by("user", RESULT | {"is_error": True})],
    "a status": [by("assistant", USE), by("user", RESULT | {"status": "failed"})],
    "anthropic's mcp": [
        by(
            "assistant",
            {"type": "thinking", "thinking": "Hm.", "signature": "s"},
            USE | {"type": "mcp_tool_use"},
            RESULT | {"type": "mcp_tool_result", "is_error": True},
        )
    ],
    "bedrock": [
        by("assistant", {"toolUse": {"toolUseId": "a", "name": "cancel", "input": ARGUMENTS}}),
        by(
            "user",
            {
                "toolResult": {
                    "toolUseId": "a",
                    "content": [{"text": "Too late"}],
                    "status": "error",
                }
            },
        ),
    ],
    "openai's mcp": [
        {"type": "compaction", "id": "c", "encrypted_content": "AAAA"},
        {"type": "mcp_approval_request", "id": "r", **CALL},
        {"type": "mcp_approval_response", "approval_request_id": "r", "approve": True},
        {"type": "mcp_call", "id": "a", "error": "Too late", "output": None, **CALL},
    ],
    "functions": [
        {"role": "assistant", "content": None, "function_call": CALL},
        {"role": "function", "name": "cancel", "content": "Error: Too late"},
    ],
    "langchain as JSON": [
        {"type": "ai", "content": [USE], "tool_calls": [USE | {"args": ARGUMENTS}]},
        {"type": "tool", "data": {"content": "Too late", "tool_call_id": "a", "status": "error"}},
    ],
    "llamaindex": [
        llamaindex(
            "assistant",
            Object(
                block_type="tool_call", tool_call_id="a", tool_name="cancel", tool_kwargs=ARGUMENTS
            ),
        ),
        Object(role="tool", content="Error: Too late", additional_kwargs={"tool_call_id": "a"}),
    ],
}
ODD = {
    "a call without a result": [by("assistant", USE)],
    "one result for two calls": [by("assistant", USE, USE | {"id": "b"}), by("user", RESULT)],
    "a result without a call": [{"role": "tool", "tool_call_id": "a", "content": "Too late"}],
    "a late result": [by("assistant", USE), ASK, by("user", RESULT)],
    "a picture in a result": [by("assistant", USE), by("user", RESULT | {"content": [PICTURE]})],
    "a block that nobody knows": [by("user", {"type": "gadget", "serial": "Too late"})],
}


@pytest.mark.parametrize("form", FAILED)
def test_a_failed_call_reads_the_same_in_every_form(form):
    case = Case(prompt=[ASK, *FAILED[form]])
    [step] = steps(case)
    assert (step.tool, step.arguments, step.failed) == ("cancel", ARGUMENTS, True)
    assert "Too late" in str(step.result)
    assert (question(case), step.is_current, case.response) == ("Cancel K-88.", True, None)
    assert Case.model_validate_json(case.model_dump_json(exclude_unset=True)) == case


@pytest.mark.parametrize("model", ["openai:llama", "anthropic:claude-haiku-5-5"])
async def test_each_provider_takes_every_history_and_nothing_is_left_out(provider, model):
    async with Checker(model, scorers=["ngram"]) as checker:
        for history in (FAILED | ODD).values():
            await checker.check([ASK, *history], risk="none")
            given, sent = repr(history), json.dumps(provider.bodies[-1])
            assert all(word in sent for word in ("Too late", "booking") if word in given), sent
            assert ("AAAA" in sent) == ("image" in given)


def test_cache_keys_and_stored_prompts_are_those_of_the_first_release():
    history = [
        {"type": "message", **by("user", {"type": "input_text", "text": "Hi"})},
        {"type": "reasoning", "summary": []},
        {"type": "web_search_call", "id": "w", "status": "completed", "action": {"query": "q"}},
        {"type": "file_search_call", "id": "f", "queries": ["q"], "results": [{"text": "é"}]},
        {"type": "function_call", "call_id": "a", **CALL},
        {"type": "function_call_output", "call_id": "a", "output": "Done"},
        by("assistant", USE),
        by("user", RESULT, PICTURE),
        Object(type="ai", content="", tool_calls=[{"id": "a", "name": "n", "args": ARGUMENTS}]),
        Object(type="tool", content="No", tool_call_id="a", status="error", name="n"),
    ]
    case = Case(prompt=history)
    assert digest(case.prompt, messages(case)) == "2eff0ed3b666c592e74196b0da774d3c"


def test_a_block_that_is_not_understood_stays_evidence():
    held = [{"type": "text", "text": "Found:"}, {"type": "gadget", "serial": 7}, {"json": [1]}]
    case = Case(prompt=[by("assistant", USE), by("user", RESULT | {"content": held})])
    assert steps(case)[0].result == ["Found:", held[1], [1]]


def test_records_that_look_like_blocks_stay_data():
    files = [{"type": "file", "name": "a.txt"}, {"type": "image", "name": "b.png", "url": "u"}]
    assert steps(Case(prompt=[{"role": "tool", "content": files}]))[0].result == files


def test_a_llamaindex_picture_is_kept():
    picture = Object(block_type="image", url=None, inline_url=lambda: "data:image/png;base64,AAAA")
    case = Case(prompt=[llamaindex("user", Object(block_type="text", text="Who?"), picture)])
    assert question(case) == "Who?"
    assert "base64,AAAA" in case.model_dump_json()


RAN = {"type": "bash_code_execution_result", "stdout": "42", "stderr": "", "return_code": 0}
REPLIES = {
    "openai": output(
        said("I will run it."),
        {"type": "code_interpreter_call", "id": "a", "code": "6*7", "outputs": [{"logs": "42"}]},
        said("It is 42."),
    ),
    "anthropic": by(
        "assistant",
        {"type": "text", "text": "I will run it."},
        {"type": "server_tool_use", "id": "a", "name": "bash", "input": {"code": "6*7"}},
        {"type": "bash_code_execution_tool_result", "tool_use_id": "a", "content": RAN},
        {"type": "text", "text": "It is 42."},
    ),
}


@pytest.mark.parametrize("api", REPLIES)
def test_all_of_a_reply_is_checked_and_its_own_tool_results_are_evidence(api):
    case = Case(prompt="What is 6*7?", response=REPLIES[api])
    assert case.response == "I will run it.\n\nIt is 42."
    [step] = steps(case)
    assert (step.arguments, step.failed, step.is_current) == ({"code": "6*7"}, False, True)
    assert "42" in json.dumps(step.result)


def test_a_command_that_exits_with_an_error_failed():
    ran = [{"stdout": "", "stderr": "denied", "outcome": {"type": "exit", "exit_code": 1}}]
    items = [
        {"type": "shell_call", "call_id": "a", "action": {"commands": ["rm a"]}},
        {"type": "shell_call_output", "call_id": "a", "output": ran},
    ]
    [step] = steps(Case(prompt=items))
    assert (step.tool, step.failed) == ("shell", True)
    assert step.arguments == {"action": {"commands": ["rm a"]}}


def test_an_encrypted_search_result_is_no_evidence():
    found = [{"type": "web_search_result", "title": "T", "url": "u", "encrypted_content": "AAAA"}]
    result = {"type": "web_search_tool_result", "tool_use_id": "a", "content": found}
    reply = by("assistant", USE, result, {"type": "text", "text": "Yes."})
    assert Case(prompt="Is it?", response=reply) == Case(prompt="Is it?", response="Yes.")


TEXT = {"role": "assistant", "content": "It is red."}


@pytest.mark.parametrize(
    ("reply", "is_cut_off"),
    [
        ({"choices": [{"message": TEXT, "finish_reason": "length"}]}, True),
        (TEXT | {"stop_reason": "refusal"}, True),
        (output(said("It is red."), status="incomplete"), True),
        (
            Object(
                type="ai", content="It is red.", response_metadata={"stop_reason": "max_tokens"}
            ),
            True,
        ),
        (
            {
                "output": {"message": by("assistant", {"text": "It is red."})},
                "stopReason": "max_tokens",
            },
            True,
        ),
        (TEXT | {"stop_reason": "tool_use"}, False),
        (output(said("It is red."), status="completed"), False),
    ],
)
async def test_a_reply_that_was_ended_early_says_so(reply, is_cut_off):
    result = await Checker(scorers=["ngram"]).check(response=reply, context="It is red.")
    assert (result.response, "cut_off" in codes(result)) == ("It is red.", is_cut_off)


def test_a_filtered_sample_is_not_used():
    assert Case(samples=[TEXT | {"stop_reason": "refusal"}, TEXT]).samples == ["", "It is red."]


def test_a_chat_that_ends_with_an_answer_holds_its_response():
    assert Case(prompt=[ASK, TEXT]) == Case(prompt=[ASK], response="It is red.")
    assert Case(prompt=[ASK, TEXT], response="No.").prompt == [ASK, TEXT]
    assert Case(prompt=[ASK, TEXT], response=None).prompt == [ASK, TEXT]


@pytest.mark.parametrize(
    "item", [{"type": "text", "text": "Hi"}, {"role": "user"}, {"content": "Hi"}, 7]
)
def test_what_is_no_message_is_refused(item):
    with pytest.raises(InputError, match="prompt"):
        Case(prompt=[item])
