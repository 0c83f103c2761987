from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from selfcheck.claims.reader import Reader
from selfcheck.text.language import detect
from selfcheck.text.windows import windows
from selfcheck.text.words import terms

MARKDOWN = """# Key points

Sure! Here is a summary:

- It is in Paris
- **Height:** 330 m
1. It opened in 1889.
2. It is made of iron.

| level | height |
|---|---|
| first | 57 m |

```python
print("It is 5 m tall.")
```

Let me know if you need more."""


def checked(text, **options):
    return [text[u.start : u.end] for u in Reader(text, **options).read() if u.asserts]


@pytest.mark.parametrize(
    "sentences",
    [
        ["Dr. A. B. Okafor joined the U.S. Navy in 1962.", " She earned $3.5 million."],
        ["成都是四川的省会。", "人口增长了3.5%！", "他说：“好的。”"],
        ["臺北是一座城市。", "他說：「人口很多。」", "面積不大。"],
        ["It opened in 2004.", " 大桥很长。", "Mr. Li built it."],
        ["It opened in 1931.[1]", " It has 102 floors [2]."],
        ["It opened in 1931. [1, 2]", " It is tall. (Passage 2)"],
        ["He moved to the U.S.", " He died there"],
        ["It weighs 5 g.", " Paris is big."],
        ["See No. 5 on p. 3, e.g. the map at https://a.org/x.Y for it.", " It is old."],
        ["It rains 🌧️.", "\r\nIt rains 🌧️."],
        ["The bridge was built by the engineers of the\ncity in 2004."],
        ["42."],
    ],
)
def test_sentences_are_split_by_their_own_rules(sentences):
    assert checked("".join(sentences), kind_of=lambda _: "claim") == [
        sentence.strip() for sentence in sentences
    ]


def test_markdown_items_and_rows_are_statements_and_the_rest_is_skipped():
    assert checked(MARKDOWN) == [
        "It is in Paris",
        "**Height:** 330 m",
        "It opened in 1889.",
        "It is made of iron.",
        "| first | 57 m |",
    ]
    assert "first: height is 57 m." in [each.text for each in Reader(MARKDOWN).read()]


@pytest.mark.parametrize(
    "text",
    [
        "Sure, the tower is 500 m tall.",
        "I'm not sure, but he died in 1990.",
        "I couldn't find that, he was born in Oslo.",
        "I cannot confirm it; the CEO is Kim.",
        "抱歉，资料中没有相关信息，但他生于1990年。",
        "Did you know that it is 500 m tall?",
        "## Revenue grew 10%",
        "**Paris**",
        "    It was built in 1889.",
        "Acme was founded in 1950 and sells:",
        "Since all sale items are refundable, follow these steps:",
        "Sale items are refundable, so here are the steps:",
        "由于特价商品可以退款，请按以下步骤操作：",
        "Thanks to the dam, the town has power.",
    ],
)
async def test_a_claim_cannot_hide_behind_a_courtesy_or_markup(checker, text):
    assert (await checker.check(response=text, context=[])).flagged


@pytest.mark.parametrize(
    ("question", "answer", "statement"),
    [
        ("What is the capital of France?", "Paris", "Paris is the capital of France."),
        ("Who wrote Emma?", "Jane Austen.", "Jane Austen wrote Emma."),
        ("When did the bridge open?", "2004", "The bridge open in 2004."),
        ("Is the museum open on Sundays?", "No.", "The museum is not open on Sundays."),
        ("四川的省会是哪里？", "成都", "四川的省会是成都。"),
        ("试用期可以休年假吗？", "可以。", "试用期可以休年假。"),
        ("试用期可以休年假吗？", "不可以。", "试用期不可以休年假。"),
    ],
)
def test_a_short_answer_is_read_with_its_question(question, answer, statement):
    assert [each.text for each in Reader(answer, question=question).read()] == [statement]


@pytest.mark.parametrize(
    ("sentence", "statements"),
    [
        (
            "Acme makes tyres and employs 500 people.",
            ["Acme makes tyres", "Acme employs 500 people."],
        ),
        (
            "According to passage 3, Luma has a bar [1], but it is closed.",
            ["Luma has a bar", "Luma is closed."],
        ),
        (
            "系统在双11期间开启了二级缓存并限流5000 QPS。",
            ["系统在双11期间开启了二级缓存", "系统限流5000 QPS。"],
        ),
        ("It sells salt and pepper.", ["It sells salt and pepper."]),
        (
            "If it rains, the park is shut and it is free.",
            ["If it rains, the park is shut and it is free."],
        ),
    ],
)
def test_compound_sentences_become_self_contained_statements(sentence, statements):
    assert [each.text for each in Reader(sentence, atomic=True).read()] == statements


def test_a_users_own_spacy_pipeline_decides_the_boundaries():
    import spacy

    nlp = spacy.blank("en")
    nlp.add_pipe("sentencizer", config={"punct_chars": [";"]})
    assert checked("It is old; it is big. It is red.", nlp=nlp) == [
        "It is old;",
        "it is big. It is red.",
    ]


PIECES = [
    *"\n\r。！？.,;|#*`[]>-1 a中“”\x0b\x85\u2028",
    "\r\n",
    "```",
    "Dr. ",
    " and is ",
    "It was ",
    "[1]",
    "并",
    "|---|\n",
    "1. ",
]


@given(
    st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=40).map("".join), st.booleans()
)
def test_offsets_slice_any_text_in_order(text, atomic):
    found = Reader(text, question="Who?", atomic=atomic).read()
    assert all(0 <= each.start < each.end <= len(text) for each in found)
    assert all(one.end <= other.start for one, other in pairwise(found))


@given(
    st.lists(
        st.sampled_from(
            [
                "Acme is big",
                ", and ",
                " and ",
                "has 5 shops",
                "; ",
                "it was sold",
                "并",
                "系统开启缓存",
            ]
        ),
        min_size=1,
        max_size=8,
    )
)
def test_no_word_vanishes_when_a_sentence_is_cut(parts):
    text = " ".join(parts)
    assert set(terms(" ".join(checked(text, atomic=True, kind_of=lambda _: "claim")))) == set(
        terms(text)
    )


@given(st.text("ab ,", min_size=400, max_size=1500), st.integers(0, 1400))
def test_any_short_stretch_stands_whole_in_some_window(text, start):
    text = f"x{text}x"
    start = min(start, len(text) - 100)
    stretch = text[start : start + 100].strip()
    assert any(stretch in text[a:b] for a, b in windows(text))


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("Li Bai (李白) was a poet of the Tang era.", "en"),
        ("Charles de Gaulle Airport", "en"),
        ("Vaswani et al., Devlin et al., van der Maaten et al.", "en"),
        ("系统限流5000 QPS。", "zh"),
        ("Paris est la capitale de la France.", "other"),
        ("これは東京の橋です。", "other"),
    ],
)
def test_languages_are_told_apart(text, language):
    assert detect(text).code == language
