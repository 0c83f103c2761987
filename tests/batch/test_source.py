import csv
import io
import json

import pytest
from openpyxl import Workbook

from selfcheck import Case, InputError
from selfcheck.batch.columns import Columns
from selfcheck.batch.source import read_rows

ROWS = [
    {"Question": "Who, me?", "Answer": "成都", "Team": "a"},
    {"Question": "Why?", "Answer": "So.", "Team": "b"},
]
CASES = [Case(prompt=r["Question"], response=r["Answer"], tags={"Team": r["Team"]}) for r in ROWS]


@pytest.fixture
def read(tmp_path):
    def cases(name, content, **chosen):
        if content is not None:
            (tmp_path / name).write_bytes(
                content if isinstance(content, bytes) else content.encode()
            )
        return [row.case for row in read_rows(tmp_path / name, Columns(chosen, {}))]

    return cases


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", "\ufeff" + "\r\n\r\n".join(map(json.dumps, ROWS))),
        ("a.json", json.dumps(ROWS, indent=2)),
        ("a.json", "\n".join(map(json.dumps, ROWS))),
        ("a.csv", 'Question,Answer,Team\n"Who, me?",成都,a\nWhy?,So.,b'),
        (
            "a.CSV",
            (
                "\ufeffMy prompts;;\r\n;;\r\n QUESTION ;answer;Team;\r\nWho,"
                " me?;成都;a;\r\n;;\r\nWhy?;So.;b;\r\n"
            ),
        ),
        ("a.csv", "sep=;\nuser_input;Actual Output;Team\nWho, me?;成都;a\nWhy?;So.;b"),
        ("a.tsv", "input\tresponse\tTeam\nWho, me?\t成都\ta\nWhy?\tSo.\tb\n"),
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_result(read, name, content):
    assert read(name, content) == CASES


def test_a_workbook_with_a_title_row(read, tmp_path):
    book = Workbook()
    for row in (["My prompts"], [], list(ROWS[0]), *(list(row.values()) for row in ROWS)):
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    assert read("a.xlsx", None) == CASES


def test_nan_is_a_blank(read):
    line = '{"question": "Why?", "answer": NaN, "context": NaN, "id": NaN, "team": NaN}'
    assert read("a.jsonl", line) == [Case(prompt="Why?")]


@pytest.mark.parametrize(
    "prompts",
    [
        ["Who was Ada?", "answer; question"],
        ["answer; question", "Who was Ada?"],
        ["Who was Ada?", "input|answer", "a|b"],
    ],
)
def test_a_row_that_reads_like_a_header_is_a_row(read, prompts):
    assert read("a.csv", "\n".join(["prompt", *prompts])) == [Case(prompt=p) for p in prompts]


def test_a_title_that_reads_like_a_header_is_a_title(read):
    assert read("a.csv", "Input\nquestion;answer\nWhy?;So.") == [
        Case(prompt="Why?", response="So.")
    ]


@pytest.mark.parametrize(
    "rows",
    [
        [("What?", '"Dune" is a novel.'), ("Why?", '"So"')],
        [("What?", '"Dune is a novel.'), ("How long?", 'It is 5"')],
        [('"Dune', 'It is 5"')],
    ],
)
def test_tsv_is_read_as_written(read, rows):
    text = "".join(f"{asked}\t{said}\n" for asked, said in [("prompt", "response"), *rows])
    assert [(case.prompt, case.response) for case in read("a.tsv", text)] == rows


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("response", ['"Dune" is a novel.', "One.\nTwo.", "a\tb\nc\td"])
def test_tsv_that_excel_or_pandas_quoted_is_unquoted(read, quoting, response):
    writer = csv.writer(text := io.StringIO(), "excel-tab", quoting=quoting)
    writer.writerows([("prompt", "response"), ("Why?", response)])
    assert read("a.tsv", text.getvalue()) == [Case(prompt="Why?", response=response)]


def test_one_prompt_a_line(read):
    assert read("a.txt", "Who, me?\r\n\r\nWhy?") == [Case(prompt="Who, me?"), Case(prompt="Why?")]


@pytest.mark.parametrize(
    ("cell", "documents"),
    [
        ('["Opens at 9.", "Shut on Sundays."]', ["Opens at 9.", "Shut on Sundays."]),
        ("['Opens at 9.', \"It's shut.\"]", ["Opens at 9.", "It's shut."]),
        ("['Opens at 9.'\n 'Shut.']", ["Opens at 9.", "Shut."]),
        ('["Opens\nat 9.", "Shut."]', ["Opens\nat 9.", "Shut."]),
        ("[1] Opens at 9.", ["[1] Opens at 9."]),
        ('{"open": false}', [{"open": False}]),
        ("[]", []),
        ("", None),
    ],
)
def test_a_cell_may_spell_a_list(read, cell, documents):
    quoted = cell.replace('"', '""')
    assert read("a.csv", f'answer,contexts\nYes,"{quoted}"')[0].context == documents


def test_other_columns_can_be_named(read):
    assert read("a.csv", "Query,input\nWhy?,x", prompt="query") == [
        Case(prompt="Why?", tags={"input": "x"})
    ]
    with pytest.raises(InputError, match="nope"):
        read("a.csv", None, response="nope")


def test_halueval_and_fever_load_as_published(read):
    halueval = {"knowledge": "K", "question": "Q", "right_answer": "R", "hallucinated_answer": "H"}
    fever = {
        "id": 7,
        "verifiable": "VERIFIABLE",
        "label": "REFUTES",
        "claim": "C",
        "evidence": [[[1, 2, "Page", 0]]],
    }
    cases = read("a.jsonl", f"{json.dumps(halueval)}\n{json.dumps(fever)}")
    assert [(c.response, c.context, c.is_hallucinated) for c in cases] == [
        ("R", ["K"], False),
        ("H", ["K"], True),
        ("C", None, True),
    ]


@pytest.mark.parametrize(
    ("name", "content", "named"),
    [
        ("a.csv", "prompt\ncafé".encode("cp1252"), "UTF-8"),
        ("a.csv", "prompt\nhi".encode("utf-16-le"), "UTF-8"),
        ("a.csv", "a,b\n1,2", "--column"),
        ("a.csv", 'prompt\n"open\nnext', "quote"),
        ("a.csv", "prompt,Prompt\na,b", "two columns"),
        ("a.json", '[{"prompt": "a"},', "JSON"),
        ("a.json", '// mine\n[\n"Why?"\n]', "JSON"),
        ("a.xlsx", "not a workbook", "Cannot read"),
        ("a.parquet", "not a table", "Cannot read"),
        ("a.pdf", "x", "format"),
        ("missing.csv", None, "No such file"),
    ],
)
def test_a_file_that_cannot_be_read_names_the_cause(read, name, content, named):
    with pytest.raises(InputError, match=named):
        read(name, content)
