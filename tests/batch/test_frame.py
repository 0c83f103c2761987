import io
import json
import subprocess
import sys

import numpy
import pandas
import pyarrow
import pytest
from pyarrow import parquet

from selfcheck import Checker, Document, InputError
from selfcheck.batch import read_run, run_batch, to_frame
from tests.helpers import ROOT, result_of

FACT = "The bridge opened in 2004."


@pytest.fixture
def checker():
    return Checker(scorers=["ngram"])


@pytest.fixture
def frame():
    return pandas.DataFrame(
        {
            "Question": ["When?", numpy.nan, None],
            "answer": [f" {FACT}", FACT, numpy.nan],
            "retrieved_contexts": [numpy.array([FACT, "It is red."]), None, numpy.array([FACT])],
            "samples": [None, numpy.array([FACT]), None],
            "votes": pandas.array([3, pandas.NA, 1], dtype="Int64"),
            "day": pandas.to_datetime(["2021-03-05", None, None]),
        },
        index=pandas.Index(["a", "b", "c"], name="id"),
    )


async def through(way, checker, frame, folder):
    if way in ("check_many", "arrow"):
        table = frame if way == "check_many" else pyarrow.Table.from_pandas(frame)
        return [result async for result in checker.check_many(table)]
    frame.to_parquet(folder / "a.parquet")
    await run_batch(checker, folder / "a.parquet" if way == "parquet" else frame, folder / "run")
    return list(read_run(folder / "run"))


@pytest.mark.parametrize("way", ["check_many", "arrow", "run_batch", "parquet"])
async def test_a_frame_is_read_by_column_with_blanks_and_arrays(way, checker, frame, tmp_path):
    a, b, c = await through(way, checker, frame, tmp_path)
    assert (a.id, a.prompt, a.response, a.context) == (
        "a",
        "When?",
        f" {FACT}",
        [FACT, "It is red."],
    )
    assert a.tags == {"votes": "3", "day": "2021-03-05"}
    assert (b.status, b.prompt, b.samples, b.tags) == ("checked", None, [FACT], {})
    assert (c.id, c.status) == ("c", "failed")


@pytest.mark.parametrize("way", ["check_many", "arrow", "run_batch", "parquet"])
async def test_a_blank_changes_no_other_cell_and_is_not_given(way, checker, tmp_path):
    columns = {"id": [1, None], "answer": [42, None], "floor": [3, None], "prompt": ["", "Why?"]}
    frame = pandas.DataFrame(columns | {"context": ["It is 42.", " "]})
    frame.loc[2] = [3, 2.5, None, "How?", "It is 2.5."]
    first, *_, last = await through(way, checker, frame, tmp_path)
    assert (first.id, first.response, first.prompt, first.tags) == ("1", "42", None, {"floor": "3"})
    assert (last.id, last.response) == ("3", "2.5")


@pytest.mark.parametrize("way", ["check_many", "arrow", "parquet"])
async def test_a_document_does_not_get_the_keys_of_its_neighbours(way, checker, tmp_path):
    context = [{"content": FACT, "id": "a"}, {"content": "So.", "author": "Ada"}, {"trusted": True}]
    frame = pyarrow.table({"answer": [FACT], "context": [context]}).to_pandas()
    (result,) = await through(way, checker, frame, tmp_path)
    assert result.context[0] == Document(FACT, "a")
    assert result.context == (await checker.check(response=FACT, context=context)).context


def test_nanosecond_times_are_read_without_pandas(tmp_path):
    moment, nanoseconds = 1_614_902_400_123_456_789, pyarrow.timestamp("ns")
    nested = pyarrow.list_(pyarrow.struct({"at": nanoseconds}))
    columns = {
        "answer": [FACT],
        "at": pyarrow.array([moment], nanoseconds),
        "took": pyarrow.array([1_500_000_001], pyarrow.duration("ns")),
        "context": pyarrow.array([[{"at": moment}]], nested),
    }
    parquet.write_table(pyarrow.table(columns), tmp_path / "a.parquet")
    (tmp_path / "pandas.py").write_text("raise ImportError")
    script = """
import sys
sys.path.insert(0, sys.argv[1])
from selfcheck.batch.columns import Columns
from selfcheck.batch.source import read_rows
print(next(read_rows(sys.argv[1] + "/a.parquet", Columns({}, {}))).case.model_dump_json())
"""
    case = json.loads(subprocess.check_output([sys.executable, "-c", script, tmp_path], cwd=ROOT))
    at = "2021-03-05 00:00:00.123456"
    assert (case["tags"], case["context"]) == ({"at": at, "took": "0:00:01.500000"}, [{"at": at}])


async def test_a_frame_read_from_csv_spells_its_lists(checker):
    frame = pandas.read_csv(io.StringIO("answer,contexts\nIt is.,\"['It is.', 'So.']\""))
    assert (await anext(checker.check_many(frame))).context == ["It is.", "So."]


@pytest.mark.parametrize(
    ("columns", "named"), [(["a", "b"], "no prompt"), (["answer", "answer"], "two columns")]
)
def test_a_frame_with_the_wrong_columns_is_refused(checker, columns, named):
    with pytest.raises(InputError, match=named):
        checker.check_many(pandas.DataFrame([["x", "y"]], columns=columns))


def test_results_become_a_row_for_each_response_or_claim():
    results = [
        result_of(id="a", status="failed"),
        result_of(id="b", flagged=True, tags={"team": "x", "status": "new"}),
    ]
    responses, claims = to_frame(results), to_frame(results, by="claim")
    assert responses.hallucination_score.isna().tolist() == [True, False]
    shown = ["id", "status", "flagged", "team", "tag_status"]
    assert responses.loc[1, shown].tolist() == ["b", "checked", ["It is red."], "x", "new"]
    assert claims.loc[[1], ["id", "verdict", "evidence"]].to_numpy().tolist() == [
        ["b", "contradicted", "It is blue."]
    ]
    assert (len(claims), list(to_frame([]))) == (1, list(responses)[:-2])
