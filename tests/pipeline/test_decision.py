import pytest

from selfcheck import Checker, Claim, InputError, Policy
from selfcheck.core.result import Basis
from selfcheck.verdict.decision import decide, with_people
from tests.helpers import verdicts

VERDICTS = {
    "s": "supported",
    "c": "contradicted",
    "n": "unsupported",
    "?": "uncertain",
    "f": "failed",
    "-": "skipped",
}


def decision(letters, risk="medium", method="faithfulness", may_differ=(), key=(), **options):
    claims = [
        Claim(
            id=n,
            text="",
            start=0,
            end=0,
            statement="",
            explanation="",
            verdict=VERDICTS[v],
            basis=Basis(
                kind="answer" if n in key else "claim", facts=["may_differ"] * (n in may_differ)
            ),
        )
        for n, v in enumerate(letters)
    ]
    return with_people(decide(claims, method, risk, Policy(), **options)[0], risk)[0]


@pytest.mark.parametrize(
    ("letters", "risk", "method", "expected"),
    [
        ("ssssssssnn", "low", "faithfulness", "pass"),
        ("sssssssnnn", "low", "faithfulness", "warn"),
        ("ssssssnnnn", "low", "faithfulness", "block"),
        ("sssssssssn", "medium", "faithfulness", "warn"),
        ("sssssssssc", "low", "faithfulness", "warn"),
        ("s" * 30 + "c", "medium", "faithfulness", "block"),
        ("snnn", "medium", "consistency", "warn"),
        ("sssssssssf", "low", "faithfulness", "warn"),
        ("ssss?---", "medium", "faithfulness", "pass"),
        ("s???", "medium", "faithfulness", "warn"),
        ("sf", "medium", "faithfulness", "block"),
        ("sss??", "medium", "consistency", "pass"),
        ("s???", "medium", "consistency", "warn"),
        ("????", "medium", "consistency", "warn"),
        ("s???", "high", "consistency", "review"),
        ("sssssssssn", "high", "faithfulness", "review"),
        ("ssss", "critical", "faithfulness", "review"),
        ("sscc", "critical", "faithfulness", "block"),
    ],
)
def test_the_tiers_decide(letters, risk, method, expected):
    assert decision(letters, risk, method) == expected


def test_advice_need_not_be_repeated_and_a_final_answer_must_be():
    assert decision("???", method="consistency", may_differ=[0, 1, 2]) == "pass"
    assert decision("sssss?", method="consistency", key=[5]) == "warn"
    assert decision("???s", method="consistency", key=[3]) == "pass"


def test_a_cross_check_blocks_only_with_a_contradiction():
    assert [decision(letters, cross_check=True) for letters in ("nn", "cn")] == ["warn", "block"]


async def test_a_policy_file_classifies_calls_and_moves_the_band(tmp_path):
    path = tmp_path / "policy.toml"
    path.write_text(
        '\ufeff[risk.category]\nmedical = "critical"\n[uncertain_band]\nfaithfulness = [0.0,'
        " 0.5]\n",
        encoding="utf-8",
    )
    case = {"response": "It is red.", "context": "It is red.", "tags": {"category": "medical"}}
    checker = Checker(policy=path)
    by_tag, by_name = await checker.check(**case), await checker.check(**case, risk="medium")
    assert (by_tag.risk, by_name.risk, verdicts(by_name)) == ("critical", "medium", ["uncertain"])


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("rewritez = 1", "rewritez"),
        ("[thresholds]\nhuge = 0.5", "huge"),
        ("[thresholds]\nlow = 80", "low"),
        ("= 1", "line 1"),
    ],
)
def test_a_fault_in_a_policy_file_is_named(tmp_path, text, named):
    (tmp_path / "p.toml").write_text(text)
    with pytest.raises(InputError, match=named):
        Policy.load(tmp_path / "p.toml")
