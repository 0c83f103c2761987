from datetime import datetime

import pytest
from openpyxl import Workbook

from selfcheck import InputError
from selfcheck.batch import tables
from selfcheck.batch.columns import Columns
from selfcheck.batch.source import read_rows

HEADER = ["question", "answer", "context"]


@pytest.fixture
def book():
    book = Workbook()
    for row in (HEADER, ["A?", "a", "Shared."], ["B?", "b"], ["C?", "c"], ["D?", "d"]):
        book.active.append(row)
    return book


@pytest.fixture
def read(book, tmp_path):
    def cases():
        book.save(tmp_path / "a.xlsx")
        return [row.case for row in read_rows(tmp_path / "a.xlsx", Columns({}, {}))]

    return cases


def test_a_merged_cell_belongs_to_each_of_its_rows(book, read):
    book.active.merge_cells("C2:C4")
    assert [case.context for case in read()] == [["Shared."]] * 3 + [None]


def test_a_case_that_is_merged_over_two_rows_is_one_case(book, read):
    for column in "ABC":
        book.active.merge_cells(f"{column}2:{column}3")
    assert [case.prompt for case in read()] == ["A?", "C?", "D?"]


@pytest.mark.parametrize(
    ("title", "lines"),
    [
        ("Readme", [["question"], ["What the customer asked."]]),
        ("Columns", [["question", "Asked"], ["answer", "Replied"]]),
        ("Columns", [["Our test set"], ["question", "What the customer has asked."], ["By Ada"]]),
        ("Columns", [["Each row has a"], ["question"]]),
    ],
)
def test_a_sheet_that_explains_the_columns_holds_no_cases(book, read, title, lines):
    notes = book.create_sheet(title, 0)
    for line in lines:
        notes.append(line)
    assert [case.prompt for case in read()] == ["A?", "B?", "C?", "D?"]


def test_cases_on_a_second_sheet_are_not_dropped_unseen(book, read):
    more = book.create_sheet("More")
    for line in (["question"], ["E?"]):
        more.append(line)
    with pytest.raises(InputError, match="several sheets"):
        read()


@pytest.mark.parametrize(
    ("value", "number_format", "shown"),
    [
        ("One._x000D_\nTwo.", "General", "One.\r\nTwo."),
        (0.15, "0%", "15%"),
        (-0.0725, "0.0%", "-7.3%"),
        (15, '0"%"', "15%"),
        (1200, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\)', "$1,200.00"),
        (2.5, "#,##0.00\\ [$€-407]", "2.50 €"),
        (468_000_000, '0,," million"', "468 million"),
        (501, "00000", "00501"),
        (-0.05, "+0%;-0%", "-5%"),
        (-0.05, '0%" up";0%" down"', "5% down"),
        (2500, '[>=1000000]0.0,,"M";[>=1000]0.0,"K";0', "2.5K"),
        (5, 'General" kg"', "5 kg"),
        (5551234567, "(000) 000-0000", "(555) 123-4567"),
        (-1200, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\)', "-$1,200.00"),
        (-1234.567, "#,##0.00;[Red]#,##0.00", "-1234.567"),
        (0, '"$"0;-"$"0;"-"', "0"),
        (0, '"Yes";;"No"', "No"),
        (13800138000123, "General", "13800138000123"),
        (1e300, "0.0%", "1e+300"),
        (0.1 + 0.2, "General", "0.3"),
        (1500, "0.00E+00", "1500"),
        (datetime(2021, 3, 5), "d mmm yyyy", "2021-03-05"),
        (datetime(2021, 3, 5, 9, 30), "yyyy-mm-dd h:mm", "2021-03-05 09:30:00"),
    ],
)
def test_a_cell_is_read_as_it_is_shown(book, read, value, number_format, shown):
    book.active["B2"], book.active["B2"].number_format = value, number_format
    assert read()[0].response == shown


@pytest.mark.parametrize(
    ("value", "format_id", "shown"),
    [(44260, 31, "2021-03-05"), (44260, 57, "2021-03-05"), (0.4375, 32, "10:30:00")],
)
def test_a_built_in_date_of_chinese_excel_is_a_date(book, read, value, format_id, shown):
    book.active["B2"], book.active["B2"].number_format = value, "0"
    book.active["B2"]._style.numFmtId = format_id
    assert read()[0].response == shown


def test_the_empty_rows_above_a_stray_format_are_not_read(book, read, monkeypatch):
    looked_at, width = [], tables.width
    monkeypatch.setattr(tables, "width", lambda line: looked_at.append(line) or width(line))
    book.active["A1048576"].number_format = "0%"
    assert len(read()) == 4
    assert len(looked_at) < 50


@pytest.mark.parametrize(("content", "named"), [("=A2", "never calculated"), ("#REF!", "#REF!")])
def test_a_context_cell_without_a_value_fails_its_row(book, read, content, named):
    book.active["C2"] = content
    first, second, *_ = read()
    assert named in str(first)
    assert (type(first), second.prompt) == (InputError, "B?")
