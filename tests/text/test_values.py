import pytest
from hypothesis import given
from hypothesis import strategies as st

from selfcheck.values.compare import Values, respell
from selfcheck.values.quantities import find


def borne(source, claim):
    claimed = find(claim)
    assert claimed
    return all(map(Values(find(source)).hold, claimed))


@pytest.mark.parametrize(
    ("source", "claim"),
    [
        ("1,200,000 users", "1.2 million users"),
        ("1,234,567 users", "1.2 million users"),
        ("一万人", "10000人"),
        ("3.5亿元", "350 million yuan"),
        ("百分之三点五", "3.5 percent"),
        ("two hundred and five", "205"),
        ("5 March 2021", "March 5, 2021"),
        ("2021-03-05", "2021年3月"),
        ("5 March 2021", "in 2021"),
        ("二〇〇四年", "2004"),
        ("9.8 kg", "about 10 kg"),
        ("1,050 people", "more than 1,000 people"),
        ("5000 mg", "5 g"),
        ("17:0", "5 PM"),
        ("$3M to $5M", "$3-5 million"),
        ("1914 to 1918", "1914–18"),
        ("XR-500", "XR500"),
        ("1.234,5 kg", "1,234.5 kg"),
        ("90 minutes", "an hour and a half"),
        ("1 hour 30 minutes", "90 min"),
        ("-4 °C", "零下4摄氏度"),
        ("储存温度为-20℃", "零下20摄氏度"),
        ("-10℃至-5℃", "-5 °C"),
        ("20℃-30℃", "30 °C"),
        ("３天-5天", "5 days"),
        ("１２０人", "120 people"),
        ("half of the voters", "50%"),
        ("三分之二", "two thirds of them"),
    ],
)
def test_equal_values_match_in_any_spelling(source, claim):
    assert borne(source, claim)


@pytest.mark.parametrize(
    ("source", "claim"),
    [
        ("5 mg", "5 g"),
        ("5 mW", "5 MW"),
        ("35 MPa", "35 mPa"),
        ("80 Mb/s", "80 MB/s"),
        ("5 Mb", "5 MB"),
        ("9.8 kg", "10 kg"),
        ("$5", "€5"),
        ("5 million", "5 billion"),
        ("-5 °C", "5 °C"),
        ("5 March 2021", "6 March 2021"),
        ("March 2021", "5 March 2021"),
        ("in 2004", "about 2010"),
        ("9 AM", "9 PM"),
        ("XR-500", "XR-600"),
        ("under 50 kg", "over 50 kg"),
        ("50 minutes", "less than half an hour"),
        ("5 mAh", "5 MAh"),
        ("储存温度为-20℃", "20℃"),
        ("三万人", "三千人"),
        ("the second half of the year", "50%"),
    ],
)
def test_different_values_do_not(source, claim):
    assert not borne(source, claim)


def test_the_premise_is_respelled_only_where_values_are_equal():
    assert (
        respell("It has twelve rooms and 3 bars.", "It has 12 rooms and 4 bars.")
        == "It has 12 rooms and 3 bars."
    )


@given(
    st.lists(
        st.sampled_from(
            [*"0123456789.,-:/$% 万亿点年月十一〇", "million", "May", " to ", "kg", "two"]
        )
        | st.text(max_size=2),
        max_size=20,
    ).map("".join)
)
def test_quantities_lie_within_any_text_and_bear_themselves(text):
    for quantity in find(text):
        assert 0 <= quantity.start < quantity.end <= len(text)
        assert Values([quantity]).hold(quantity)
