import pytest

from selfcheck.evidence.passages import passages


def readings(text):
    found = passages(text, "context", 0)
    assert all(text[p.start : p.end] == p.text for p in found)
    return [p.reading for p in found]


@pytest.mark.parametrize(
    "table",
    [
        "store,units\nLeeds,120\nCorfu,80",
        'store,units\r\n"Leeds",120\r\n"Corfu",80',
        "store;units\nLeeds;120\nCorfu;80",
        "store\tunits\nLeeds\t120\nCorfu\t80",
        "store | units\nLeeds | 120\nCorfu | 80",
        "store | units\n--- | ---\nLeeds | 120\nCorfu | 80",
        "```csv\nstore,units\nLeeds,120\nCorfu,80\n```",
    ],
)
def test_a_row_carries_its_header_whatever_the_delimiter(table):
    assert readings(f"We counted.\n\n{table}\n\nThat is all.") == [
        "We counted.",
        "Leeds: units is 120.",
        "Corfu: units is 80.",
        "That is all.",
    ]


@pytest.mark.parametrize(
    "prose",
    [
        "We sold 1,200 units\nThey sold 1,300 units\nHe sold 2,400 units",
        "Yes, we deliver\nNo, it costs extra\nWell, ask again",
        "他来了,我走了\n天黑了,下雨了\n风大了,灯灭了",
    ],
)
def test_lines_of_prose_with_commas_are_no_table(prose):
    assert readings(prose) == prose.splitlines()


def test_a_labelled_figure_carries_the_scale_of_its_caption():
    found = readings("All figures in $ millions.\nRevenue: 742\nFounded: 1998")
    assert found[1:] == ["Revenue: 742 ($742 million)", "Founded: 1998"]
