from xml.etree import ElementTree

from selfcheck import Span
from tests.helpers import result_of


def test_a_notebook_shows_the_response_as_text_with_the_words_at_fault_marked():
    response = '😀 <script>"x"</script> costs $5 & up.'
    result = result_of(flagged=True, response=response)
    at = response.index("$5")
    claim = result.claims[0].model_copy(
        update={"spans": [Span(at, at + 2)], "explanation": '"><img src=x>'}
    )
    html = result.model_copy(update={"claims": [claim]})._repr_html_()
    page = ElementTree.fromstring(html.replace("<br>", "<br/>"))
    assert not {element.tag for element in page.iter()} & {"script", "img"}
    assert "".join(page.find(".//mark").itertext()) == response
    assert [element.text for element in page.findall(".//u/b")] == ["$5"]
    assert "context 1: It is blue." in "".join(page.itertext())


def test_a_result_without_claims_shows_its_status_and_response():
    html = result_of(status="failed")._repr_html_()
    assert "failed" in html
    assert "It is red." in html
