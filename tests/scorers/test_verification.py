"""A judge's ruling counts once code has checked it."""

import json

import pytest

from selfcheck import Checker, FakeSampler, SelfCheckError
from tests.helpers import asked, judge_saying, verdicts

PIER = json.dumps(
    {
        "claims": [
            {
                "id": 0,
                "facts": [
                    {
                        "words": "west pier",
                        "quote": "Boats use the west pier",
                        "verdict": "supported",
                    },
                    {
                        "words": "floodlit",
                        "quote": "",
                        "reason": "It's not said",
                        "verdict": "unsupported",
                    },
                ],
            }
        ]
    }
)


@pytest.mark.parametrize(
    "broken",
    [
        PIER[:-40],
        PIER.replace("It's", "It\\'s"),
        "No detail goes beyond the documents, so it is supported.",
    ],
)
async def test_a_reply_that_does_not_parse_is_asked_for_again_and_never_passes(broken):
    case = {"response": "Boats use the floodlit west pier.", "context": "Boats use the west pier."}
    judge = FakeSampler([broken, PIER])
    assert verdicts(await Checker(judge=judge).check(**case)) == ["unsupported"]
    assert len(judge.requests) == 2
    with pytest.raises(SelfCheckError, match="No claim could be checked"):
        await Checker(judge=FakeSampler(broken)).check(**case)


@pytest.mark.parametrize("scorers", [None, ["llm"]])
async def test_a_quote_with_another_value_clears_nothing(scorers):
    checker = Checker(
        judge=judge_saying(verdict="supported", quote="Revenue grew 5%"), scorers=scorers
    )
    assert (await checker.check(response="Revenue grew 10%.", context="Revenue grew 5%.")).flagged


async def test_a_quote_that_no_sample_holds_clears_nothing():
    checker = Checker(
        judge=judge_saying(verdict="supported", quote="Ann owns a yacht"), scorers=["llm"]
    )
    result = await checker.check(
        response="Ann owns a yacht.", samples=["Ann is tall.", "Ann paints."]
    )
    assert result.decision != "pass"


@pytest.mark.parametrize(
    ("total", "expression", "passes"),
    [(263, "7 * 35 + 18", True), (273, "7 * 35 + 18", False), (273, "7 * 35 + 28", False)],
)
async def test_a_sum_is_worked_out_from_known_operands(total, expression, passes):
    judge = judge_saying(
        verdict="supported", quote="$35 a day, and $18 for cleaning", expression=expression
    )
    result = await Checker(judge=judge, scorers=["llm"]).check(
        "What will 7 days cost me?",
        response=f"It comes to ${total}.",
        context="A van is $35 a day, and $18 for cleaning.",
    )
    assert (result.decision == "pass") == passes


@pytest.mark.parametrize(
    ("due", "expression", "passes"),
    [
        ("19 March 2024", "2024-03-05 + 14", True),
        ("19 April 2024", "2024-04-05 + 14", False),
        ("19 March 2025", "2025-03-05 + 14", False),
        ("26 March 2024", "2024-03-05 + 21", False),
        ("2 April 2024", "2024-03-05 + 14; 2024-03-19 + 14", True),
        ("23 June", "2024-06-09 + 14", True),
        ("15:15", "14:30 + 45", True),
        ("17:15", "16:30 + 45", False),
        ("15:25", "14:30 + 55", False),
    ],
)
async def test_dates_and_times_in_a_sum_must_be_known_too(due, expression, passes):
    context = "Loans began on 5 March 2024 and on 9 June at 14:30, for 14 days or 45 minutes."
    judge = judge_saying(verdict="supported", quote=context, expression=expression)
    result = await Checker(judge=judge, scorers=["llm"]).check(
        response=f"It is due back by {due}.", context=context
    )
    assert (result.decision == "pass") == passes


async def test_one_contradiction_blocks_however_long_the_answer():
    facts = [f"Room {n} has {n + 2} beds." for n in range(1, 11)]

    def rule(request):
        entries = [
            {"id": c["id"], "verdict": "contradicted", "quote": "A night costs $80"}
            if "$" in c["text"]
            else {"id": c["id"], "verdict": "supported", "quote": c["text"]}
            for c in asked(request)["claims"]
        ]
        return json.dumps({"claims": entries})

    result = await Checker(judge=FakeSampler(rule)).check(
        response=" ".join([*facts, "A night costs $60."]),
        context=" ".join([*facts, "A night costs $80."]),
    )
    assert (verdicts(result).count("supported"), result.decision, result.usage.calls) == (
        10,
        "block",
        1,
    )


async def test_the_judge_reads_what_seems_to_assert_nothing():
    judge = judge_saying(verdict="unsupported", quote="")
    result = await Checker(judge=judge).check(response="Hope that helps!", context="It is red.")
    assert (verdicts(result), result.decision != "pass") == (["unsupported"], True)
