import asyncio
from functools import partial

import pytest
from openai import AsyncOpenAI

from selfcheck import Checker
from selfcheck.samplers.identity import identity


async def ask(messages, year, client=None):
    return f"It opened in {year}."


def closure(year):
    settings = {"year": year}

    async def model(messages):
        return await ask(messages, **settings)

    return model


class Model:
    def __init__(self, year):
        self.year = year

    async def __call__(self, messages):
        return await ask(messages, self.year)


@pytest.mark.parametrize(
    "make",
    [
        lambda year: partial(ask, year=year),
        lambda year: partial(ask, year=year, client=AsyncOpenAI(api_key="unused")),
        closure,
        Model,
        lambda year: Model(year).__call__,
        lambda year: lambda messages, year=year: ask(messages, year),
        {1: lambda _: asyncio.sleep(0, "It opened in 1."), 2: lambda _: ask([], 2)}.get,
    ],
    ids=["partial", "client", "closure", "object", "method", "default", "lambda"],
)
async def test_functions_of_one_name_get_their_own_replies_from_the_cache(make, tmp_path):
    found = []
    for year in (1, 2, 1):
        async with Checker(make(year), scorers=["ngram"], cache=tmp_path / "c.db") as checker:
            result = await checker.check("When?")
        found.append((result.response, result.usage.calls))
    assert found == [("It opened in 1.", 6), ("It opened in 2.", 6), ("It opened in 1.", 0)]


def test_a_function_that_its_name_identifies_keeps_its_keys():
    assert identity(ask) is None


def test_clients_of_two_servers_differ():
    clients = [AsyncOpenAI(api_key="unused", base_url=f"http://127.0.0.1/{n}") for n in "ab"]
    assert len({identity(partial(ask, client=client)) for client in clients}) == 2


def test_a_function_that_counts_its_calls_stays_itself():
    calls = []
    first = identity(model := lambda messages: calls.append(messages))
    model([])
    assert identity(model) == first
