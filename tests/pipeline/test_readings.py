"""What the models are given to read against documents, by each preset."""

import pytest

from selfcheck import Checker
from selfcheck.models.embedding import embedding
from selfcheck.models.entailment import entailment
from selfcheck.pipeline.setup import ENGLISH
from tests.helpers import verdicts

REVIEWS = [
    f"{who} ordered the {dish} on a {day}, and {rest}."
    for who, dish, day, rest in [
        ("Ana", "lentil soup", "Monday", "sat by the window"),
        ("Ben", "mushroom pie", "Tuesday", "read the paper"),
        ("Cleo", "fish stew", "Friday", "paid by card"),
        ("Dev", "bean salad", "Sunday", "brought his dog"),
        ("Eli", "lamb curry", "Saturday", "came by bicycle"),
        ("Fay", "plum tart", "Thursday", "stayed until closing"),
        ("Gus", "onion quiche", "Wednesday", "met an old friend"),
        ("Hana", "rice bowl", "holiday", "took the rest home"),
    ]
]
MADE_UP = "Ben ordered the mushroom pie to celebrate his promotion."


def asked(monkeypatch, model, queue):
    """What a model is given from now on. It still runs."""
    seen, run = [], getattr(model, queue)
    monkeypatch.setattr(model, queue, lambda items: seen.extend(items) or run(items))
    return seen


@pytest.fixture
def pairs(monkeypatch):
    return asked(monkeypatch, entailment(ENGLISH.nli[-1]), "relate")


async def test_only_a_doubted_claim_is_read_again_with_more_of_the_documents(checker, pairs):
    result = await checker.check(response=f"{REVIEWS[0]} {MADE_UP}", context=REVIEWS * 4)
    assert [claim.flagged for claim in result.claims] == [False, True]
    assert [said for _, said in pairs] == [REVIEWS[0], MADE_UP, MADE_UP]
    first, second = (len(text) for text, _ in pairs[1:])
    assert 2 * first < second < 1400


async def test_a_second_reading_keeps_to_the_cited_document(checker, pairs):
    context = [" ".join(REVIEWS * 2), "Ben was celebrating his promotion."]
    result = await checker.check(response=f"{MADE_UP[:-1]} [1].", context=context)
    assert (result.claims[0].error_type, len(pairs)) == ("citation", 2)
    assert not any("promotion" in text for text, _ in pairs)


async def test_a_pronoun_in_the_evidence_is_read_as_written(checker, pairs):
    context = "Ines Roth trained with Karl Weiss. He founded the club."
    await checker.check(response="Ines Roth founded the club.", context=context)
    assert pairs[0][0] == context


@pytest.mark.parametrize(("low", "high", "is_kept"), [(10, 20, True), (10, 16, False)])
async def test_a_bound_is_put_into_words_only_if_every_value_keeps_it(
    checker, pairs, low, high, is_kept
):
    result = await checker.check(
        response=f"Each weighs between {low} and {high} kg.",
        context="The boxes weigh 12, 15 and 18 kg.",
    )
    assert (f"is between {low} and {high} kg" in pairs[0][0]) == is_kept
    assert (result.decision == "pass") == is_kept


async def test_fast_chooses_from_documents_by_words_alone(monkeypatch):
    texts = asked(monkeypatch, embedding(ENGLISH.embedding), "embed")
    response = f"{REVIEWS[0]} Ben did not read the paper."
    result = await Checker(preset="fast").check(response=response, context=REVIEWS)
    assert [claim.flagged for claim in result.claims] == [False, True]
    assert (verdicts(result)[0], texts) == ("supported", [])


async def test_fast_still_finds_evidence_that_shares_no_word_and_sees_when_there_is_none():
    checker = Checker(preset="fast")
    result = await checker.check(response="德夫带了他的狗。", context=REVIEWS)
    assert result.claims[0].evidence[0].text == REVIEWS[3]
    result = await checker.check(response="Water is made of hydrogen and oxygen.", context=REVIEWS)
    assert result.claims[0].flagged
