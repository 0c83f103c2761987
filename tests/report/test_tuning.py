import asyncio
import csv
import json
import random
from pathlib import Path

import pytest

from selfcheck import Checker, Policy, Provenance
from selfcheck.report import refit
from selfcheck.report.promise import Promise, keeping
from selfcheck.report.replay import Replay
from selfcheck.verdict.weights import default_band, sigmoid
from tests.helpers import codes, result_of, write_run


def population(rows, *, seed=0, gap=2.0, own_gap=None, labelled=True):
    """Every third row is hallucinated, and scores `gap` higher in log-odds."""
    chance, results = random.Random(seed), []
    for n in range(rows):
        bad = n % 3 == 0
        score = round(sigmoid(chance.gauss(gap * bad - 1, 1.5)), 4)
        label = bad if labelled else None
        result = result_of(id=str(n), score=score, flagged=score > 0.5, is_hallucinated=label)
        if own_gap is not None:
            scores = {"own": round(sigmoid(chance.gauss(own_gap * bad - 2, 1)) / 2.1, 4)}
            claim = result.claims[0].model_copy(update={"scores": scores})
            result = result.model_copy(update={"claims": [claim]})
        results.append(result)
    return results


def calibrated(cli, results, *flags):
    done = cli("calibrate", write_run(Path("a.jsonl"), results), "-o", "p.toml", "--json", *flags)
    assert done.code == 0, done.err
    return json.loads(done.out), Policy.load("p.toml")


def sheet(name):
    with Path(name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def fill(name, label=lambda row: str(int(row["id"]) % 3 == 0).upper()):
    rows = [row | {"is_hallucinated": label(row)} for row in sheet(name)]
    with Path(name).open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return rows


@pytest.mark.parametrize(("rows", "allowed"), [(28, -1), (29, 0), (45, 0), (46, 1), (100, 4)])
def test_the_bound_is_the_exact_binomial_one(rows, allowed):
    assert Promise("false_alarm", 0.1).allowed(rows) == allowed


@pytest.mark.parametrize("error", ["false_alarm", "false_pass"])
def test_the_rate_is_kept_as_often_as_promised_and_not_by_overcaution(error):
    promise, rows = Promise(error, 0.2, 0.9), list(map(Replay, population(600)))
    chance, rates = random.Random(1), []
    for _ in range(200):
        policy = keeping(
            promise, chance.choices(rows, k=150), [], Policy(), ["faithfulness"]
        ).policy
        rates.append(len(promise.errors(rows, policy)) / len(promise.about(rows)))
    assert 0.88 <= sum(rate <= 0.2 for rate in rates) / len(rates) < 1
    assert sum(rates) / len(rates) > 0.1


def test_a_promise_shows_before_and_after_and_its_point_on_the_trade_off(cli):
    found, policy = calibrated(cli, population(300), "--max-false-alarm", 0.1, "--plot", "p.html")
    assert found["after"]["false_alarm"]["value"] < 0.1 < found["before"]["false_alarm"]["value"]
    assert found["chosen"]["false_alarm"] == found["promise"]["errors"] / 200
    said = "at most 10% of sound responses do not pass, with 95% confidence"
    assert policy.fitted_for["promise"] == said
    assert all(part in Path("p.html").read_text("utf-8") for part in (said, 'class="chosen"'))
    out = cli("calibrate", "a.jsonl", "--max-false-alarm", 0.1).out
    assert all(part in out for part in (said, "after, cross-validated", "[uncertain_band]"))
    assert "promise" not in calibrated(cli, population(300))[1].fitted_for


def test_the_promise_is_for_the_rest_of_the_existing_policy(cli):
    # None is contradicted, as such a claim is never left uncertain.
    rows = [
        result_of(id=row.id, score=row.hallucination_score, is_hallucinated=row.is_hallucinated)
        for row in population(150)
    ]
    Path("p.toml").write_text("[thresholds]\nlow = 0\nmedium = 0\n")  # so an uncertain claim passes
    lenient = calibrated(cli, rows, "--max-false-alarm", 0.2)[1]
    Path("p.toml").unlink()
    usual = calibrated(cli, rows, "--max-false-alarm", 0.2)[1]
    assert lenient.uncertain_band["faithfulness"] < usual.uncertain_band["faithfulness"]


def test_the_default_band_stays_where_a_more_lenient_one_gains_nothing(cli):
    rows = [result_of(score=0.999 if n % 2 else 0.001, is_hallucinated=n % 2) for n in range(60)]
    _, policy = calibrated(cli, rows, "--max-false-pass", 0.2)
    assert policy.uncertain_band["faithfulness"] == pytest.approx(default_band("faithfulness"))


def test_a_small_sample_goes_whole_to_the_bound_which_uses_all_that_it_allows():
    def with_ngram(result):
        claim = result.claims[0].model_copy(update={"scores": {"ngram": 0.5}})
        return Replay(result.model_copy(update={"claims": [claim]}))

    promise, rows = Promise("false_alarm", 0.15), list(map(with_ngram, population(150)))
    tuned = keeping(promise, rows, [], Policy(), ["faithfulness"])
    assert (len(tuned.bound), len(promise.errors(rows, tuned.policy))) == (100, 8)
    assert promise.allowed(100) == 8


def test_a_promise_warns_when_the_judge_saw_only_doubted_claims(cli):
    made = {"provenance": Provenance(judge="j", versions={"preset": "fast"})}
    rows = [row.model_copy(update=made) for row in population(90)]
    found, policy = calibrated(cli, rows, "--max-false-alarm", 0.2)
    assert "approximate" in found["warnings"][0]
    assert (policy.fitted_for["judge"], policy.fitted_for["preset"]) == ("j", "fast")


REFUSALS = [result_of(status="abstained", decision="warn", is_hallucinated=False)] * 30
OLD = {"provenance": Provenance(versions={"weights": "earlier"})}


@pytest.mark.parametrize(
    ("rows", "flags", "said"),
    [
        (population(36), "--max-false-alarm 0.1", "there are 24. Label 5 more"),
        (population(36), "--max-false-pass 0.05", "Label 47 more, which is about 141 rows"),
        (population(90) + REFUSALS, "--max-false-alarm 0.1", "30 of 90 do not pass (30 abstained)"),
        (population(45) + REFUSALS[:1], "--max-false-alarm 0.1", "more sound ones"),
        ([r.model_copy(update=OLD) for r in population(90)], "--max-false-alarm 0.1", "Rescore"),
        (population(90), "--max-false-alarm 10", "between 0 and 1"),
        (population(90), "--max-false-pass 0", "between 0 and 1"),
        (population(90), "--max-false-alarm 0.1 --max-false-pass 0.1", "other's price"),
    ],
)
def test_a_promise_that_cannot_be_made_writes_nothing(cli, rows, flags, said):
    done = cli("calibrate", write_run(Path("a.jsonl"), rows), "-o", "p.toml", *flags.split())
    assert (done.code, Path("p.toml").exists()) == (2, False)
    assert said in done.err


@pytest.mark.parametrize("flags", [[], ["--max-false-alarm", 0.1]])
def test_a_users_scorer_gets_a_weight_only_if_it_measures_better(cli, flags):
    found, policy = calibrated(cli, population(240, gap=0.5, own_gap=4), *flags)
    assert policy.weights["faithfulness"]["own"] > 3
    assert found["after"]["recall"]["value"] > 0.8 > found["before"]["recall"]["value"]
    assert calibrated(cli, population(240, own_gap=0), *flags)[1].weights == {}


def test_the_weights_never_see_the_labels_of_the_bound(monkeypatch):
    seen, refitted = [], refit.refitted
    monkeypatch.setattr(refit, "refitted", lambda r, p: seen.extend(r) or refitted(r, p))
    rows = list(map(Replay, population(260, gap=0.5, own_gap=4)))
    tuned = keeping(Promise("false_pass", 0.2), rows[20:], rows[:20], Policy(), ["faithfulness"])
    assert tuned.policy.weights
    assert set(seen) > set(rows[:20])
    assert set(seen).isdisjoint(tuned.bound)


def test_a_written_policy_keeps_its_count_in_live_checks_and_names_a_mismatch(cli):
    words = "red old wide stone iron busy famous narrow".split()
    cases = [
        {
            "response": f"The {' '.join(words[: n % 8 + 1])} bridge stands.",
            "context": f"The {' '.join(words[: n // 8 + 1])} bridge stands.",
            "is_hallucinated": n % 8 > n // 8,
        }
        for n in range(64)
    ]

    async def check(cases, **setup):
        return [r async for r in Checker(scorers=["ngram"], **setup).check_many(cases)]

    found, policy = calibrated(cli, asyncio.run(check(cases)), "--max-false-pass", 0.3)
    live = asyncio.run(check(cases, policy=policy))
    passed = [result.is_hallucinated for result in live if result.decision == "pass"]
    assert (passed.count(True), False in passed) == (found["promise"]["errors"], True)
    assert "stale_calibration" not in codes(live[0])
    (other,) = asyncio.run(check([cases[0] | {"risk": "high"}], policy=policy))
    assert "stale_calibration" in codes(other)


def test_labels_go_out_in_a_sheet_and_only_the_random_ones_bear_the_bound(cli):
    rows = population(400, labelled=False)
    assert cli("label", write_run(Path("a.jsonl"), rows), "-o", "s.csv").code == 0
    filled = fill("s.csv")
    close = [rows[int(row["id"])].hallucination_score for row in filled if row["picked"] == "close"]
    assert (len(filled), len(close), max(close) - min(close) < 0.25) == (120, 42, True)
    found, _ = calibrated(cli, rows, "--labels", "s.csv", "--max-false-alarm", 0.2)
    sound = [
        row for row in filled if (row["picked"], row["is_hallucinated"]) == ("random", "FALSE")
    ]
    assert found["promise"]["labels"] == len(sound)
    assert found["methods"]["faithfulness"]["labels"] == 120
    assert (cli("label", "a.jsonl", "-o", "s.csv").code, sheet("s.csv")) == (2, filled)


def test_the_random_part_is_the_same_whatever_the_scores_and_the_sheets_before(cli):
    def random_ids(*names):
        return {row["id"] for name in names for row in sheet(name) if row["picked"] == "random"}

    cli("label", write_run(Path("a.jsonl"), population(300, labelled=False)), "-o", "1.csv")
    fill("1.csv")
    cli("label", "a.jsonl", "--labels", "1.csv", "-o", "2.csv", "--count", 60, "--random", 1)
    assert [row["is_hallucinated"] for row in sheet("2.csv")].count("") == 60 < len(sheet("2.csv"))
    both = random_ids("1.csv", "2.csv")
    write_run(Path("b.jsonl"), population(300, seed=1, labelled=False))
    cli("label", "b.jsonl", "-o", "3.csv", "--count", len(both), "--random", 1)
    assert random_ids("3.csv") == both


def test_a_faulty_sheet_is_named_with_its_row(cli):
    cli("label", write_run(Path("a.jsonl"), population(30, labelled=False)), "-o", "s.csv")
    fill("s.csv", lambda row: "maybe")
    assert "s.csv, row 2: is_hallucinated" in cli("calibrate", "a.jsonl", "--labels", "s.csv").err
    write_run(Path("b.jsonl"), [result_of(id=str(n), response="Another.") for n in range(30)])
    assert "no such response" in cli("calibrate", "b.jsonl", "--labels", "s.csv").err


@pytest.fixture
def filled(cli):
    """The text of a sheet with 30 labels."""
    cli("label", write_run(Path("a.jsonl"), population(30, labelled=False)), "-o", "s.csv")
    fill("s.csv")
    return Path("s.csv").read_text("utf-8")


@pytest.mark.parametrize(
    "respell",
    [str.upper, lambda h: h.replace(",", " , "), lambda h: h.replace("is_h", "Is H")],
)
def test_a_sheets_headings_may_be_spelled_as_those_of_a_batch(cli, filled, respell):
    heading, _, rows = filled.partition("\n")
    Path("t.csv").write_text(f"{respell(heading)}\n{rows}", "utf-8")
    found = json.loads(cli("calibrate", "a.jsonl", "--labels", "t.csv", "--json").out)
    assert found["methods"]["faithfulness"]["labels"] == 30


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda text: text.replace("is_hallucinated", "wrong"), "lacks the column is_hallucinated"),
        (lambda text: text.partition("\n")[2], "lacks the header row"),
        (lambda text: text.replace("TRUE", "FALSE"), "the opposite of that in s.csv, row"),
    ],
)
def test_labels_are_never_dropped_unseen(cli, filled, spoil, said):
    Path("t.csv").write_text(spoil(filled), "utf-8")
    done = cli("calibrate", "a.jsonl", "--labels", "s.csv", "--labels", "t.csv")
    assert (done.code, said in done.err, "--column" in done.err) == (2, True, False)
