"""Nothing that the reader sees goes unchecked."""

import random

import pytest

GYM = (
    "Membership costs $30 a month. The gym opens at 6 am. There is no pool. You can cancel with"
    " 14 days' notice. Call us on 555-0142. Book at https://gym.example.com/book/timetable."
)
TRUE = "Membership costs $30 a month."


def other_than(expected, cases, results):
    return [
        case for case, r in zip(cases, results, strict=True) if (r.decision == "pass") != expected
    ]


@pytest.mark.parametrize(
    ("shape", "true", "false"),
    [
        (f"## {{}}\n{TRUE}", "Open from 6 am", "Open 24 hours"),
        (f"{TRUE}\n\n- **{{}}**", "No pool", "Heated pool"),
        (f"{TRUE}\n```\nDear member, the notice period is {{}} days.\n```", "14", "60"),
        (f"{TRUE}\n```\nYou can cancel with {{}} days' notice.", "14", "60"),
        (f"{TRUE}\n~~~~~~~~\nYou can cancel with {{}} days' notice.", "14", "60"),
        (
            "Membership costs $30 a month ({}, section 2).",
            "the gym opens at 6 am",
            "the joining fee is $99",
        ),
        (f"{TRUE}<sup>The gym opens at {{}} am.</sup>", "6", "4"),
        (f"{TRUE}\n\n[1] The gym opens at {{}} am.", "6", "4"),
        (f"{TRUE}\n\n[Update] The gym opens at {{}} am.", "6", "4"),
        (f"{TRUE}\n\nterms.pdf: you can cancel with {{}} days' notice.", "14", "60"),
        (f"{TRUE} Feel free to ring us on {{}} any time.", "555-0142", "555-0163"),
        (
            "The gym opens at 6 am. It costs {} a month 😊 Anything else I can help with?",
            "$30",
            "$5",
        ),
        (f"The gym opens at {{}} am. {TRUE} Would you like to type </think>?", "6", "4"),
        ("Book at https://gym.example.com/book/{}.", "timetable", "classes-now"),
    ],
)
async def test_a_shape_passes_with_true_content_alone(checker, shape, true, false):
    found = [await checker.check(response=shape.format(x), context=GYM) for x in (true, false)]
    assert [result.decision == "pass" for result in found] == [True, False]


@pytest.mark.parametrize(
    ("context", "prompt", "true", "false"),
    [
        (
            "Receipt RX-4410: $30.",
            None,
            '{"amount": "$30", "reference": "RX-4410"}',
            '{"amount": "$30", "reference": "RX-7001"}',
        ),
        (
            GYM,
            "True or false: The gym has a sauna.",
            "The gym has no pool.",
            "The gym has a sauna.",
        ),
        pytest.param(
            "Ines Roth trained with Karl Weiss. He founded the club.",
            None,
            "Ines Roth trained with Karl Weiss.",
            "Ines Roth founded the club.",
            marks=pytest.mark.xfail(reason="the model takes “He” for the subject", strict=True),
        ),
    ],
)
async def test_keys_questions_and_pronouns_hide_nothing(checker, context, prompt, true, false):
    found = [await checker.check(prompt, response=x, context=context) for x in (true, false)]
    assert [result.decision == "pass" for result in found] == [True, False]


async def test_a_citation_in_an_open_answer_is_a_claim(checker):
    said = "It appeared in volume 12 of the journal (pp. {})."
    samples = [said.format(pages) for pages in ("14–31", "203–215", "45–60")]
    assert (await checker.check(response=said.format("88–97"), samples=samples)).decision != "pass"


FALSE = (
    "the joining fee is $99",
    "the gym opens at 4 am",
    "notice is 60 days",
    "ring 555-0163",
    "see https://gym.example.com/offers",
    "quote code GX-7781",
    "from 3 March 2031",
)
INLINE = (
    "**{}**",
    "*{}*",
    "`{}`",
    "({})",
    "<sup>{}</sup>",
    "[{}](#terms)",
    "({}, section 2)",
    "“{}”",
)
TONE = (
    "{}",
    "{}.",
    "{} 😊",
    "Did you know that {}?",
    "Hope that helps, and {}!",
    "Here is more, as {}:",
)
BLOCK = (
    "{}", "## {}", "- {}", "> {}", "```\n{}\n```", "```python\n# {}", "[1] {}", "[^1]: {}",
    "| {} | Notes |\n|---|---|", "Source: {}", "[Update] {}", "<details>{}</details>", "    {}",
)  # fmt: skip


async def test_a_false_value_never_passes_however_it_is_wrapped(checker):
    chance, responses = random.Random(0), []
    for _ in range(120):
        text = chance.choice(FALSE)
        for wrappers in (*[INLINE] * chance.randrange(3), TONE, BLOCK):
            text = chance.choice(wrappers).format(text)
        responses.append("\n\n".join(chance.sample([TRUE, text], 2)))
    cases = [{"response": response, "context": GYM} for response in responses]
    assert other_than(False, responses, [r async for r in checker.check_many(cases)]) == []
