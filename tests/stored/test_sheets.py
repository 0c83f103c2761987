"""A label sheet and its run as release 0.1 wrote them, with the labels filled in."""

import csv
import json
from pathlib import Path

RUN, SHEET = (Path(__file__).with_name("2") / name for name in ("labelled-run.jsonl", "sheet.csv"))


def test_a_sheet_keeps_its_labels(cli):
    found = json.loads(cli("calibrate", RUN, "--labels", SHEET, "--json").out)
    fit = found["methods"]["faithfulness"]
    assert (sum(fit["sound"]), sum(fit["hallucinated"])) == (7, 5)
    random = found["before"]["false_alarm"]["n"], found["before"]["false_pass"]["n"]
    assert random == (4, 4)


def test_the_rows_of_a_sheet_are_not_asked_for_again(cli):
    cli("label", RUN, "--labels", SHEET, "-o", "more.csv")
    with Path("more.csv").open(encoding="utf-8-sig", newline="") as file:
        asked = {row["id"] for row in csv.DictReader(file) if not row["is_hallucinated"]}
    assert asked == {"003", "005"}
