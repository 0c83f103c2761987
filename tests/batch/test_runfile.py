import asyncio
import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from selfcheck import Checker, FakeSampler, InputError, SelfCheckError
from selfcheck.batch import read_run, run_batch
from tests.helpers import result_of, write_lines

LONG = "x" * 110_000
AWKWARD = ["It opened in 2004.", "成都很大。", "\u2028", "\r\n", "\0", "\x1b[31m", "😀", " ", '"\\']
TEXT = st.lists(st.sampled_from(AWKWARD) | st.text(max_size=5), max_size=4).map("".join)
REPLY = TEXT | st.sampled_from([LONG, "Half \ud83d.", RuntimeError("Half \ud83d.")])
DATA = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.dates() | TEXT,
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["content", "id", "trusted", "a"]), inner, max_size=3)
    ),
    max_leaves=5,
)
ROW = st.fixed_dictionaries(
    {},
    optional={
        "id": TEXT | st.integers(),
        "prompt": TEXT | st.just([{"role": "user", "content": "Why?"}]),
        "response": TEXT | st.just("\ud83d"),
        "samples": st.lists(TEXT, max_size=2),
        "context": st.lists(TEXT | DATA, max_size=2),
        "risk": st.sampled_from(["none", "low", "critical", "wrong"]),
        "team": DATA,
    },
)


def quick(model=None):
    return Checker(model, scorers=["ngram"], n_samples=2)


@settings(max_examples=60)
@given(st.lists(ROW, max_size=4), st.lists(REPLY, min_size=1, max_size=3))
def test_every_result_that_a_batch_writes_reads_back_equal(rows, replies):
    checker, made = quick(FakeSampler(replies)), {}

    async def engine(cases):
        async for result in checker.check_many(cases):
            made[result.id] = result
            yield result

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "run.jsonl")
        asyncio.run(run_batch(checker, ["When?", *rows], path, _engine=engine))
        read, lines = list(read_run(path)), path.read_bytes().split(b"\n")[:-1]
    assert len(read) == len(rows) + 1
    assert [result.model_dump_json().encode() for result in read] == lines
    for result in read:
        before = made.get(result.id)
        if before and LONG not in (before.response, *(before.samples or ())):
            unstamped = result.provenance.model_copy(update={"fingerprints": {}})
            assert result.model_copy(update={"provenance": unstamped}) == before


async def test_a_sample_past_the_limit_costs_only_its_row(tmp_path):
    def model(request):
        return LONG if (request.messages[0]["content"], request.number) == ("B?", 1) else "It is."

    for _ in range(2):
        await run_batch(quick(FakeSampler(model)), ["A?", "B?"], out := tmp_path / "run.jsonl")
    first, second = read_run(out)
    assert (first.status, second.prompt) == ("checked", "B?")
    assert LONG not in (second.samples or ())


async def test_a_run_that_holds_such_a_sample_is_read_but_that_row_is_not_checked_again(tmp_path):
    line = result_of(samples=["It is red."]).model_dump(mode="json")
    old = write_lines(tmp_path / "old.jsonl", [line | {"id": "a", "samples": [LONG]}, line])
    assert [result.samples for result in read_run(old)] == [[LONG], ["It is red."]]
    await run_batch(quick(), old, out := tmp_path / "run.jsonl")
    assert [result.status for result in read_run(out)] == ["failed", "checked"]
    with pytest.raises(InputError, match="100,000"):
        await quick().check(next(read_run(old)))


async def test_data_too_deep_to_read_back_fails_its_row(tmp_path):
    deep = json.loads('{"a":' * 220 + "1" + "}" * 220)
    rows = [{"response": "It is.", "context": context} for context in (deep, "It is.")]
    await run_batch(quick(), rows, out := tmp_path / "run.jsonl")
    assert [result.status for result in read_run(out)] == ["failed", "checked"]


async def test_a_cache_that_breaks_during_a_run_stops_it(tmp_path):
    checker = Checker(FakeSampler("It is."), scorers=["ngram"], cache=tmp_path / "c.db")
    (tmp_path / "c.db").write_text("no database any more")
    with pytest.raises(SelfCheckError, match=r"c\.db"):
        await run_batch(checker, ["A?", "B?"], out := tmp_path / "run.jsonl")
    assert not list(read_run(out))
