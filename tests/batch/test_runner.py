import itertools
import json
import sqlite3
import subprocess
import sys
from collections import Counter

import pytest

from selfcheck import Checker, FakeSampler, InputError, Limits, ProviderError, SelfCheckError
from selfcheck.batch import read_run, run_batch
from tests.helpers import until, write_lines
from tests.provider import error

PROMPTS = [f"Question {n}?" for n in range(40)]


def echo(request):
    return f"The answer to {request.messages[-1]['content'][:-1]} is here."


@pytest.fixture
def out(tmp_path):
    return tmp_path / "run.jsonl"


def quick(model=None, **options):
    return Checker(model, **{"scorers": ["ngram"], "n_samples": 2, **options})


async def test_bad_rows_fail_alone_and_only_they_are_tried_again(tmp_path, out):
    (source := tmp_path / "in.jsonl").write_text(
        '{"prompt": "A?"}\n{oops\n{"prompt": "B?"}\n{"prompt": "C?"}\n'
    )
    flaky = FakeSampler(lambda r: RuntimeError("down") if "B" in echo(r) else echo(r))
    progress = await run_batch(quick(flaky), source, out)
    rows = list(read_run(out))
    assert ([row.status for row in rows], progress.failed) == (
        ["checked", "failed", "failed", "checked"],
        2,
    )
    assert "Row 2" in rows[1].error.message
    assert rows[3].samples == ["The answer to C is here."] * 2
    source.write_text(source.read_text().replace("{oops", '{"prompt": "D?"}'))
    model = FakeSampler(echo)
    await run_batch(quick(model), source, out)
    assert [(row.prompt, row.status) for row in read_run(out)] == [
        (p, "checked") for p in ("A?", "D?", "B?", "C?")
    ]
    assert {request.messages[0]["content"] for request in model.requests} == {"B?", "D?"}


async def test_every_row_completes_through_a_429_on_every_third_call(provider, out):
    calls = itertools.count(1)
    provider.override = lambda _: (
        None if next(calls) % 3 else error(429, "slow", {"retry-after-ms": "5"})
    )
    async with quick("openai:llama") as checker:
        await run_batch(checker, PROMPTS, out)
    assert [len(row.samples) for row in read_run(out)] == [2] * 40


async def test_a_killed_run_resumes_with_every_row_once(provider, tmp_path, out):
    (source := tmp_path / "in.txt").write_text("\n".join(PROMPTS))
    provider.delay = 0.05
    arguments = [
        "batch",
        source,
        "-o",
        out,
        "--model",
        "openai:llama",
        "--scorer",
        "ngram",
        "--n-samples",
        "2",
        "--concurrency",
        "2",
    ]
    with subprocess.Popen([sys.executable, "-m", "selfcheck", *arguments]) as process:  # noqa: ASYNC220
        await until(lambda: out.exists() and out.read_bytes().count(b"\n") >= 5)
        with pytest.raises(InputError, match="Another run"):
            await run_batch(quick("openai:llama"), source, out)
        process.kill()
    out.write_bytes(out.read_bytes()[:-40])
    finished = {row.prompt for row in read_run(out)}
    provider.delay = 0
    async with quick("openai:llama") as checker:
        await run_batch(checker, source, out)
    drawn = Counter(body["messages"][0]["content"] for body in provider.bodies)
    assert 4 <= len(finished) < 40
    assert {drawn[prompt] for prompt in finished} == {3}
    assert [json.loads(line)["prompt"] for line in out.read_text().splitlines()] == PROMPTS


async def test_changed_settings_and_rows_are_noticed(out):
    model, rows = FakeSampler(echo), [{"id": "a", "prompt": "A?"}, {"id": "b", "prompt": "B?"}]
    await run_batch(quick(model), rows, out)
    before = out.read_bytes()
    with pytest.raises(InputError, match="n_samples"):
        await run_batch(quick(model, n_samples=3), rows, out)
    rows[1]["prompt"] = "C?"
    with pytest.raises(InputError, match="'b'"):
        await run_batch(quick(model), rows, out)
    assert out.read_bytes() == before
    progress = await run_batch(quick(model), rows, out, redo_changed=True)
    assert (progress.resumed, [row.prompt for row in read_run(out)]) == (1, ["A?", "C?"])


async def test_ids_are_stable_and_distinct(tmp_path, out):
    await run_batch(quick(FakeSampler(echo)), ["A?", "B?", "A?"], out)
    await run_batch(
        quick(FakeSampler("No.")),
        ["B?", "A?"],
        other := tmp_path / "other.jsonl",
        defaults={"system": "Be brief."},
    )
    first, second = ([row.id for row in read_run(path)] for path in (out, other))
    assert (len(set(first)), second) == (3, first[1::-1])
    await run_batch(
        quick(FakeSampler(echo)), [{"id": 1, "prompt": "A?"}] * 2, twice := tmp_path / "twice.jsonl"
    )
    assert [row.status for row in read_run(twice)] == ["checked", "failed"]


async def test_a_wrong_key_stops_the_run_at_once(out):
    model = FakeSampler([ProviderError("bad key", code="auth")])
    with pytest.raises(SelfCheckError, match="bad key"):
        await run_batch(quick(model), PROMPTS * 50, out)
    assert len(model.requests) < 50
    assert not list(read_run(out))


async def test_a_budget_stops_cleanly_and_the_rest_follows_later(out):
    model = FakeSampler(echo, delay=0.01)
    progress = await run_batch(quick(model, limits=Limits(max_calls=10)), PROMPTS, out)
    assert (bool(progress.stopped), progress.failed, progress.done) == (True, 0, 3)
    assert len(model.requests) <= 10
    assert (await run_batch(quick(model), PROMPTS, out, limit=5)).done == 2
    assert (await run_batch(quick(model), PROMPTS, out)).done == 35


async def test_a_run_is_rescored_with_no_call_and_never_as_another_model(tmp_path, out):
    await run_batch(quick(FakeSampler(echo)), PROMPTS[:2], out)
    await run_batch(Checker(), out, again := tmp_path / "again.jsonl")
    assert [
        (r.usage.calls, r.provenance.model, "nli" in r.provenance.scorers) for r in read_run(again)
    ] == [(0, "fake", True)] * 2
    with pytest.raises(InputError, match="written by fake"):
        await run_batch(quick(FakeSampler(echo, name="other")), out, tmp_path / "third.jsonl")


@pytest.mark.parametrize("content", ['{"prompt": "mine"}\n', "my notes"])
async def test_a_file_that_is_no_run_is_never_overwritten(out, content):
    out.write_text(content)
    with pytest.raises(InputError, match="run file"):
        await run_batch(quick(FakeSampler(echo)), PROMPTS, out)
    assert out.read_text() == content


def test_a_dry_run_counts_calls_and_makes_none(cli, provider, tmp_path):
    write_lines(
        tmp_path / "in.jsonl", [{"prompt": "A?"}, {"prompt": "B?", "response": "b", "context": "c"}]
    )
    found = json.loads(
        cli("batch", "in.jsonl", "--model", "anthropic:claude-haiku-5-5", "--dry-run", "--json").out
    )
    assert (found["calls"], found["cost"] > 0, provider.bodies) == (8, True, [])


def test_the_provider_engine_draws_in_one_batch_and_is_estimated_at_half(cli, provider, tmp_path):
    write_lines(tmp_path / "in.jsonl", [{"prompt": "A?"}, {"prompt": "B?"}])
    command = "batch in.jsonl -o run.jsonl --model openai:gpt-6-luna --scorer ngram --json".split()
    whole, half = (
        json.loads(cli(*command, "--dry-run", "--engine", engine).out)["cost"]
        for engine in ("local", "provider")
    )
    assert half == pytest.approx(whole / 2)
    assert json.loads(cli(*command, "--engine", "provider").out)["done"] == 2
    assert (provider.bodies, len(provider.batches.jobs)) == ([], 1)


@pytest.mark.parametrize(
    ("gate", "code"),
    [
        ([], 3),
        (["--fail-on", "failed_rate>0.02"], 1),
        (["--fail-on", "failed_rate>50%"], 3),
        (["--fail-on", "flaged_rate>1"], 2),
    ],
)
def test_exit_codes(cli, tmp_path, gate, code):
    write_lines(
        tmp_path / "in.jsonl",
        [{"response": "It is red.", "context": "It is red."}, {"response": "Alone."}],
    )
    assert cli("batch", "in.jsonl", "-o", "run.jsonl", "--scorer", "ngram", *gate).code == code


async def test_repeated_prompts_get_ids_without_the_syntax_of_sqlite_3_35(out, monkeypatch):
    statements, connect = [], sqlite3.connect

    def traced(*arguments, **options):
        (connection := connect(*arguments, **options)).set_trace_callback(statements.append)
        return connection

    monkeypatch.setattr(sqlite3, "connect", traced)
    await run_batch(quick(FakeSampler(echo)), ["Why?"] * 3, out)
    first, *others = (row.id for row in read_run(out))
    assert others == [f"{first}-2", f"{first}-3"]
    assert statements
    assert not [sql for sql in statements if "RETURNING" in sql or "ON CONFLICT DO" in sql]


async def test_only_the_row_of_another_release_may_spell_a_tag_otherwise(out):
    checker, row = quick(FakeSampler(echo)), {"prompt": "Why?", "floor": 3.0}
    await run_batch(checker, [row | {"floor": "3.0"}], out)
    with pytest.raises(InputError, match="has changed"):
        await run_batch(checker, [row], out)
    line = json.loads(out.read_text("utf-8"))
    line["provenance"]["versions"]["selfcheck"] = "0.0.9"
    assert (await run_batch(checker, [row], write_lines(out, [line]))).resumed == 1
