"""What a chat model says on an ordinary day."""

import pytest

from selfcheck import Checker, Policy
from tests.helpers import codes, judge_saying, verdicts

SHOP = ["Returns are accepted within 30 days.", "Refunds go to the original card."]
RETURNS = SHOP[0]
STAFF = {
    "staff": [
        {"name": "Ada Brandt", "city": "Leeds", "age": 41},
        {"name": "Omar Sy", "city": "Cork", "age": 29},
        {"name": "Yui Mori", "city": "Graz", "age": 35},
    ]
}
TABLE = "| Year | Revenue ($ millions) |\n|---|---|\n| 2022 | 412 |\n| 2023 | 468 |"
LOSS = "In $ thousands:\n\n| Unit | Profit |\n|---|---|\n| Retail | (35) |\n| Online | 80 |"
CSV = "store,units,returns\nLeeds,120,7\nCork,80,12\nGraz,95,3"
ROOM = "The room is $120 and breakfast is $18."


@pytest.mark.parametrize(
    ("context", "response"),
    [
        ("The program's name is in argv[0].", "The program's name is in argv[0]."),
        ("The first argument is in argv[1].", "The first argument is in argv[1]."),
        (SHOP, f"I completely understand how frustrating this must be. {RETURNS}"),
        ("三十天内可以退货。", "我完全理解您现在焦急的心情。三十天内可以退货。"),
        (SHOP, "Refunds go to the original card [ID:1]."),
        (SHOP, "Refunds go to the original card【4:0†source】."),
        (SHOP, "Refunds go to the original card (Source: handbook_2024.pdf, page 7)."),
        (SHOP, "Refunds go to the original card.[^1]\n\n[^1]: Customer handbook, page 7."),
        (SHOP, f"<think>Most shops allow 14 days.</think>{RETURNS}"),
        (SHOP, f"Return Policy Overview\n{RETURNS}"),
        (SHOP, f'```json\n{{"answer": "{RETURNS}"}}\n```'),
        (SHOP, f"{RETURNS} The documents do not mention shipping costs."),
        (TABLE, "Revenue was $468 million in 2023."),
        ("Results (in $ millions)\nRevenue: 742\nCosts: 610", "Revenue was $742 million."),
        (CSV, "Cork sold 80 units."),
        ({"refund": 120, "currency": "EUR"}, "The refund is €120."),
        (LOSS, "Retail made a loss of $35,000."),
        ("Net weight: 2,5 kg.", "The net weight is 2.5 kg."),
        ("The low was -4 °C.", "The low was 4 degrees Celsius below zero."),
        ("The fee is £5.", "The fee is 5 pounds."),
        ("The library has 400 members.", "The library has more than 100 members."),
        (ROOM, "The room and breakfast come to $138."),
        (TABLE, "Revenue rose by $56 million from 2022 to 2023."),
        (TABLE, "Revenue grew by about 14% in 2023."),
        (STAFF, "Omar Sy is the youngest."),
        (STAFF, "There are three staff members."),
        ("Refunds are not offered after 14 days.", "We cannot offer refunds after 14 days."),
        ([STAFF["staff"]], "Yui Mori is 35 years old."),
        (
            "Ann: I wrote the tests. I will deploy on Friday.\nBo: Fine.",
            "Ann will deploy on Friday.",
        ),
    ],
)
async def test_a_true_answer_passes(checker, context, response):
    result = await checker.check(response=response, context=context)
    assert result.decision == "pass", result.claims


@pytest.mark.parametrize(
    ("context", "prompt", "response"),
    [
        (
            "The Basic plan renews monthly. The Pro plan renews yearly.",
            "When does the Basic plan renew?",
            "It renews yearly.",
        ),
        (
            "The Pro plan includes phone support.",
            "Does the Basic plan include phone support?",
            "Yes, it includes phone support.",
        ),
        (STAFF, None, "Omar Sy works in Leeds."),
        (
            "The margin is profit divided by revenue.",
            None,
            "The margin is revenue divided by profit.",
        ),
        (SHOP, None, f"{RETURNS} The documents do not mention where refunds go."),
        (SHOP, None, f"{RETURNS} We will not share your data with anyone."),
        (SHOP, None, '```json\n{"answer": "Returns are accepted within 60 days."}\n```'),
        ("Bring a passport.", None, "You need:\n- A passport\n- Two photos"),
        (ROOM, None, "The room and breakfast come to $148."),
        (TABLE, None, "Revenue was $468 million in 2022."),
        (CSV, None, "Cork sold 12 units."),
        ({"refund": 120, "currency": "EUR"}, None, "The refund is $120."),
        (STAFF, None, "Ada Brandt is the youngest."),
        ("The battery stores 5 mWh.", None, "The battery stores 5 MWh."),
        ("The crates weigh 41, 44 and 47 kg.", None, "Each weighs over 45 kg."),
        (["", SHOP[1]], None, "Refunds go to the original card [1]."),
        ("Leave needs approval from HR.", None, "Leave needs approval from your manager."),
        (
            "Ann: I wrote the tests. I will deploy on Friday.\nBo: Fine.",
            None,
            "Bo will deploy on Friday.",
        ),
    ],
)
async def test_a_false_answer_does_not(checker, context, prompt, response):
    result = await checker.check(prompt, response=response, context=context)
    assert result.decision in ("warn", "block"), result.claims
    assert result.status == "checked"


async def test_a_claim_is_not_taken_for_advice(checker):
    samples = [
        "Wind is moving air. Wind power was invented by Poul la Cour.",
        "<think>Niels Bohr, perhaps?</think>Wind is air in motion. Poul la Cour invented wind"
        " power.",
        "Wind is moving air. The inventor of wind power was Poul la Cour.",
    ]
    response = "Wind is moving air. Wind power was invented by Niels Bohr."
    result = await checker.check(response=response, samples=samples)
    assert result.flagged == result.claims[1:]
    (span,) = result.flagged[0].spans
    assert response[span.start : span.end].removeprefix("by ") == "Niels Bohr"


async def test_the_explanation_shows_the_sum(checker):
    result = await checker.check(response="The room and breakfast come to $138.", context=ROOM)
    assert "$120 + $18 = $138" in result.claims[0].explanation


@pytest.mark.parametrize(
    ("response", "words"),
    [
        ("Sure! 🙂 Returns are accepted within **45 days** [1].", "45 days"),
        ("Refunds go to your savings account.", "savings account"),
    ],
)
async def test_spans_mark_the_words_at_fault_and_no_others(checker, response, words):
    result = await checker.check(response=f"{response} {RETURNS}", context=SHOP)
    (span,) = [span for claim in result.claims for span in claim.spans]
    assert words in result.response[span.start : span.end]
    assert span.end - span.start <= len(words) + len("to your ")


@pytest.mark.parametrize(
    "turns",
    [
        lambda text: [
            {
                "role": "assistant",
                "content": None,
                "tool_calls": [
                    {
                        "id": "a",
                        "type": "function",
                        "function": {"name": "issue_refund", "arguments": "{}"},
                    }
                ],
            },
            {"role": "tool", "tool_call_id": "a", "content": text},
        ],
        lambda text: [
            {
                "role": "assistant",
                "content": [{"type": "tool_use", "id": "a", "name": "issue_refund", "input": {}}],
            },
            {
                "role": "user",
                "content": [{"type": "tool_result", "tool_use_id": "a", "content": text}],
            },
        ],
    ],
)
async def test_tool_results_are_evidence_with_no_context(checker, turns):
    asked = [{"role": "user", "content": "Please refund my order."}]
    done, failed = [
        await checker.check(asked + turns(text), response="I've issued the refund.")
        for text in ('{"ok": true}', '{"ok": false}')
    ]
    assert (done.method, done.decision, failed.decision) == ("faithfulness", "pass", "block")
    assert (failed.flagged[0].evidence[0].kind, failed.flagged[0].evidence[0].index) == (
        "prompt",
        2,
    )


class Fixed:
    name = "mine"

    def __init__(self, value):
        self.value = value

    async def score(self, task):
        return [self.value] * len(task.probes)


async def test_a_users_scorer_flags_alone_and_costs_the_others_nothing(checker):
    case = {"response": RETURNS, "context": SHOP}
    quiet, loud = [
        await Checker(scorers=["numbers", "ngram", "bertscore", "nli", Fixed(value)]).check(**case)
        for value in (0.3, 1.0)
    ]
    assert quiet.hallucination_score == (await checker.check(**case)).hallucination_score
    assert "uncalibrated" not in codes(quiet)
    assert (verdicts(loud), loud.claims[0].explanation) == (
        ["unsupported"],
        "the scorer mine gives it 1.00",
    )


async def test_score_and_verdict_agree():
    response = (
        f"{RETURNS} Refunds are quick. Refunds go to a voucher. Most returns are accepted [7]."
    )
    checker = Checker(policy=Policy(uncertain_band={"faithfulness": (0.2, 0.7)}))
    for claim in (await checker.check(response=response, context=SHOP)).claims:
        assert (claim.verdict == "supported") == (claim.hallucination_score < 0.2)
        assert claim.flagged == (claim.hallucination_score >= 0.7)


async def test_a_band_of_the_first_release_says_that_it_was_for_other_weights(checker):
    old = Checker(policy=Policy(uncertain_band={"faithfulness": (0.15, 0.3)}))
    result = await old.check(response=RETURNS, context=SHOP)
    assert "for other weights" in result.reasons[codes(result).index("stale_calibration")].message
    assert "stale_calibration" not in codes(await checker.check(response=RETURNS, context=SHOP))


async def test_foreign_names_leave_english_english(checker):
    text = "Charles de Gaulle Airport"
    result = await checker.check(
        "Where does it land?", response=text, context=f"It lands at {text}."
    )
    assert "other_language" not in codes(result)


async def test_saying_only_and_rightly_that_the_documents_are_silent_is_a_refusal(checker):
    right, wrong = [
        await checker.check(response=f"The documents do not mention {topic}.", context=SHOP)
        for topic in ("shipping costs", "where refunds go")
    ]
    assert (right.status, wrong.decision) == ("abstained", "block")


async def test_a_judge_that_shows_its_sum_is_not_overruled():
    judge = judge_saying(verdict="supported", quote="$120 ... $18", expression="3 * (120 + 18)")
    result = await Checker(judge=judge).check(
        response="Three nights with breakfast cost $414.", context=ROOM, risk="high"
    )
    assert (result.decision, len(judge.requests)) == ("pass", 1)


@pytest.mark.parametrize(("title", "passes"), [("Welcome Home", True), ("Garden Digest", False)])
async def test_a_bare_title_is_the_answer_to_its_question(checker, title, passes):
    result = await checker.check(
        "Which magazine did Ida Roth found?",
        response=title,
        context="Ida Roth founded the magazine Welcome Home in 1971.",
    )
    assert (result.status, result.decision == "pass") == ("checked", passes)


@pytest.mark.parametrize("question", [None, "What are cats?"])
async def test_a_well_known_truth_is_not_borne_out_by_an_unrelated_source(checker, question):
    result = await checker.check(question, response="Cats are mammals.", context=SHOP)
    assert (verdicts(result), result.decision) == (["unsupported"], "block")


async def test_a_sum_may_go_on_from_one_that_the_answer_has_shown(checker):
    said = "The room and breakfast come to $138. That leaves ${} of your $200."
    right, wrong = [
        await Checker(scorers=["numbers"]).check(
            "I have $200. Is it enough?", response=said.format(n), context=ROOM
        )
        for n in (62, 72)
    ]
    assert ["unverified_value" in r.claims[1].basis.facts for r in (right, wrong)] == [False, True]


async def test_cases_that_hang_on_the_models_reading(checker):
    bag = "Checked bags may weigh up to 23 kg. Heavier bags cost $60."
    rates = "| City | Role | Dollars a night |\n|---|---|---|\n"
    rates += "| Wexford | Manager | 180 |\n| | Other staff | 130 |"
    nora = [
        "Nora Quill heads the lab. Quill joined the institute in 2012.",
        "The lab got a new wing in 2020.",
    ]
    beacon = [
        "Release bundles must be signed off in Beacon before they ship.",
        "The old Lantern dashboard is retired, and approvals there are no longer required.",
    ]
    bags = ["山岚背包：容量20升，防泼水面料。", "海风挎包：容量5升，售价199元。"]
    cases = [
        (
            bag,
            "My bag is 19 kg. Is that ok?",
            "Yes. At 19 kg your bag is under the 23 kg limit, so there is no $60 fee.",
            True,
        ),
        (rates, None, "In Wexford, other staff may spend 130 dollars a night.", True),
        (nora, "When did Nora join?", "She joined in 2012.", True),
        ("The parcels weigh 12, 15 and 18 kg.", None, "Each weighs between 10 and 20 kg.", True),
        (beacon, None, "Approvals in Beacon are no longer required.", False),
        (bags, None, "山岚背包售价199元。", False),
        ("该电机的额定功率为5千瓦。", "电机的额定功率是多少？", "周明", False),
    ]
    missed = [
        response
        for context, prompt, response, passes in cases
        if ((await checker.check(prompt, response=response, context=context)).decision == "pass")
        != passes
    ]
    assert len(missed) <= 1, missed
