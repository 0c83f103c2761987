import json

import pytest

from selfcheck.core.case import Case, Step, steps


def called(name, arguments, result, id="1"):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return [
        {"role": "assistant", "tool_calls": [{"id": id, "type": "function", "function": function}]},
        {"role": "tool", "tool_call_id": id, "content": result},
    ]


def test_steps_keep_their_order_their_whole_arguments_and_their_turn():
    case = Case(
        prompt=[
            {"role": "user", "content": "Weather?"},
            *called("weather", {"units": "metric", "city": "Paris"}, '{"temp_c": 12}'),
            {"role": "assistant", "content": "12 degrees."},
            {"role": "user", "content": "Cancel K-88."},
            *called("cancel", {"id": "K-88"}, '{"error": "too_late"}'),
        ]
    )
    assert steps(case) == [
        Step(2, "weather", {"units": "metric", "city": "Paris"}, {"temp_c": 12}, False, False),
        Step(6, "cancel", {"id": "K-88"}, {"error": "too_late"}, True, True),
    ]


@pytest.mark.parametrize(
    ("result", "failed"),
    [
        ({"error": {"code": 7}}, True),
        ({"errors": [{"message": "no"}]}, True),
        ({"ok": False}, True),
        ({"Success": "false"}, True),
        ({"status": "FAILED"}, True),
        ({"statusCode": 404}, True),
        ({"status": "503 Service Unavailable"}, True),
        ({"exit_code": 2}, True),
        ("Error: no such booking", True),
        ("Error executing tool cancel", True),
        ("ValueError: no", True),
        ("错误：订单不存在", True),
        ({"error": None, "errors": [], "ok": True, "status": 200, "exit_code": 0}, False),
        ({"status": "cancelled", "code": 452}, False),
        ({"errors": 3, "result": 404}, False),
        ({"jobs": [{"status": "failed"}]}, False),
        ("Error rate: 2%", False),
        ("Failed logins: 3", False),
    ],
)
def test_a_result_can_say_that_its_call_failed(result, failed):
    text = result if isinstance(result, str) else json.dumps(result)
    assert steps(Case(prompt=called("tool", {}, text)))[0].failed is failed
