import pytest

from selfcheck import Checker, Document, InputError, SelfCheckError
from selfcheck.knowledge import files
from tests.helpers import codes, verdicts, write_lines

BRIDGE = "# Harbour Bridge\n\nThe Harbour Bridge is made of steel. It opened in 2004."


@pytest.fixture
def base(tmp_path):
    (root := tmp_path / "base" / "city").mkdir(parents=True)
    (root / "bridge.md").write_text(BRIDGE)
    write_lines(
        root.parent / "people.jsonl",
        [
            {
                "id": "a",
                "title": "Jan Berg (chemist)",
                "text": "Jan Berg is a chemist. He was born in 1950.",
                "trusted": True,
            },
            {
                "id": "b",
                "title": "Jan Berg (footballer)",
                "text": "Jan Berg is a footballer. He was born in 1990.",
            },
            {"id": "c", "content": "Mara Voss was born in 1960.", "trusted": False},
        ],
    )
    return root.parent


async def test_claims_are_supported_contradicted_or_without_evidence(base):
    response = (
        "The Harbour Bridge is made of steel. The Harbour Bridge opened in 1990. Otters hold hands"
        " at night."
    )
    result = await Checker(knowledge=base).check(response=response)
    assert (result.method, verdicts(result)) == (
        "factuality",
        ["supported", "contradicted", "unsupported"],
    )
    evidence = result.claims[1].evidence[0]
    assert (evidence.kind, evidence.document_id) == ("knowledge", "city/bridge.md")
    assert BRIDGE[evidence.start : evidence.end] == "It opened in 2004."


async def test_a_namesakes_page_is_no_evidence(base):
    checker = Checker(knowledge=base)
    assert verdicts(
        await checker.check(response="Jan Berg is a chemist. He was born in 1990.")
    ) == ["supported", "contradicted"]
    assert verdicts(await checker.check(response="Lena Voss was born in 1975.")) == ["unsupported"]


async def test_a_chinese_base(tmp_path):
    (path := tmp_path / "成都.txt").write_text(
        "成都是四川的省会。成都地铁于2010年开通。", encoding="utf-8"
    )
    result = await Checker(knowledge=path).check(
        response="四川的省会是成都。成都地铁于2015年开通。"
    )
    assert verdicts(result) == ["supported", "contradicted"]


@pytest.mark.parametrize(
    ("context_year", "response_year", "diagnosis", "decision"),
    [
        (1990, 1990, "faithful_but_false", "block"),
        (2004, 1990, "unfaithful", "block"),
        (1990, 2004, "true_but_not_from_context", "block"),
        (2004, 2004, None, "pass"),
    ],
)
async def test_the_fault_is_laid_at_retrieval_or_generation(
    base, context_year, response_year, diagnosis, decision
):
    said = "The Harbour Bridge opened in {}.".format
    result = await Checker(knowledge=base).check(
        response=said(response_year), context=said(context_year), risk="high"
    )
    found = {"faithful_but_false", "unfaithful", "true_but_not_from_context"} & set(codes(result))
    assert (found, result.decision) == ({diagnosis} - {None}, decision)
    assert result.support == (context_year == response_year)
    assert [check.method for check in result.cross_checks] == ["factuality"]


async def test_trust_is_a_column_of_its_own(base):
    result = await Checker(knowledge=base).check(
        response="Jan Berg is a chemist. Mara Voss was born in 1960."
    )
    assert (result.support, result.trusted_support) == (1, 0.5)
    assert result.reasons[codes(result).index("untrusted_source")].claim_ids == [1]


async def test_only_changed_files_are_indexed_again(base, monkeypatch):
    claim, read, original = "The Harbour Bridge opened in 2004.", [], files.read
    await Checker(knowledge=base).check(response=claim)
    monkeypatch.setattr(files, "read", lambda name, path: read.append(name) or original(name, path))
    assert verdicts(await Checker(knowledge=base).check(response=claim)) == ["supported"]
    (base / "city/bridge.md").write_text(BRIDGE.replace("2004", "2005"))
    assert verdicts(await Checker(knowledge=base).check(response=claim)) == ["contradicted"]
    (base / "city/bridge.md").rename(base / "bridge.pdf")
    result = await Checker(knowledge=base).check(response=claim)
    assert (verdicts(result), "files_ignored" in codes(result), read) == (
        ["unsupported"],
        True,
        ["city/bridge.md"],
    )


async def test_a_users_retriever_is_asked_for_each_claim():
    asked = []

    async def retriever(query, k):
        asked.append((query, k))
        return [Document("The sky is blue.", id="sky")] if "sky" in query else []

    result = await Checker(knowledge=retriever).check(response="The sky is blue. Pigs can fly.")
    assert verdicts(result) == ["supported", "unsupported"]
    assert asked == [("The sky is blue.", 3), ("Pigs can fly.", 3)]


async def test_a_retriever_that_raises_is_an_error():
    async def retriever(query, k):
        raise OSError("index offline")

    with pytest.raises(SelfCheckError, match="index offline"):
        await Checker(knowledge=retriever).check(response="The sky is blue.")


@pytest.mark.parametrize(
    ("name", "content", "named"),
    [
        ("a.txt", b" ", "no text"),
        ("a.txt", b"caf\xe9", "UTF-8"),
        ("a.jsonl", b'{"text": "ok"}\n{', "line 2"),
    ],
)
async def test_an_empty_or_unreadable_base_is_an_error(tmp_path, name, content, named):
    (root := tmp_path / "base").mkdir()
    (root / name).write_bytes(content)
    with pytest.raises(InputError, match=named):
        await Checker(knowledge=root).check(response="The sky is blue.")


async def test_a_row_whose_text_is_null_says_nothing(tmp_path):
    rows = [{"title": "The sky is blue", "text": None}, {"text": "Otters eat fish."}]
    write_lines(path := tmp_path / "base.jsonl", rows)
    result = await Checker(knowledge=path).check(response="The sky is blue.")
    assert verdicts(result) == ["unsupported"]
