import json

import pytest

from selfcheck import Case, InputError
from selfcheck.batch import read_run
from selfcheck.batch.columns import Columns
from selfcheck.batch.source import read_rows
from tests.helpers import write_lines

ASK = {"role": "user", "content": "When?"}


def completion(name, *texts):
    choices = [{"message": {"role": "assistant", "content": text}} for text in texts]
    body = {"object": "chat.completion", "model": "m", "choices": choices}
    response = {"status_code": 200, "body": body}
    return {"id": "batch_req_1", "custom_id": name, "response": response, "error": None}


@pytest.fixture(params=[None, 2], ids=["compact", "indented"])
def read(tmp_path, request):
    def cases(content):
        (tmp_path / "a.json").write_text(json.dumps(content, indent=request.param))
        return [row.case for row in read_rows(tmp_path / "a.json", Columns({}, {}))]

    return cases


def test_batch_results_give_answers_and_a_failed_request_fails_its_row():
    refused = {"status_code": 400, "body": {"error": {"message": "Too long"}}}
    message = {"type": "message", "role": "assistant", "content": [{"type": "text", "text": "Hi"}]}
    output = {"status_code": 200, "body": {"object": "response", "output": [message]}}
    lines = [
        completion("a", "In 2004.", "2004."),
        {"custom_id": "b", "response": output, "error": None},
        {"custom_id": "c", "result": {"type": "succeeded", "message": message}},
        {"custom_id": "d", "response": refused, "error": None},
        {"custom_id": "e", "response": None, "error": {"message": "Expired"}},
    ]
    rows = list(read_rows(lines, Columns({}, {})))
    assert [row.id for row in rows] == list("abcde")
    assert rows[0].case == Case(id="a", response="In 2004.", samples=["2004."], tags={"model": "m"})
    assert [row.case.response for row in rows[1:3]] == ["Hi", "Hi"]
    assert "Too long" in str(rows[3].case)
    assert "Expired" in str(rows[4].case)


def test_batch_results_get_their_prompts_from_the_requests(cli, tmp_path):
    write_lines(tmp_path / "out.jsonl", [completion(n, "It is red.", "It is red.") for n in "bxa"])
    request = {"method": "POST", "url": "/v1/chat/completions"}
    write_lines(
        tmp_path / "in.jsonl",
        [request | {"custom_id": n, "body": {"messages": [ASK | {"content": n}]}} for n in "ab"],
    )
    cli("batch", "out.jsonl", "--join", "in.jsonl", "-o", "run.jsonl", "--scorer", "ngram")
    b, unmatched, a = read_run(tmp_path / "run.jsonl")
    assert [(r.status, r.prompt[0]["content"]) for r in (a, b)] == [
        ("checked", "a"),
        ("checked", "b"),
    ]
    assert "'x'" in unmatched.error.message


@pytest.mark.parametrize("wrapped", [False, True])
def test_a_deepeval_test_run(read, wrapped):
    test = {"name": "t", "input": "When?", "actualOutput": "In 2004.", "context": ["Ideal."]}
    turns = [ASK, {"role": "assistant", "content": "Soon.", "retrievalContext": ["Later."]}]
    run = {
        "testCases": [test | {"retrievalContext": ["Found."], "metricsData": []}, test],
        "conversationalTestCases": [{"name": "c", "metricsData": [], "turns": turns}],
    }
    cases = read({"testRunData": run} if wrapped else run)
    assert [(case.prompt, case.response, case.context) for case in cases] == [
        ("When?", "In 2004.", ["Found."]),
        ("When?", "In 2004.", ["Ideal."]),
        ([ASK], "Soon.", ["Later."]),
    ]


def test_a_row_that_only_shares_a_key_with_these_layouts_is_an_ordinary_row(read):
    row = {"prompt": "Add.", "custom_id": "a", "params": {"n": 1}, "testCases": [{"input": "1"}]}
    assert [case.prompt for case in read([row])] == ["Add."]


def test_a_promptfoo_eval(read):
    row = {
        "id": "new with every eval",
        "testIdx": 0,
        "promptIdx": 0,
        "provider": {"id": "openai:m", "label": ""},
        "prompt": {"raw": json.dumps([ASK]), "label": "chat.json"},
        "vars": {"context": "It opened in 2004."},
    }
    answered = row | {"response": {"output": "In 1990."}, "error": "An assertion failed"}
    first, second = read({"results": {"version": 3, "results": [answered, row | {"error": "429"}]}})
    tags = {"provider": "openai:m", "prompt_template": "chat.json"}
    assert first == Case(prompt=[ASK], response="In 1990.", context="It opened in 2004.", tags=tags)
    assert (type(second), "429" in str(second)) == (InputError, True)
