import pytest
from hypothesis import given
from hypothesis import strategies as st

from selfcheck import Span
from selfcheck.report.markup import pieces
from tests.helpers import result_of


def sketch(response, claimed, fault=""):
    """Elements as tag(...), the claim as {...}, its words at fault as !..., and its reason as ?."""
    start = response.rindex(claimed)
    spans = [Span(at := start + claimed.index(fault), at + len(fault))] if fault else []
    fields = {"text": claimed, "start": start, "end": start + len(claimed), "spans": spans}
    claim = result_of(flagged=True).claims[0].model_copy(update=fields)

    def drawn(piece):
        if "text" not in piece:
            return f"{piece['open']}(" if "open" in piece else "?" if "why" in piece else ")"
        text = "!" * ("fault" in piece) + piece["text"]
        return f"{{{text}}}" if "claim" in piece else text

    return "".join(map(drawn, pieces(response, [claim]))).replace("}{", "")


@pytest.mark.parametrize(
    ("response", "claimed", "fault", "shown"),
    [
        ("It is 5. It is 5.", "It is 5.", "5", "p(It is 5. {It is !5.}?)"),
        (
            "# 😀\r\n\r\n1. It is **5** kg.",
            "It is **5** kg.",
            "5",
            "h1(😀)ol(li({It is }strong({!5}){ kg.}?))",
        ),
        ("[A](http://a.b/Red) Red.", "Red.", "", "p(u(A) {Red.}?)"),
        ("A \\* &amp; `b`.", "&amp; `b`", "", "p(A * {& }code({b}?).)"),
        (
            "|a|b|\n|-|-|\n|5|5|\n|5|6|",
            "|5|6|",
            "6",
            "table(thead(tr(th(a)th(b)))tbody(tr(td(5)td(5))tr(td({5})td({!6}?))))",
        ),
        ("```py\npy = 1\n```", "py = 1", "", "pre({py = 1}?\n)"),
        ("One\n<b>Two</b>", "<b>Two</b>", "", "p(Onebr(){<b>Two</b>}?)"),
        ('[A](b "It is red.")', "It is red.", "", "p(u(A))p({It is red.}?)"),
    ],
)
def test_a_mark_stays_on_its_words_in_markdown(response, claimed, fault, shown):
    assert sketch(response, claimed, fault) == shown


@given(st.lists(st.sampled_from([*"a \n\r\t\0*_`|-#>[]()!<\\", "```", "1. ", "|-|\n", "&lt;"])))
def test_any_text_gives_whole_and_harmless_elements(parts):
    found = pieces("".join(parts), [])
    tags = [piece["open"] for piece in found if "open" in piece]
    assert len(tags) == sum("close" in piece for piece in found)
    harmless = "p br hr h1 h2 h3 h4 h5 h6 ul ol li em strong s u code pre blockquote"
    assert set(tags) <= {*harmless.split(), "table", "thead", "tbody", "tr", "th", "td"}
