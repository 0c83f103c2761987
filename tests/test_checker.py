import asyncio
import json
import subprocess
import sys

import pytest
import structlog
import uvloop

import selfcheck
from selfcheck import (
    Case,
    Checker,
    Document,
    FakeSampler,
    InputError,
    Limits,
    Result,
    Sampling,
    SelfCheckError,
)
from tests.helpers import codes, until, verdicts

FACT = "The bridge opened in 2004."


def test_the_public_names_are_these():
    from selfcheck import batch, samplers, scorers

    assert (
        selfcheck.__all__
        == """BlockedError BudgetError Case Checker Claim CrossCheck Document Evidence FakeSampler
        Guarded InputError Limits ModelError Policy Provenance ProviderError Reason Result Sampling
        SelfCheckError Span Store Usage""".split()
    )
    assert (
        samplers.__all__
        == "AnthropicSampler FakeSampler LocalSampler OpenAISampler Reply Request Sampler".split()
    )
    assert scorers.__all__ == ["Scorer", "Task"]
    assert batch.__all__ == ["Progress", "read_run", "run_batch", "to_frame"]
    assert (
        [name for name in vars(Checker) if name[0] != "_"]
        == """check check_best check_stream check_sync check_many guard wrap dropped warm
        aclose""".split()
    )


def test_importing_loads_nothing_heavy_and_a_check_is_silent():
    program = """
import logging, sys, structlog, selfcheck, selfcheck.cli.main
assert not {"torch", "spacy", "anthropic", "openai", "transformers", "sklearn"} & set(sys.modules)
selfcheck.Checker(scorers=["ngram"]).check_sync(response="It is red.", context="It is red.")
assert not logging.getLogger().handlers and not structlog.is_configured()
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


@pytest.mark.parametrize(
    "response",
    [
        "I couldn't find that in the documents.",
        "抱歉，资料中没有相关信息。",
        "",
        "Hello!",
        "```\nx = 1\n```",
    ],
)
async def test_a_response_with_no_claim_abstains_with_no_score(checker, response):
    result = await checker.check(response=response, context=FACT)
    assert (result.status, result.decision, result.hallucination_score, result.support) == (
        "abstained",
        "warn",
        None,
        None,
    )


async def test_a_claim_after_a_refusal_is_checked(checker):
    result = await checker.check(
        response="I couldn't find that. The bridge opened in 1990.", context=FACT
    )
    assert verdicts(result) == ["skipped", "contradicted"]


async def test_risk_none_checks_nothing(checker):
    result = await checker.check(response="Pigs fly.", risk="none")
    assert (result.status, result.decision, result.claims) == ("skipped", "pass", [])


async def test_the_callers_own_split_is_kept_and_what_it_omits_cannot_pass(checker):
    response = f"{FACT}  It is\nred and it is long. Pigs fly."
    result = await checker.check(
        response=response, sentences=[FACT, "It is red and it is long."], context=response
    )
    assert [claim.text for claim in result.claims] == [FACT, "It is\nred and it is long."]
    assert (result.decision, "partly_checked" in codes(result)) == ("warn", True)


async def test_a_result_is_a_valid_input_and_rescoring_draws_nothing():
    model = FakeSampler([FACT, "It opened in 2004."])
    checker = Checker(model)
    first = await checker.check(
        "When?",
        id="a",
        tags={"category": "x"},
        context=[Document({"k": 1}, "d", url="u"), {"n": 2}],
        methods=["consistency", "faithfulness"],
    )
    line = json.loads(first.model_dump_json())
    assert Result(**line) == first
    again = await anext(checker.check_many([line]))
    assert (again.claims, again.cross_checks, again.context, again.usage.calls) == (
        first.claims,
        first.cross_checks,
        first.context,
        0,
    )


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"response": FACT}, "samples"),
        ({"response": FACT, "samples": []}, "context"),
        ({"prompt": "When?"}, "model"),
        ({"response": FACT, "context": FACT, "risk": "severe"}, "critical"),
        ({"response": FACT, "contxt": FACT}, "contxt"),
        ({"response": FACT, "context": FACT, "methods": ["factuality"]}, "knowledge"),
        ({"response": FACT, "context": [5]}, "document"),
        ({"response": FACT, "context": FACT, "sentences": ["Other."]}, "sentences"),
        ({"prompt": [{"content": "no role"}]}, "role"),
        ({"response": "x" * 100_001, "context": FACT}, "100,000"),
        ({"sentences": ["x" * 120] * 2000, "context": FACT}, "100,000"),
        ({"response": FACT, "context": "x" * 3_000_001}, "3,000,000"),
        ({"response": "\ud83d", "context": FACT}, "surrogate|unicode"),
    ],
)
async def test_bad_input_names_its_cause(checker, fields, named):
    with pytest.raises(InputError, match=named):
        await checker.check(**fields)


@pytest.mark.parametrize(
    "build",
    [
        lambda: Checker(n_samples=0),
        lambda: Checker("gpt-6"),
        lambda: Checker(scorers=["nil"]),
        lambda: Checker(scorers=["llm"]),
        lambda: Checker(preset="quick"),
        lambda: Limits(concurrency=0),
        lambda: Limits(period=-1),
        lambda: Sampling(top_p=2),
    ],
)
def test_bad_settings_are_refused_at_once(build):
    with pytest.raises(InputError):
        build()


class Fixed:
    name = "fixed"

    def __init__(self, *scores):
        self.scores = scores

    async def score(self, task):
        return self.scores


async def test_a_users_scorer_decides_and_a_score_that_is_no_number_fails_its_claim():
    result = await Checker(scorers=[Fixed(0.1, 0.9, float("nan"))]).check(
        response="Ann ran. Bob ran. Cy ran.", context=FACT
    )
    assert verdicts(result) == ["supported", "unsupported", "failed"]
    with pytest.raises(SelfCheckError, match="fixed"):
        await Checker(scorers=[Fixed()]).check(response=FACT, context=FACT)


async def test_many_come_in_input_order_and_score_as_they_do_alone():
    async def model(messages):
        year = int(messages[0]["content"])
        await asyncio.sleep(0.3 if year == 2001 else 0)
        if year == 2002:
            raise RuntimeError("down")
        return f"It opened in {year}."

    checker = Checker(model, n_samples=2)
    results = [
        r
        async for r in checker.check_many(
            iter(["2001", Case(prompt="2002"), {"id": "bad", "risk": "x"}, {"prompt": "2003"}])
        )
    ]
    assert [(r.status, r.decision) for r in results] == [
        ("checked", "pass"),
        ("failed", "block"),
        ("failed", "block"),
        ("checked", "pass"),
    ]
    assert (results[0].samples, results[2].id) == (["It opened in 2001."] * 2, "bad")
    assert results[3].claims == (await checker.check("2003")).claims


async def test_an_endless_source_is_read_a_little_ahead_and_closing_cancels_the_rest():
    model, read = FakeSampler(FACT, delay=0.05), []

    async def endless():
        while True:
            read.append(1)
            yield "When?"

    stream = Checker(model, scorers=["ngram"], limits=Limits(concurrency=2)).check_many(endless())
    await anext(stream)
    await stream.aclose()
    await until(lambda: not model.in_flight)
    assert len(read) < 10


def test_the_loop_keeps_ticking_during_inference_under_uvloop(checker):
    async def main():
        text = " ".join(f"Heron {n} stood by the weir." for n in range(12))
        task, ticks = asyncio.create_task(checker.check(response=text, context=text)), 0
        while not task.done():
            await asyncio.sleep(0.005)
            ticks += 1
        return ticks, task.result()

    ticks, result = uvloop.run(main())
    assert ticks > 15
    assert result.status == "checked"


async def test_check_sync_works_while_a_loop_runs_as_in_a_notebook(provider):
    async with Checker("openai:llama", scorers=["ngram"], n_samples=2) as checker:
        results = [await checker.check("When?"), checker.check_sync("When?")]
        results += [checker.check_sync("When?"), await checker.check("When?")]
    assert [(r.status, len(r.samples)) for r in results] == [("checked", 2)] * 4


async def test_each_check_logs_one_event_with_no_text(checker):
    with structlog.testing.capture_logs() as events:
        result = await checker.check(
            "When?", response=FACT, context=FACT, tags={"prompt_template": "faq"}
        )
    expected = {
        "event": "hallucination_check",
        "call_id": result.provenance.call_id,
        "model": None,
        "prompt_template": "faq",
        "risk_level": "medium",
        "faithfulness_score": 1,
        "disposition": "pass",
        "n_claims": 1,
        "n_supported": 1,
    }
    assert [{key: event[key] for key in expected} for event in events] == [expected]
    assert "bridge" not in str(events)
