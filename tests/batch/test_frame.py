import io

import numpy
import pandas
import pyarrow
import pytest

from selfcheck import Checker, InputError
from selfcheck.batch import read_run, run_batch, to_frame
from tests.helpers import result_of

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
