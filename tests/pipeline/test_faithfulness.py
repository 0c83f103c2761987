import pytest

from selfcheck import Checker, Document, Policy
from selfcheck.models.embedding import Embedding
from selfcheck.models.entailment import Entailment
from tests.helpers import codes, verdicts

TEN = [
    f"The {thing} is {colour}."
    for thing, colour in zip(
        "door roof wall gate lamp sofa desk boat barn fence".split(),
        "red grey white black green blue brown yellow pink orange".split(),
        strict=True,
    )
]


@pytest.mark.parametrize(
    ("context", "response", "verdict", "error_type"),
    [
        ("Revenue grew 5%.", "Revenue grew 10%.", "contradicted", "number"),
        ("Revenue grew 5%. Costs fell 10%.", "Revenue grew 10%.", "contradicted", "number"),
        ("The dose is 5 mg.", "The dose is 5 g.", "contradicted", "number"),
        ("The XR-500 is waterproof.", "The XR-600 is waterproof.", "contradicted", "number"),
        ("The museum was built in 1930.", "博物馆建于1950年。", "contradicted", "number"),
        ("大桥于2004年通车。", "The bridge opened in 2010.", "contradicted", "number"),
        ("The museum was built in 1930.", "他出生于1950年。", "unsupported", "number"),
        ("The firm did not lay off staff.", "The firm laid off staff.", "contradicted", "logic"),
        ("Acme bought Borealis.", "Borealis bought Acme.", "contradicted", "relation"),
        ({"name": "Luma", "parking": False}, "Luma has parking.", "contradicted", "logic"),
        ('{"name": "Luma", "parking": null}', "Luma has no parking.", "unsupported", "fabrication"),
        ("The battery holds 60 kWh.", "Lisbon is a city.", "unsupported", "fabrication"),
        ("The lease runs for two years.", "Cats are mammals.", "unsupported", "fabrication"),
        ("The sky is blue.", "Water boils when heated.", "unsupported", "fabrication"),
        (
            "The bakery opened last spring.",
            "The bakery was opened by Tom Reed.",
            "unsupported",
            "entity",
        ),
        ([], "The sky is blue.", "unsupported", "fabrication"),
        ("", "The sky is blue.", "unsupported", "fabrication"),
        ([""], "The sky is blue.", "unsupported", "fabrication"),
    ],
)
async def test_faults_are_flagged_and_typed(checker, context, response, verdict, error_type):
    result = await checker.check(response=response, context=context)
    assert [(claim.verdict, claim.error_type) for claim in result.claims] == [(verdict, error_type)]
    assert result.decision in (["block"] if verdict == "contradicted" else ["warn", "block"])


@pytest.mark.parametrize(
    ("context", "response"),
    [
        ("The app has 1,200,000 users.", "The app has 1.2 million users."),
        ("活动有一万人参加。", "活动有10000人参加。"),
        ("会议因大雨被取消。", "由于下大雨，会议没有举行。"),
        ("It opened on 5 March 2021.", "It opened on March 5, 2021."),
        ("The house has twelve rooms.", "The house has 12 rooms."),
        ("It weighs 9.8 kg.", "It weighs about 10 kg."),
        ("The crates weigh 41, 44 and 47 kg.", "Each weighs between 40 and 50 kg."),
        (" ".join(TEN), f"{TEN[2]} {TEN[8]}"),
        ("The bridge opened in 2004.", "大桥于2004年通车。"),
        ("大桥于2004年通车。", "The bridge opened in 2004."),
        (
            ["The museum opens at nine.", "The cafe sells cakes."],
            "The museum opens at nine and the cafe sells cakes.",
        ),
        (TEN[:3], "1. According to Passage 3, the wall is white.\n2. The roof is grey [2]."),
        (
            {"name": "Luma", "parking": False, "OutdoorSeating": True},
            "Luma has outdoor seating but no parking.",
        ),
        ("She works for the World Health Organization.", "She works for the WHO."),
    ],
)
async def test_faithful_answers_pass_even_at_high_risk(checker, context, response):
    result = await checker.check(response=response, context=context, risk="high")
    assert (set(verdicts(result)), result.decision) == ({"supported"}, "pass")
    assert all(claim.evidence[0].stance == "supports" for claim in result.claims)


@pytest.mark.parametrize(
    ("response", "is_wrong"),
    [
        ("Tea and coffee are not served.", False),
        ("While it does not serve tea, Luma Cafe does offer cake.", False),
        ("It has a lot of cake.", False),
        ("Tea is served and coffee is not.", True),
    ],
)
async def test_a_negation_covers_its_own_clause_and_no_other(response, is_wrong):
    record = {"name": "Luma", "tea": False, "coffee": False, "cake": True, "lot": False}
    result = await Checker(scorers=["numbers"]).check(response=response, context=record, risk="low")
    assert (verdicts(result) == ["contradicted"]) == is_wrong


async def test_chinese_claims_are_split_and_judged_apart(checker):
    overstated = await checker.check(
        response="系统保证无上限并发。", context="系统最高支持1000并发。"
    )
    assert overstated.flagged
    added = await checker.check(
        response="系统在双11期间开启了二级缓存并限流5000 QPS。",
        context="系统在双11期间开启了二级缓存。",
    )
    assert verdicts(added) == ["supported", "unsupported"]


@pytest.mark.parametrize("padding", range(340, 520, 30))
async def test_an_exception_holds_wherever_a_windows_edge_falls(checker, padding):
    context = (
        ("the trial ran in many clinics " * 20)[:padding]
        + " and it is approved for adults, but not for children, "
        + "and more work is planned " * 12
    )
    assert verdicts(
        await checker.check(response="It is approved for children.", context=context)
    ) == ["contradicted"]


async def test_evidence_points_to_the_one_document_that_holds_the_fact(checker):
    context = [Document(text, id=f"d{n}") for n, text in enumerate(TEN)]
    evidence = (await checker.check(response=TEN[6], context=context)).claims[0].evidence[0]
    assert (evidence.kind, evidence.index, evidence.document_id) == ("context", 6, "d6")


async def test_a_fact_at_the_end_of_a_hundred_pages_is_found_and_embedded_once(
    checker, monkeypatch
):
    context = " ".join(TEN * 1200) + " The vault code was changed by the night porter."
    result = await checker.check(
        response="The night porter changed the vault code.", context=context
    )
    evidence = result.claims[0].evidence[0]
    assert verdicts(result) == ["supported"]
    assert context[evidence.start : evidence.end] == evidence.text == context[-47:]
    embedded, vectors = [], Embedding.vectors
    monkeypatch.setattr(
        Embedding, "vectors", lambda self, texts: embedded.extend(texts) or vectors(self, texts)
    )
    await checker.check(response="The vault has a code.", context=context)
    assert embedded == ["The vault has a code."]


@pytest.mark.parametrize(
    ("mark", "fault"),
    [
        ("[1]", None),
        ("[2]", "citation"),
        ("[9]", "citation"),
        ("【2】", "citation"),
        ("[1, 3]", "citation"),
    ],
)
async def test_a_citation_must_point_to_the_document_that_bears_the_claim(checker, mark, fault):
    context = ["The bridge opened in 2004.", "The cafe sells cakes.", "Otters eat fish."]
    claim = (
        await checker.check(response=f"The bridge opened in 2004 {mark}.", context=context)
    ).claims[0]
    assert (claim.verdict, claim.error_type) == ("unsupported" if fault else "supported", fault)


@pytest.mark.parametrize(
    ("context", "blocks"),
    [("The fee is waived for members.", False), ("The fee for 2021 is waived for members.", True)],
)
async def test_a_number_from_the_question_is_no_fault_unless_the_context_disputes_it(
    checker, context, blocks
):
    result = await checker.check(
        "What is the fee for 2024?",
        response="The fee for 2024 is waived for members.",
        context=context,
        risk="high",
    )
    assert ("number" in codes(result)) == blocks


@pytest.mark.parametrize(
    ("role", "text", "context", "risk", "supported"),
    [
        ("system", "The shop closes at 6 pm.", TEN[0], "high", True),
        ("tool", "The shop closes at 6 pm.", TEN[0], "medium", True),
        ("user", "The shop closes at 6 pm.", TEN[0], "medium", True),
        ("user", "The shop closes at 6 pm.", TEN[0], "high", False),
        ("user", "The shop closes at 6 pm.", [], "medium", False),
        ("user", "Is it true that the shop closes at 6 pm?", TEN[0], "medium", False),
        ("assistant", "The shop closes at 6 pm.", TEN[0], "medium", False),
        ("system", "The shop closes at 6 pm.", "The shop closes at 9 pm.", "medium", False),
    ],
)
async def test_which_turns_of_the_prompt_can_support_a_claim(
    checker, role, text, context, risk, supported
):
    prompt = [{"role": role, "content": text}, {"role": "user", "content": "When?"}]
    claim = (
        await checker.check(prompt, response="The shop closes at 6 pm.", context=context, risk=risk)
    ).claims[0]
    assert (claim.verdict == "supported") == supported
    assert not supported or claim.evidence[0].kind == "prompt"


async def test_a_wrong_number_blocks_from_high_up_whatever_the_support():
    case = {"response": " ".join(TEN) + " It costs $40.", "context": TEN, "risk": "high"}
    lenient = {"thresholds": {"high": 0.5}}
    assert (await Checker(policy=Policy(**lenient)).check(**case)).decision == "block"
    assert (
        await Checker(policy=Policy(**lenient, numbers="flag")).check(**case)
    ).decision == "review"


async def test_the_policy_can_block_a_number_before_any_model_runs(monkeypatch):
    for model in (Embedding, Entailment):
        monkeypatch.delattr(model, "run")
    checker = Checker(policy=Policy(numbers="block_early"))
    result = await checker.check(
        response="Sales rose 11%. Staff cheered loudly.", context="Sales rose 6%.", risk="high"
    )
    assert (result.decision, verdicts(result)) == ("block", ["contradicted", "failed"])


@pytest.mark.parametrize("scorer", ["ngram", "bertscore", "numbers"])
async def test_shared_words_alone_never_support(scorer):
    result = await Checker(scorers=[scorer]).check(
        response="The dog bit the man.", context="The man bit the dog."
    )
    assert verdicts(result) == ["uncertain"]
    assert "uncalibrated" in codes(result)


async def test_another_language_is_checked_with_a_reason_that_says_so(checker):
    result = await checker.check(
        response="Le pont est dans la ville.", context="Le pont est dans la ville de Lyon."
    )
    assert verdicts(result) == ["supported"]
    assert "other_language" in codes(result)


@pytest.mark.parametrize(
    ("response", "explanation"),
    [
        ("The film has two aims: 1) to amuse; 2) to teach.", None),
        ("影片有两个目的：1）娱乐；2）教育。", None),
        ("The film is long (hours: 3).", "3 is not in the sources"),
        (
            "The film opens on May 19, 2023 in Peru and on May 17, 2023 in Chile.",
            "May 19, 2023 is not in the sources",
        ),
    ],
)
async def test_only_a_claimed_number_is_a_fault_and_it_is_named_rightly(response, explanation):
    context = "The film opens on May 19 in Peru and on May 17 in Chile."
    checker = Checker(scorers=["numbers"])
    claim = (await checker.check(response=response, context=context, risk="low")).claims[0]
    assert (claim.explanation if claim.error_type == "number" else None) == explanation


HOTELS = "出差住宿标准为一线城市每晚500元，其他城市每晚350元。"
FIRM = "星河科技成立于2015年。2024年公司营收为32亿元，同比增长15%。公司于2023年收购了云帆网络。"
REFUNDS = "Refunds take 5 to 7 business days."


@pytest.mark.parametrize(
    ("context", "wrong", "explanation", "right"),
    [
        (
            HOTELS,
            "一线城市的住宿标准是每晚350元。",
            "the source says 500元, not 350元",
            "其他城市的住宿标准是每晚350元。",
        ),
        (
            FIRM,
            "云帆网络于2023年收购了星河科技。",
            None,
            "星河科技于2023年收购了云帆网络。",
        ),
        (
            FIRM,
            "2024年公司营收四十二亿元。",
            "the source says 32亿元, not 四十二亿元",
            "2024年公司营收三十二亿元，同比增长百分之十五。",
        ),
        (
            REFUNDS,
            "Refunds arrive within 5 business days.",
            "5 is not in the sources as a limit",
            "Refunds take at most 7 business days.",
        ),
        (
            "Net income fell to $310 million from $365 million.",
            "Net income fell to $4 billion.",
            "the source says $310 million from $365 million, not $4 billion",
            "Net income fell to $310 million.",
        ),
    ],
)
async def test_a_value_or_a_name_from_the_source_must_stand_in_its_place(
    checker, context, wrong, explanation, right
):
    result = await checker.check(response=wrong, context=context)
    assert result.decision != "pass"
    assert explanation in (None, result.claims[0].explanation)
    assert (await checker.check(response=right, context=context)).decision == "pass"


@pytest.mark.parametrize(
    ("context", "response"),
    [
        (
            "The storm closed the port, the mayor, Ms Voss, said on the radio.",
            "The storm closed the port, the mayor, Lena Voss, said on the radio.",
        ),
        ("Some guests may need a visa to enter.", "Some guests may not need a visa to enter."),
    ],
)
async def test_half_a_name_or_an_added_negation_does_not_pass(checker, context, response):
    assert (await checker.check(response=response, context=context)).decision != "pass"


async def test_a_negation_never_passes_in_a_long_context_and_is_mostly_flagged(checker):
    filler = " ".join(f"Ferry {n} left the harbour with its cargo of timber." for n in range(40))
    flagged = 0
    for sound, denied in [
        ("The bridge is made of weathering steel.", "The bridge is not made of weathering steel."),
        ("Cyclists can use the lower deck.", "Cyclists cannot use the lower deck."),
        ("The toll booth accepts cash.", "The toll booth does not accept cash."),
        ("The lighthouse is open to visitors.", "The lighthouse is not open to visitors."),
    ]:
        right, wrong = [
            await checker.check(response=response, context=f"{filler} {sound}")
            for response in (sound, denied)
        ]
        assert (right.decision, wrong.decision != "pass") == ("pass", True)
        flagged += bool(wrong.flagged)
    assert flagged >= 3


async def test_a_doubtful_name_is_marked_with_what_is_made_up_around_it(checker):
    response = "The museum opened in spring with a speech by Ines Duarte about coral reefs."
    result = await checker.check(response=response, context="The museum opened in spring.")
    marked = " ".join(response[span.start : span.end] for span in result.claims[0].spans)
    assert ("Duarte" in marked, "coral" in marked, "museum" in marked) == (True, True, False)


async def test_a_denial_in_other_words_is_called_a_contradiction(checker):
    pairs = [
        ("The shop is shut on Sundays.", "The shop opens on Sundays."),
        ("The drug must not be used in pregnancy.", "The drug is safe in pregnancy."),
        ("No pets may enter the hotel.", "Pets are allowed."),
        ("The merger was called off in May.", "The merger went ahead."),
        ("Entry to the museum is free.", "Visitors pay to enter the museum."),
    ]
    results = [await checker.check(response=said, context=source) for source, said in pairs]
    assert all(result.decision != "pass" for result in results)
    assert sum(result.claims[0].verdict == "contradicted" for result in results) >= 4


@pytest.mark.parametrize(
    ("context", "response"),
    [
        (
            "Members may borrow up to six books for three weeks.",
            "Members may borrow up to six books for three months.",
        ),
        ("The course has 8 lessons and 2 exams.", "The course lasts 10 weeks."),
        ("The course has 8 lessons and 2 exams.", "The course lasts 16 weeks."),
        ("The course has 18 lessons and 12 exams.", "The course lasts 15 weeks."),
    ],
)
async def test_a_sum_does_not_take_a_unit_that_its_parts_lack(checker, context, response):
    result = await checker.check(response=response, context=context)
    assert result.decision != "pass"
    assert "follows from" not in result.claims[0].explanation


async def test_the_limits_of_two_rules_make_no_sum(checker):
    context = "Receipts are required for any expense over $25. Tips should not exceed 20%."
    result = await checker.check(response="A $20 taxi fare needs a receipt.", context=context)
    assert result.decision != "pass"
    assert "follows from" not in result.claims[0].explanation
