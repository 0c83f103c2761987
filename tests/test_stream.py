import asyncio
import random
from itertools import pairwise

import pytest

from selfcheck import Checker, FakeSampler, InputError, Store
from tests.helpers import until

CONTEXT = [
    "Dr. Lee opened the clinic in 2004. It has 1,200 patients. The fee is $3.50.",
    "The clinic shuts on Sundays. 诊所位于成都。",
]
ANSWERS = [
    "Sure! Dr. Lee opened the clinic in 2004.[1] It has 1,500 patients, and it shuts on Sundays"
    " [2]."
    " The fee is $3.50. (Source: fees. pdf, p. 7) Let me know if you need more.",
    "<think>It is 5. Or 6.</think>Clinic Facts\nThe fee is $3.50.\n\n- It shuts on Sundays\n- Open"
    " since 2004\n\n| item | fee |\n|---|---|\n| visit | $3.50 "
    "|\n\n```python\nx = 1. # Two. Three\n```\nDone.",
    "诊所位于成都。诊所周日开门，但是费用不高。[2]希望对您有帮助！",
    '```json\n{"answer": "The fee is $3.50. It shuts on Mondays.", "patients": 1200}\n```',
    "In 2004. Thanks for asking! Have a nice day. The clinic shuts on Sundays.",
    "",
]


async def chunked(pieces):
    for piece in pieces:
        yield piece
        await asyncio.sleep(0.004)


def cut(text, seed):
    chance = random.Random(seed)
    edges = sorted(chance.sample(range(len(text) + 1), min(len(text), chance.choice([3, 15, 60]))))
    return [text[a:b] for a, b in pairwise([0, *edges, len(text)])]


async def assert_as_check(checker, text, prompt, seeds, **evidence):
    whole = await checker.check(prompt, response=text, **evidence)
    for seed in seeds:
        parts = [
            p async for p in checker.check_stream(chunked(cut(text, seed)), prompt, **evidence)
        ]
        assert "".join(part.text for part in parts) == text
        assert [claim for part in parts for claim in part.claims] == whole.claims
        assert [part.result is None for part in parts] == [True] * (len(parts) - 1) + [False]
        assert (parts[-1].result.claims, parts[-1].result.decision) == (
            whole.claims,
            whole.decision,
        )


@pytest.mark.parametrize("text", ANSWERS)
async def test_any_chunking_gives_the_verdicts_and_decision_of_check(checker, text):
    await assert_as_check(checker, text, "When did the clinic open?", range(6), context=CONTEXT)


async def test_any_chunking_gives_the_same_against_samples(checker):
    text = f"{CONTEXT[0]} The clinic shuts on Mondays. " * 3
    await assert_as_check(
        checker, text, "What of it?", range(3), samples=[" ".join(CONTEXT)[:-8]] * 3
    )


async def test_claims_arrive_while_the_model_is_still_writing(checker):
    seen = asyncio.Event()

    async def chunks():
        yield "The fee is $9.50. The clinic shuts "
        await seen.wait()
        yield "on Sundays."

    verdicts = []
    async with asyncio.timeout(120):
        async for part in checker.check_stream(chunks(), context=CONTEXT):
            verdicts.append([claim.verdict for claim in part.claims])
            seen.set()
    assert verdicts == [["contradicted"], ["supported"]]


async def test_samples_are_drawn_from_the_start_and_once():
    model = FakeSampler(["The fee is $3.50.", "It costs $3.50."])

    async def chunks():
        await until(lambda: len(model.requests) == 5)
        yield "The fee is $3.50."

    parts = [part async for part in Checker(model).check_stream(chunks(), "What is the fee?")]
    assert (parts[-1].result.decision, len(model.requests)) == ("pass", 5)


async def test_a_stream_that_breaks_raises_and_is_recorded_as_blocked(tmp_path):
    async def chunks():
        yield "The fee is $3.50. The clinic "
        raise ConnectionError("lost")

    results, store = [], Store(tmp_path / "s.db")
    kept, store.add = [], lambda *attempts: kept.extend(attempts)

    async def read():
        async for part in Checker(scorers=["ngram"], store=store).check_stream(
            chunks(), context=CONTEXT
        ):
            results.append(part.result)

    with pytest.raises(ConnectionError):
        await read()
    assert not any(results)
    assert [(result.status, result.decision) for result in kept] == [("failed", "block")]


async def test_an_abandoned_stream_cancels_its_source_and_its_draws():
    ended = []

    async def forever(name):
        try:
            await asyncio.Event().wait()
        finally:
            ended.append(name)

    async def model(messages):
        await forever("draw")

    async def chunks():
        yield "The fee is $3.50. The clinic shuts "
        await forever("source")

    checker = Checker(model, n_samples=1, scorers=["ngram"])
    parts = checker.check_stream(
        chunks(), "Fee?", context=CONTEXT, methods=["faithfulness", "consistency"]
    )
    assert (await anext(parts)).result is None
    await parts.aclose()
    assert sorted(ended) == ["draw", "source"]


@pytest.mark.parametrize(
    ("pieces", "cause"), [([b"bytes"], "must be text"), (["x" * 60_000] * 2, "limit")]
)
async def test_bad_chunks_are_refused(pieces, cause):
    with pytest.raises(InputError, match=cause):
        [p async for p in Checker(scorers=["ngram"]).check_stream(chunked(pieces), context=CONTEXT)]


async def test_a_source_whose_close_really_waits_ends_the_stream(checker):
    class Source:
        def __aiter__(self):
            return chunked(["The fee ", "is $3.50."])

        async def aclose(self):
            await asyncio.sleep(0.05)

    async with asyncio.timeout(60):
        *_, last = [part async for part in checker.check_stream(Source(), context=CONTEXT)]
    assert last.result.decision == "pass"


async def test_a_part_says_of_an_introduction_what_the_result_will(checker):
    text = "Here is what you get with the 60-month warranty:\n\n- Free repairs.\n- Free delivery.\n"
    context = "The 24-month warranty gives free repairs and free delivery."
    await assert_as_check(checker, text, None, range(3), context=context)
    assert (await checker.check(response=text, context=context)).claims[0].flagged
