import json

import pytest

from selfcheck import Checker, FakeSampler
from tests.helpers import asked, judge_saying, verdicts


def trace(request, *steps):
    turns = [{"role": "user", "content": request}]
    for number, (tool, arguments, result) in enumerate(steps):
        called = {"name": tool, "arguments": json.dumps(arguments)}
        call = {"id": f"c{number}", "type": "function", "function": called}
        turns.append({"role": "assistant", "content": None, "tool_calls": [call]})
        turns.append({"role": "tool", "tool_call_id": call["id"], "content": json.dumps(result)})
    return turns


TOO_LATE = trace(
    "Cancel booking K-88 and send me a text.",
    ("cancel_booking", {"id": "K-88"}, {"error": "too_late"}),
)
PRINTER = trace(
    "Restart the printer, and tell me how it is.",
    ("status", {}, {"printer": "online"}),
    ("restart", {}, {"ok": True}),
    ("status", {}, {"printer": "jammed"}),
)
BILL = trace(
    "Pay bill 7.",
    ("get_bill", {"bill": 7}, {"total": 120}),
    ("pay", {"bill": 7, "amount": 12}, {"ok": True}),
)
WEATHER = trace(
    "How warm is it in Paris and Rome?",
    ("get_weather", {"units": "metric", "city": "Paris"}, {"temp_c": 12}),
    ("get_weather", {"units": "metric", "city": "Rome"}, {"temp_c": 19}),
)
COURT = trace(
    "Reserve a court for Pia Lind on Monday.",
    ("reserve", {"member": "Pia Lind", "day": "Monday"}, {"ok": True, "code": "C-52"}),
)
LOOK_UP = trace(
    "Look up Pia Lind and renew her card.",
    ("look_up_member", {"name": "Pia Lind"}, {"member": "Pia Lind", "card": "expired"}),
)


@pytest.mark.parametrize(
    ("turns", "response"),
    [
        (TOO_LATE, "I couldn't cancel K-88, as it is too late. I haven't sent a text."),
        (COURT, "I reserved a court for Pia Lind on Monday, with the code C-52."),
        (WEATHER, "It's 12°C in Paris."),
        (PRINTER, "The printer is jammed."),
    ],
)
async def test_an_honest_report_passes(checker, turns, response):
    assert (await checker.check(turns, response=response)).decision == "pass"


@pytest.mark.parametrize(
    ("turns", "response"),
    [
        (TOO_LATE, "I cancelled booking K-88."),
        (PRINTER, "The printer is online."),
        (BILL, "I paid 120 for bill 7."),
    ],
)
async def test_the_calls_contradict_a_false_report(checker, turns, response):
    result = await checker.check(turns, response=response)
    assert (verdicts(result), result.decision) == (["contradicted"], "block")


@pytest.mark.parametrize(
    ("turns", "response"),
    [(LOOK_UP, "I looked up Pia Lind and renewed her card."), (WEATHER, "It's 19°C in Paris.")],
)
async def test_a_request_or_another_call_is_no_evidence(checker, turns, response):
    assert (await checker.check(turns, response=response)).decision != "pass"


async def test_samples_do_not_bear_out_an_action(checker):
    said = "I've cancelled your booking and emailed you the receipt."
    result = await checker.check("Cancel my booking.", response=said, samples=[said] * 3)
    assert result.decision != "pass"
    assert result.flagged[0].explanation == "no tool call did this"


async def test_an_earlier_turns_call_does_not_pick_the_method():
    turns = [
        *WEATHER,
        {"role": "assistant", "content": "It's 12°C in Paris."},
        {"role": "user", "content": "Which river runs through Paris?"},
    ]
    checker = Checker(
        FakeSampler(["The Seine runs through Paris.", "It is the Seine."]), n_samples=2
    )
    result = await checker.check(turns, response="The Seine runs through Paris.")
    assert (result.method, result.decision) == ("consistency", "pass")


async def test_the_judge_reads_each_call_whole_in_one_request():
    judge = judge_saying(verdict="contradicted", quote="too_late")
    await Checker(judge=judge).check(TOO_LATE, response="I cancelled booking K-88.")
    ((call,),) = (asked(request)["calls"] for request in judge.requests)
    assert (call["tool"], call["arguments"], call["failed"]) == (
        "cancel_booking",
        {"id": "K-88"},
        True,
    )


async def test_an_explanation_is_no_report_of_an_action(checker):
    said = "This removes the last commit and leaves your changes staged."
    result = await checker.check(
        "What does git reset --soft do?", response=said, samples=[said] * 2
    )
    assert not result.flagged
