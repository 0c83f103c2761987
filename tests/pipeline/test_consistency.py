import pytest

from selfcheck import Checker, FakeSampler, Sampling, SelfCheckError
from selfcheck.samplers import Reply
from tests.helpers import codes, verdicts

FACTS = (
    "Mara Voss is a Dutch painter. She grew up in Leiden. She studied art in Paris. She paints"
    " harbours. She has two daughters. She teaches drawing. She lives in Utrecht."
)
FILLER = "The weather by the river stayed mild and the market was busy, " * 230


async def test_a_changed_year_is_contradicted_and_explained(checker):
    result = await checker.check(
        response="She was born in 1942.", samples=["She was born in 1960."] * 5
    )
    claim = result.claims[0]
    assert (claim.verdict, claim.error_type, claim.explanation) == (
        "contradicted",
        "number",
        "5 of 5 samples say 1960",
    )
    assert (claim.evidence[0].kind, claim.evidence[0].stance) == ("sample", "contradicts")
    assert set(claim.scores) == {"nli", "bertscore", "ngram", "numbers"}
    assert result.decision == "block"


@pytest.mark.parametrize(
    ("claim", "other"),
    [
        ("She was born in 1942.", "She was born in 1960."),
        ("She never married.", "She married young."),
        ("She won the Turner Prize in 2011.", ""),
    ],
)
async def test_one_false_sentence_is_not_hidden_by_seven_true_ones(checker, claim, other):
    result = await checker.check(response=f"{FACTS} {claim}", samples=[f"{FACTS} {other}"] * 5)
    assert verdicts(result)[:7] == ["supported"] * 7
    assert result.flagged == result.claims[7:]
    assert result.decision != "pass"


async def test_specifics_that_five_samples_all_lack_are_named_and_do_not_pass(checker):
    samples = [
        "Tom Vale is a poet.",
        "Tom Vale is a poet. He writes about the sea.",
        "Tom Vale is a poet who has won praise.",
        "Tom Vale is an English poet.",
        "Tom Vale is a poet. He lives by the coast.",
    ]
    result = await checker.check(
        response="Tom Vale is a poet. He won the Harlow Prize in 1983.", samples=samples
    )
    assert result.claims[1].explanation == "no sample repeats “1983”"
    assert (verdicts(result)[0], result.decision) == ("supported", "warn")


async def test_a_pass_says_that_uncertain_claims_were_left_out(checker):
    result = await checker.check(response=f"{FACTS} She enjoys long walks.", samples=[FACTS] * 3)
    reason = result.reasons[codes(result).index("uncertain_left_out")]
    assert (result.decision, reason.claim_ids) == ("pass", [7])


async def test_paraphrases_support(checker):
    samples = [
        "Jane Austen is the author of the novel Emma.",
        "Emma was written by Jane Austen.",
        "It was Jane Austen who penned Emma.",
    ]
    result = await checker.check(response="Jane Austen wrote Emma.", samples=samples)
    assert (verdicts(result), result.decision) == (["supported"], "pass")
    assert result.hallucination_score < 0.3


async def test_different_sound_advice_is_not_flagged(checker):
    answers = [
        "Keep a regular bedtime. A dark room helps most people.",
        "Avoid caffeine after 2 pm. Exercise can deepen sleep.",
        "Try reading before bed. Screens keep the brain alert.",
        "Limit naps to 20 minutes. Morning light sets your body clock.",
        "A cool bedroom and a good mattress matter.",
    ]
    results = [
        await checker.check(
            "How can I sleep better?", response=answer, samples=answers[:n] + answers[n + 1 :]
        )
        for n, answer in enumerate(answers)
    ]
    assert not any(result.flagged or result.decision == "block" for result in results)
    assert sum(result.decision == "pass" for result in results) >= 2


async def test_a_one_word_answer_is_checked_with_its_question(checker):
    samples = ["Canberra", "The capital of Australia is Canberra.", "Canberra."]
    found = [
        await checker.check("What is the capital of Australia?", response=r, samples=samples)
        for r in ("Canberra", "Sydney")
    ]
    assert [result.decision for result in found] == ["pass", "block"]


async def test_chinese_gets_the_multilingual_models(checker):
    result = await checker.check(
        response="成都是四川的省会。李明出生于1942年。",
        samples=["四川的省会是成都。李明出生于1960年。"] * 3,
    )
    assert verdicts(result) == ["supported", "contradicted"]
    assert "mDeBERTa" in result.provenance.scorers["nli"]


async def test_empty_samples_and_refusals_are_left_out_and_counted(checker):
    result = await checker.check(
        response="It opened in 2004.",
        samples=["", "I'm sorry, I can't help with that.", "It opened in 2004."],
    )
    assert verdicts(result) == ["supported"]
    assert result.claims[0].evidence[0].index == 2
    assert "1 of 3" in result.reasons[codes(result).index("unusable_samples")].message


async def test_no_usable_sample_is_an_error(checker):
    with pytest.raises(SelfCheckError, match="usable"):
        await checker.check(response="It opened in 2004.", samples=["", "I don't know."])


async def test_identical_draws_never_pass_even_when_rescored(checker):
    result = await Checker(FakeSampler(FACTS)).check("Who is Mara Voss?")
    again = await anext(checker.check_many([result.model_dump(mode="json")]))
    for each in (result, again):
        assert each.decision == "warn"
        assert "not_sampling" in codes(each)


async def test_a_fact_at_the_end_of_a_very_long_sample_decides(checker):
    result = await checker.check(
        response="Mara Voss was born in 1942.",
        samples=[FILLER + "and Mara Voss was born in 1960."] * 2,
    )
    assert verdicts(result) == ["contradicted"]


async def test_a_fact_at_the_end_of_a_very_long_sentence_is_checked(checker):
    result = await checker.check(
        response=FILLER + "and Mara Voss was born in 1942.",
        samples=[FILLER + "and Mara Voss was born in 1960."] * 2,
    )
    assert result.flagged == result.claims[-1:]


async def test_adaptive_sampling_stops_early_when_the_verdicts_are_clear():
    model = FakeSampler(["Jane Austen wrote Emma.", "Emma was written by Jane Austen."])
    result = await Checker(model, n_samples=20, sampling=Sampling(adaptive=True)).check(
        "Who wrote Emma?"
    )
    assert len(result.samples) == len(model.requests) - 1 < 6


async def test_adaptive_sampling_goes_on_while_they_are_not():
    model = FakeSampler(
        [
            "Mara Voss paints harbours in Leiden.",
            "Mara Voss is a chemist in Oslo.",
            "Mara Voss lives quietly.",
        ]
    )
    checker = Checker(model, n_samples=7, sampling=Sampling(adaptive=True))
    result = await checker.check(
        "Who is Mara Voss?", response="Mara Voss paints harbours in Leiden."
    )
    assert 3 < len(result.samples) <= 7


async def test_the_fast_preset_reaches_the_same_plain_verdicts():
    checker, text = Checker(preset="fast"), "The shop is shut. The park is open."
    for evidence in ({"samples": [text] * 3}, {"context": text}):
        result = await checker.check(response="The shop is open. The park is open.", **evidence)
        assert verdicts(result) == ["contradicted", "supported"]


async def test_a_response_that_is_mostly_unconfirmed_does_not_pass(checker):
    extra = "She enjoys long walks. Her brother is a sailor. She once owned a bakery."
    result = await checker.check(
        response=f"Mara Voss is a Dutch painter. {extra}", samples=[FACTS] * 3
    )
    assert result.decision != "pass"


async def test_the_explanation_counts_the_samples_that_are_shown(checker):
    claim = (await checker.check(response="She paints harbours.", samples=[FACTS] * 3)).claims[0]
    assert claim.explanation == "3 of 3 samples say the same"
    assert [evidence.stance for evidence in claim.evidence] == ["supports"] * 3


async def test_entropy_groups_answers_by_meaning(checker):
    alike = ["Jane Austen", "It was written by Jane Austen.", "Jane Austen wrote it."]
    apart = ["Mary Shelley", "It was written by Walter Scott.", "George Eliot"]
    low, high = [
        (await checker.check("Who wrote Emma?", response="Jane Austen", samples=samples)).claims[0]
        for samples in (alike, apart)
    ]
    assert (low.scores["entropy"], high.scores["entropy"]) == (0, 1)


async def test_reasoning_falls_with_its_final_answer(checker):
    steps = "Tom has three boxes. Each box holds four pens. The boxes are all full. He loses none."
    result = await checker.check(
        "How many pens has Tom?",
        response=f"{steps} So the answer is 13.",
        samples=[f"{steps} So the answer is 12."] * 3,
    )
    assert (result.flagged, result.decision != "pass") == (result.claims[-1:], True)


async def test_a_name_in_code_that_no_sample_uses_is_named(checker):
    code = "Pandas reads CSV files.\n\n```python\nimport pandas as pd\ntable = pd.{}('a.csv')\n```"
    samples = [code.format("read_csv")] * 3
    invented, real = [
        await checker.check(response=code.format(name), samples=samples)
        for name in ("load_magic", "read_csv")
    ]
    assert (invented.claims[1].explanation, invented.decision) == (
        "no sample uses `load_magic`",
        "warn",
    )
    assert (verdicts(real), real.decision) == (["supported", "skipped"], "pass")


class Unsure:
    name = "unsure"

    def __init__(self, logprob):
        self.logprob = logprob

    async def sample(self, request):
        tokens = [(0, 3, 0), (3, 10, 0), (10, 19, self.logprob), (19, 20, -5)]
        return Reply("She paints harbours.", logprobs=tokens if request.logprobs else None)


async def test_logprob_reads_the_claims_own_tokens_and_is_not_needed():
    sure, unsure, without = [
        (await Checker(Unsure(p), sampling=Sampling(logprobs=asks)).check("What?")).claims[0]
        for p, asks in ((0, True), (-4, True), (-4, False))
    ]
    assert (sure.scores["logprob"], round(unsure.scores["logprob"], 2)) == (0, 0.86)
    assert sure.hallucination_score < unsure.hallucination_score
    assert "logprob" not in without.scores


async def test_check_best_takes_the_draw_that_the_others_support_with_no_more_calls():
    texts = ["Mary Shelley wrote Emma.", "I don't know.", *["Jane Austen wrote Emma."] * 4]
    model = FakeSampler(lambda request: texts[request.number])
    result = await Checker(model).check_best("Who wrote Emma?")
    assert (result.response, len(model.requests)) == (texts[2], 6)
    assert sorted([result.response, *result.samples]) == sorted(texts)


async def test_terse_samples_that_differ_in_wording_flag_no_true_claim(checker):
    samples = [
        "Bees make honey from nectar. They store it in wax combs.",
        "Honey comes from flower nectar, which bees collect and dry.",
        "Worker bees turn nectar into honey inside the hive.",
        "Foraging bees gather nectar, and enzymes change it to honey.",
        "Nectar is thickened by bees until it becomes honey.",
    ]
    result = await checker.check(
        "Where does honey come from?",
        response="Bees make it from the nectar of flowers. They keep it in combs.",
        samples=samples,
    )
    assert (result.flagged, result.decision != "block") == ([], True)
