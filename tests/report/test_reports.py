import csv
import json
import shutil
from pathlib import Path

import pytest
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score

from selfcheck import Policy, Provenance, Reason, Span
from selfcheck.cli import terminal
from tests.helpers import result_of, write_run

HOSTILE = '<script>document.title = "hacked"</script></script><img src="x">'
MARKDOWN = "- It costs **$5**: [terms](javascript:alert(1)), [map](a.html), ![logo](a.png)."
CHAT = [
    {"role": "user", "content": "Do you ship?"},
    {"role": "assistant", "content": HOSTILE},
    {"role": "user", "content": "How much?"},
]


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


@pytest.mark.parametrize(("flagged", "rows"), [(0, 12), (1, 1)])
def test_rows_that_are_all_alike_leave_room_for_others(cli, flagged, rows):
    figures = json.loads(cli("report", run_of("a.jsonl", flagged, rows), "--json").out)
    found = figures["methods"]["faithfulness"]
    for figure, hits in (
        (found["flagged_rate"], flagged),
        (figures["block_rate"], flagged),
        (found["mean_support"], rows - flagged),
    ):
        interval = binomtest(hits, rows).proportion_ci(method="wilson")
        assert (figure["low"], figure["high"]) == pytest.approx(interval, abs=1e-4)
    assert "(1.0 to 1.0)" not in cli("report", "a.jsonl").out


def test_no_difference_in_twelve_rows_leaves_room_for_one(cli):
    done = cli("compare", run_of("a.jsonl", 0, 12), run_of("b.jsonl", 0, 12))
    assert "+0.0 points (-24.3 to +24.3)" in done.out


def test_a_column_whose_values_all_differ_gets_no_breakdown(cli):
    rows = [result_of(tags={"ticket": f"T{n}", "team": "ab"[n % 2]}) for n in range(6)]
    figures = json.loads(cli("report", write_run(Path("a.jsonl"), rows), "--json").out)
    assert list(figures["tags"]) == ["team"]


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


def marked(**fields):
    result = result_of(response="😀 It is red.", flagged=True, **fields)
    claim = result.claims[0].model_copy(update={"spans": [Span(8, 11)]})
    return result.model_copy(update={"claims": [claim]})


def test_the_terminal_names_the_words_at_fault_where_a_result_has_them(capsys):
    terminal.show_result(marked())
    assert 'at fault: "red"' in capsys.readouterr().out
    terminal.show_result(result_of(flagged=True))
    out = capsys.readouterr().out
    assert ("contradicted  It is red." in out, "at fault" in out) == (True, False)


def test_a_run_that_mixes_versions_says_so(cli):
    made = [Provenance(versions={"selfcheck": version}) for version in ("0.1", "0.2", "0.2")]
    rows = [result_of(id=f"r{n}", provenance=each) for n, each in enumerate(made)]
    said = "mixes versions: 1 rows by selfcheck 0.1; 2 rows by selfcheck 0.2"
    assert said in cli("report", write_run(Path("a.jsonl"), rows), "-o", "a.html").out
    assert said in Path("a.html").read_text("utf-8")
    assert "mixes" not in cli("report", write_run(Path("b.jsonl"), rows[1:])).out
    assert f"a: The run {said}" in cli("compare", "b.jsonl", "a.jsonl").out


def test_labels_give_precision_recall_and_auroc(cli):
    scores, labels = [n % 10 / 10 for n in range(40)], [n % 10 + n // 10 > 6 for n in range(40)]
    rows = [
        result_of(id=f"r{n}", score=score, flagged=score >= 0.6, is_hallucinated=label)
        for n, (score, label) in enumerate(zip(scores, labels, strict=True))
    ]
    write_run(Path("a.jsonl"), [*rows, result_of(id="unlabelled", flagged=True)])
    found = json.loads(cli("report", "a.jsonl", "--json").out)["labels"]
    assert (found["precision"]["value"], found["recall"]["value"]) == (15 / 16, 15 / 18)
    interval = binomtest(15, 18).proportion_ci(method="wilson")
    assert (found["recall"]["low"], found["recall"]["high"]) == pytest.approx(interval, abs=1e-4)
    ranked = found["auroc"]["faithfulness"]
    assert ranked["value"] == pytest.approx(roc_auc_score(labels, scores))
    assert 0.8 < ranked["low"] < ranked["value"] < ranked["high"] < 1
    assert "r6, r25, r34, r35" in cli("report", "a.jsonl").out


def test_rows_that_did_not_pass_have_a_reason_and_the_worst_are_named(cli):
    refusal = Reason(code="refusal", message="It is a refusal.")
    rows = [
        result_of(id="fine"),
        result_of(id="refused", status="abstained", decision="warn", reasons=[refusal]),
        result_of(id="wrong", flagged=True),
    ]
    out = cli("report", write_run(Path("a.jsonl"), rows), "-o", "a.csv").out
    assert ("fine" in out, out.index("wrong") < out.index("refused")) == (False, True)
    exported = csv.DictReader(Path("a.csv").read_text("utf-8-sig").splitlines())
    assert [row["reason"] for row in exported] == [
        "",
        "It is a refusal.",
        'contradicted: "It is red." (the source decides)',
    ]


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
    results[10:12] = marked(id="alarm", is_hallucinated=False), result_of(is_hallucinated=True)
    results[12] = result_of(id="chat", prompt=CHAT, response=MARKDOWN, flagged=True, score=0.5)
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
        page.select_option("[name=label]", label="Label and decision disagree")
        assert page.inner_text("#count") == "2 of 61"
        page.select_option("[name=label]", label="False alarms")
        assert page.locator("article mark").all_inner_texts() == ["red"]
        page.select_option("[name=label]", "")
        page.fill("[name=text]", "costs $5")
        assert page.inner_text(".response li strong") == "$5"
        assert page.inner_text(".why") == "contradicted (entity) the source decides"
        assert page.locator(".response :is(a, img, script)").count() == 0
        assert not page.get_by_text("Do you ship?").is_visible()
        page.click("summary")
        assert page.get_by_text("Do you ship?").is_visible()
        page.fill("[name=text]", "")
        page.select_option("[name=decision]", "block")
        page.select_option("[name=tag]", label="team: a")
        assert page.inner_text("#count") == "5 of 61"
        page.fill("[name=text]", "r4")
        assert page.locator("article").count() == 1
        assert page.evaluate("document.documentElement.scrollWidth") <= 380
        assert (page.title(), requests) == ("a · selfcheck", [address])
