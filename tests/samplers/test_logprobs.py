import pytest
from hypothesis import given
from hypothesis import strategies as st

from selfcheck import Case, Checker, Sampling
from selfcheck.checker import setup_of
from selfcheck.pipeline.draw import Draws
from selfcheck.samplers.logprobs import located
from tests.provider import ANSWER


async def drawn(model, cache=None, samples=1, prompt="Who?", **settings):
    sampling = Sampling(logprobs=True, **settings)
    async with Checker(model, sampling=sampling, cache=cache) as checker:
        draws = Draws.of(Case(prompt=prompt), setup_of(checker))
        await draws.draw(response=True, up_to=samples)
    return draws


@given(st.text("aé成😀", min_size=1), st.integers(1, 5))
def test_each_token_covers_the_characters_that_its_bytes_belong_to(text, size):
    data = text.encode()
    pieces = [data[at : at + size] for at in range(0, len(data), size)]
    spans = located(text, [(piece, -1.0) for piece in pieces])
    for piece, (start, end, _) in zip(pieces, spans, strict=True):
        assert piece in text[start:end].encode()
        assert end - start <= len(piece)
    assert {n for start, end, _ in spans for n in range(start, end)} == set(range(len(text)))


def test_tokens_outside_the_text_are_left_out_and_another_text_has_none():
    tokens = [(b"Yes?", -1), (b"</think>", -2), (b" Yes", -3), (b".", float("-inf")), (b"", -4)]
    assert located("Yes.", tokens) == [(0, 3, -3), (3, 4, -9999)]
    assert located("No.", tokens) is None


async def test_only_the_response_has_them_past_its_reasoning_and_the_cache_keeps_them(
    provider, tmp_path
):
    provider.answer = lambda _: "<think>a</think>成都 is"
    first, second = [await drawn("openai:llama", tmp_path / "c.db") for _ in range(2)]
    assert first.response == "成都 is"
    assert first.logprobs == second.logprobs == [(0, 2, -4), (1, 4, -5), (4, 5, -6)]
    assert sorted("logprobs" in body for body in provider.bodies) == [False, True]


@pytest.mark.parametrize("model", ["openai:gpt-6-luna", "anthropic:claude-haiku-5-5"])
async def test_a_model_without_them_still_answers_and_the_result_says_so(provider, model):
    draws = await drawn(model)
    assert (draws.response, draws.logprobs) == (ANSWER, None)
    assert "logprobs" in draws.reasons(ANSWER)[0].message


async def test_a_local_model_gives_them_for_every_character():
    model = "local:HuggingFaceTB/SmolLM2-135M-Instruct"
    draws = await drawn(model, samples=0, prompt="成都是四川的省会。成都是", max_tokens=7)
    covered = {n for start, end, _ in draws.logprobs for n in range(start, end)}
    assert not draws.response.isascii()
    assert covered == set(range(len(draws.response.rstrip("\ufffd"))))
    assert all(-15 < logprob < 0 for _, _, logprob in draws.logprobs)


def test_the_flag_asks_for_them(provider, cli):
    done = cli("check", "Who?", "--model", "openai:llama", "--scorer", "ngram", "--logprobs")
    assert (done.code, sum("logprobs" in body for body in provider.bodies)) == (0, 1)
