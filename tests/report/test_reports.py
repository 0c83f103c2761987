import csv
import json
import shutil
from pathlib import Path

import pytest

from selfcheck import Policy, Provenance
from tests.helpers import result_of, write_run

HOSTILE = '<script>document.title = "hacked"</script></script><img src="x">'


def run_of(name, flagged, rows=60, **fields):
    return write_run(
        Path(name),
        [
            result_of(id=f"r{n}", flagged=n < flagged, tags={"team": "ab"[n % 2]}, **fields)
            for n in range(rows)
        ],
    )


def test_failed_and_abstained_rows_are_counted_apart(cli):
    results = [
        result_of(flagged=True),
        result_of(),
        result_of(method="consistency"),
        result_of(status="failed"),
        result_of(status="abstained"),
    ]
    figures = json.loads(cli("report", write_run(Path("a.jsonl"), results), "--json").out)
    rate = figures["methods"]["faithfulness"]["flagged_rate"]
    assert (
        rate["value"],
        rate["n"],
        figures["methods"]["consistency"]["flagged_rate"]["value"],
    ) == (0.5, 2, 0)
    assert figures["failed_rate"]["value"] == figures["abstained_rate"]["value"] == 0.2
    assert "3 checked, 1 abstained, 1 failed" in cli("report", "a.jsonl").out


def test_the_interval_is_that_of_a_proportion(cli):
    rate = json.loads(cli("report", run_of("a.jsonl", 80, 400), "--json").out)["methods"][
        "faithfulness"
    ]["flagged_rate"]
    assert (rate["low"], rate["high"]) == pytest.approx((0.161, 0.239), abs=0.008)


def test_a_gate_with_nothing_checked_is_shut(cli):
    assert (
        cli(
            "report", run_of("a.jsonl", 0, status="abstained"), "--fail-on", "flagged_rate>0.5"
        ).code
        == 1
    )


def test_a_formula_stays_text_in_the_csv(cli):
    cli(
        "report",
        write_run(Path("a.jsonl"), [result_of(response="=1+1", tags={"@x": " -2"})]),
        "-o",
        "a.csv",
    )
    (row,) = csv.DictReader(Path("a.csv").read_text("utf-8-sig").splitlines())
    assert (row["response"], row["'@x"], row["faithfulness_support"]) == ("'=1+1", "' -2", "1.0")


@pytest.mark.parametrize(
    ("flagged", "said", "code"),
    [
        (30, "b makes up more than a", 1),
        (12, "no clear difference", 0),
        (0, "b makes up less than a", 0),
    ],
)
def test_runs_are_compared_in_pairs(cli, flagged, said, code):
    done = cli(
        "compare",
        run_of("a.jsonl", 10),
        run_of("b.jsonl", flagged),
        "--fail-on",
        "regression",
        "-o",
        "c.html",
    )
    assert (said in done.out, done.code) == (True, code)
    assert said in Path("c.html").read_text("utf-8")


def test_a_comparison_warns_of_what_could_mislead(cli):
    run_of("a.jsonl", 1, method="consistency")
    run_of(
        "b.jsonl",
        1,
        50,
        method="consistency",
        provenance=Provenance(judge="other", settings={"samples": {"temperature": 0.2}}),
    )
    out = cli("compare", "a.jsonl", "b.jsonl").out
    assert all(
        words in out
        for words in (
            "differ in judge",
            "generation settings",
            "10 rows are in only one",
            "always wrong in the same way",
        )
    )
    assert cli("compare", "a.jsonl", write_run(Path("c.jsonl"), [result_of(id="x")])).code == 2


def test_calibration_writes_a_policy_and_keeps_the_rest_of_it(cli):
    results = [result_of(score=n / 100, is_hallucinated=n >= 40) for n in range(0, 100, 2)]
    Path("p.toml").write_text("rewrites = 1\n")
    done = cli(
        "calibrate",
        write_run(Path("a.jsonl"), results),
        "-o",
        "p.toml",
        "--plot",
        "p.html",
        "--json",
    )
    fit, policy = json.loads(done.out)["methods"]["faithfulness"], Policy.load("p.toml")
    assert (policy.uncertain_band["faithfulness"][1], policy.rewrites) == (0.39, 1)
    assert min(fit["precision"], fit["recall"], fit["alpha"]) > 0.9
    assert "<svg" in Path("p.html").read_text("utf-8")
    assert "Too few" in cli("calibrate", write_run(Path("b.jsonl"), results[::2])).err
    assert cli("calibrate", write_run(Path("c.jsonl"), results[:22])).code == 2


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_the_page_filters_in_a_browser_and_runs_no_text_of_the_users(cli):
    from playwright.sync_api import sync_playwright

    results = [result_of(id=f"r{n}", flagged=n < 10, tags={"team": "ab"[n % 2]}) for n in range(60)]
    results.append(
        result_of(id="x", response=HOSTILE, flagged=True, score=1, tags={HOSTILE: HOSTILE})
    )
    cli("report", write_run(Path("a.jsonl"), results), "-o", "a.html")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(
            viewport={"width": 380, "height": 800}
        )
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address := Path("a.html").resolve().as_uri())
        assert page.locator("article").count() == 25
        assert page.locator("article .claim").first.inner_text() == HOSTILE
        page.locator("article .claim").first.click()
        assert "It is blue." in page.locator(".evidence").first.inner_text()
        page.select_option("[name=decision]", "block")
        page.select_option("[name=tag]", label="team: a")
        assert page.inner_text("#count") == "5 of 61"
        page.fill("[name=text]", "r4")
        assert page.locator("article").count() == 1
        assert page.evaluate("document.documentElement.scrollWidth") <= 380
        assert (page.title(), requests) == ("a · selfcheck", [address])
