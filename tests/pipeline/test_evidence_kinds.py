"""The judge's opinion, other models' samples, and a known right answer."""

import json

import pytest

from selfcheck import Checker, FakeSampler
from selfcheck.batch import read_run, run_batch
from tests.helpers import asked, codes, judge_reply, verdicts

ASKED = "What is the capital of Australia?"
WRONG, RIGHT = (f"The capital of Australia is {city}." for city in ("Sydney", "Canberra"))


def judge_believing(**opinion):
    def reply(request):
        data = asked(request)
        if "samples" in data:
            return judge_reply(data, verdict="supported", quote=data["samples"][0])
        return judge_reply(data, **opinion)

    return FakeSampler(reply)


async def test_an_opinion_sees_the_mistake_that_every_sample_shares():
    judge = judge_believing(knows=True, probability=0.01, words="Sydney", instead="It is Canberra.")
    result = await Checker(judge=judge).check(ASKED, response=WRONG, samples=[WRONG] * 5)
    (claim,) = result.flagged
    assert (result.decision != "pass", result.usage.calls) == (True, 2)
    assert "opinion" in claim.explanation
    assert [(e.kind, e.text) for e in claim.evidence] == [("opinion", "It is Canberra.")]
    assert sorted("samples" in asked(request) for request in judge.requests) == [False, True]


async def test_a_judge_that_does_not_know_counts_for_nothing():
    judge = judge_believing(knows=False, probability=0)
    result = await Checker(judge=judge).check(ASKED, response=RIGHT, samples=[RIGHT] * 5)
    assert (result.decision, "opinion" in result.claims[0].scores) == ("pass", False)


async def test_the_writers_own_opinion_weighs_less():
    judge, case = (
        judge_believing(knows=True, probability=0.1),
        {"response": WRONG, "samples": [WRONG]},
    )
    own, other = [await Checker(model, judge=judge).check(ASKED, **case) for model in (judge, None)]
    assert own.hallucination_score < other.hallucination_score


@pytest.mark.parametrize("name", ["openai:m", "anthropic:m"])
async def test_a_hosted_model_judges_its_own_samples_unless_told_not_to(provider, name):
    usual = provider.answer

    def answer(body):
        last = body["messages"][-1]["content"]
        text = last if isinstance(last, str) else last[0]["text"]
        if not text.startswith("{"):
            return usual(body)
        return judge_reply(
            json.loads(text),
            verdict="supported",
            quote="London in 1815",
            knows=True,
            probability=0.9,
        )

    provider.answer = answer
    judged, plain = [
        await Checker(name, judge=j).check("Where was Ada born?") for j in (None, False)
    ]
    assert (judged.usage.calls, plain.usage.calls) == (8, 6)
    assert {"llm", "opinion"} <= judged.claims[0].scores.keys()
    assert (judged.decision, judged.provenance.judge, plain.provenance.judge) == (
        "pass",
        name,
        None,
    )


async def test_if_it_cannot_judge_the_local_verdicts_stand(provider):
    result = await Checker("openai:m").check("Where was Ada born?")
    assert (result.decision, "judge_unusable" in codes(result)) == ("pass", True)


async def test_a_model_that_was_not_named_as_the_judge_sees_no_documents(provider):
    await Checker("openai:m").check(response="It is red.", context="It is red.")
    assert provider.bodies == []


async def test_peers_share_the_samples_and_evidence_names_them():
    model, peer = FakeSampler(WRONG), FakeSampler(RIGHT, name="other")
    result = await Checker(model, peers=[peer], n_samples=5).check(ASKED)
    assert (result.samples, result.peer_samples) == ([WRONG] * 2, [RIGHT] * 3)
    assert (result.usage.calls, result.decision != "pass") == (6, True)
    assert {e.document_id for e in result.claims[0].evidence if e.kind == "peer"} == {peer.name}


async def test_peers_serve_a_stream_from_the_cache(tmp_path):
    async def chunks():
        yield WRONG

    peer = FakeSampler(RIGHT, name="other")
    async with Checker(FakeSampler(WRONG), peers=[peer], cache=tmp_path / "cache") as checker:
        whole = await checker.check(ASKED, response=WRONG)
        *_, last = [part async for part in checker.check_stream(chunks(), ASKED)]
    assert (last.result.claims, len(peer.requests)) == (whole.claims, 3)


async def test_peer_samples_need_no_own(checker):
    result = await checker.check(ASKED, response=WRONG, peer_samples=[RIGHT] * 3)
    assert (verdicts(result), result.peer_samples) == (["contradicted"], [RIGHT] * 3)


@pytest.mark.parametrize(
    ("response", "passes"),
    [
        ("Canberra", True),
        (f"{RIGHT} The city was founded in 1913, and lies inland.", True),
        (WRONG, False),
        ("The capital is Sydney, though Canberra is often mistaken for it.", False),
        ("Sydney is the capital. Canberra is a smaller inland city.", False),
        ("Australia has six states and two mainland territories.", False),
        ("I don't know.", False),
    ],
)
async def test_an_answer_must_give_its_reference_and_may_say_more(checker, response, passes):
    result = await checker.check(ASKED, response=response, reference=["Canberra", "Canberra, ACT"])
    assert (result.method, result.decision == "pass") == ("reference", passes)


@pytest.mark.parametrize("column", ["reference", "expected", "expected_output", "ground_truth"])
async def test_a_batch_reads_the_reference_from_its_usual_columns(checker, tmp_path, column):
    rows = [{"prompt": ASKED, "response": text, column: "Canberra"} for text in (RIGHT, WRONG)]
    await run_batch(checker, rows, tmp_path / "run.jsonl")
    assert [r.decision == "pass" for r in read_run(tmp_path / "run.jsonl")] == [True, False]


async def test_samples_do_not_block_what_another_model_firmly_believes():
    def reply(request):
        data = asked(request)
        if "samples" in data:
            return judge_reply(data, verdict="contradicted", quote=WRONG)
        return judge_reply(data, knows=True, probability=0.99)

    result = await Checker(judge=FakeSampler(reply)).check(
        ASKED, response=RIGHT, samples=[WRONG] * 5
    )
    assert "contradicted" not in verdicts(result)
