import pytest

from selfcheck import Checker, FakeSampler, InputError, Policy, ProviderError

CONTEXT = ["The bridge opened in 2004.", "The bridge is painted red."]
RIGHT, WRONG, WORSE = (
    "The bridge opened in 2004 [1].",
    "The bridge opened in 1990 [1].",
    "The bridge opened in 1985 [1].",
)
NEW_FAULT = f"{RIGHT} It cost $9 million."
FALLBACK = "Sorry, I can't give a reliable answer to that."


async def guarded(*replies, policy=None, prompt="When did it open?", **fields):
    model = FakeSampler(replies)
    return await Checker(model, policy=policy).guard(
        prompt, **{"context": CONTEXT, **fields}
    ), model


@pytest.mark.parametrize(
    ("replies", "text"),
    [
        ([RIGHT], RIGHT),
        ([WRONG, RIGHT], RIGHT),
        ([WRONG, WORSE, RIGHT], RIGHT),
        ([WRONG, NEW_FAULT, RIGHT], RIGHT),
        ([WRONG, WORSE, WRONG], FALLBACK),
        ([WRONG, NEW_FAULT, NEW_FAULT], FALLBACK),
        ([WRONG, ProviderError("down")], FALLBACK),
        ([ProviderError("down")], FALLBACK),
        ([""], FALLBACK),
    ],
)
async def test_only_a_checked_answer_reaches_the_user(replies, text):
    outcome, model = await guarded(*replies)
    assert (outcome.text, outcome.fell_back) == (text, text == FALLBACK)
    assert len(outcome.attempts) == len(model.requests) == len(replies)
    assert outcome.result == outcome.attempts[-1]
    assert (outcome.result.status == "failed") == isinstance(replies[-1], Exception)


async def test_the_model_is_given_the_sources_and_then_its_faults():
    outcome, model = await guarded(WRONG, RIGHT)
    first, second = (request.messages[-1]["content"] for request in model.requests)
    assert '[2] "The bridge is painted red."' in first
    assert WRONG in second
    assert CONTEXT[0] in second
    assert outcome.result.prompt == "When did it open?"


async def test_a_given_draft_is_the_first_attempt():
    outcome, model = await guarded(RIGHT, response=WRONG)
    assert ([attempt.response for attempt in outcome.attempts], len(model.requests)) == (
        [WRONG, RIGHT],
        1,
    )


async def test_a_rewrite_that_only_refuses_is_abstained():
    outcome, _ = await guarded(WRONG, "That is not in the sources.")
    assert (outcome.result.status, outcome.text) == ("abstained", "That is not in the sources.")


async def test_critical_verifies_first_and_always_waits_for_a_person():
    outcome, model = await guarded(WRONG, f"1990: no quote\nFINAL ANSWER: {RIGHT}", risk="critical")
    assert "quote" in model.requests[1].messages[-1]["content"]
    assert (outcome.result.response, outcome.result.decision, outcome.text) == (
        RIGHT,
        "review",
        FALLBACK,
    )


async def test_without_context_the_samples_are_drawn_once():
    model = FakeSampler(
        lambda r: (
            "It opened in 1990." if (r.number, len(r.messages)) == (0, 1) else "It opened in 2004."
        )
    )
    outcome = await Checker(model, n_samples=3).guard("When did it open?")
    assert (outcome.text, len(model.requests)) == ("It opened in 2004.", 5)


async def test_the_fallback_is_in_the_questions_language_and_can_be_set():
    down = ProviderError("down")
    assert (await guarded(down, prompt="大桥何时通车？"))[0].text == "抱歉，我无法给出可靠的回答。"
    outcome, _ = await guarded(WRONG, policy=Policy(fallback={"en": "Ask us."}, rewrites=0))
    assert (outcome.text, len(outcome.attempts)) == ("Ask us.", 1)


async def test_prompts_can_be_replaced_but_must_keep_their_slot(tmp_path):
    (tmp_path / "answer.en.txt").write_text("Use: $sources")
    _, model = await guarded(RIGHT, policy=Policy(prompts=tmp_path))
    assert model.requests[0].messages[0]["content"].startswith("Use: [1]")
    (tmp_path / "answer.en.txt").write_text("Just answer.")
    with pytest.raises(InputError, match="sources"):
        await guarded(RIGHT, policy=Policy(prompts=tmp_path))
