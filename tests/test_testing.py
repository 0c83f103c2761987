import pytest

from selfcheck import Checker, InputError
from selfcheck.testing import assert_supported
from tests.helpers import result_of

FACT = "The bridge opened in 2004."


async def test_a_supported_answer_passes_even_in_an_async_test():
    checker = Checker(scorers=["ngram"])
    assert assert_supported(FACT, samples=[FACT], checker=checker).method == "consistency"


def test_a_failure_shows_the_marked_answer_and_its_evidence():
    with pytest.raises(AssertionError) as raised:
        assert_supported("The bridge opened in 1990.", context=FACT)
    assert "[[The bridge opened in 1990.]]" in str(raised.value)
    assert f"context 1: {FACT}" in str(raised.value)


@pytest.mark.parametrize(
    "fields",
    [
        {"flagged": True, "decision": "pass"},
        {"status": "skipped"},
        {"status": "abstained", "decision": "warn"},
        {"decision": "review"},
    ],
)
def test_a_result_fails_unless_it_was_checked_and_passed_with_nothing_flagged(fields):
    with pytest.raises(AssertionError) as raised:
        assert_supported(result_of(response="It is \x1b[31mred.", **fields))
    assert "\x1b" not in str(raised.value)


def test_a_result_is_not_checked_again():
    result = result_of()
    assert assert_supported(result) is result
    with pytest.raises(InputError, match="already"):
        assert_supported(result, context=FACT)
