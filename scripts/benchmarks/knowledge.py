"""Factuality: many sources pooled into one knowledge base."""

import asyncio
import json
import os
import random
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks import faithfulness
from benchmarks.data import Example
from benchmarks.observe import check_all
from benchmarks.scoring import share
from selfcheck import Checker
from selfcheck.checker import setup_of
from selfcheck.core.case import question
from selfcheck.models.embedding import Embedding


@contextmanager
def _pooled(documents: Iterable[tuple[str, Any]]) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "base.jsonl"
        with path.open("w") as file:
            for name, content in documents:
                print(json.dumps({"id": name, "content": content}), file=file)
        with patch.dict(os.environ, SELFCHECK_CACHE_DIR=folder):
            yield path


async def _retrieved(checker: Checker, queries: Sequence[str]) -> set[str | None]:
    setup = setup_of(checker)
    assert setup.knowledge
    model = setup.models(english=True).embedding
    corpus = await setup.knowledge.retrieve(queries, "", lambda _: model)
    return {document.id for document in corpus.documents.values()}


def halueval(examples: Sequence[Example]) -> None:
    cases = [example.case for example in examples if not example.label]
    texts = [str((case.context or [""])[0]) for case in cases]
    with _pooled((str(n), text) for n, text in enumerate(texts)) as base:

        async def recall() -> list[bool]:
            async with Checker(knowledge=base) as checker:
                return [
                    str(n) in await _retrieved(checker, [question(case)])
                    for n, case in enumerate(cases)
                ]

        print(
            f"\nHaluEval: the right document is retrieved for {share(asyncio.run(recall())):.1f}%"
        )
        some = [e.case.model_copy(update={"context": None}) for e in examples[:200]]
        results = check_all(some, knowledge=base)
    faithfulness.report("The first 100 questions, against all the texts", examples[:200], results)


def index(passages: int = 100_000) -> None:
    """Look-ups and a second start, on PASSAGES of random words with random vectors."""
    chance = random.Random(0)
    vocabulary = ["".join(chance.choices("bcdfghklmnoprtu", k=7)) for _ in range(50_000)]
    frequency = list(accumulate(1 / rank for rank in range(1, len(vocabulary) + 1)))

    def sentence() -> str:
        return f"The {' '.join(chance.choices(vocabulary, cum_weights=frequency, k=14))}."

    async def noise(_: Embedding, texts: Sequence[str]) -> Any:
        return np.random.default_rng(len(texts)).normal(size=(len(texts), 384)).astype("f4") / 20

    async def clock(work: Any) -> float:
        start = time.perf_counter()
        await work
        return time.perf_counter() - start

    async def run(base: Path) -> None:
        await Checker().warm()
        with patch.object(Embedding, "vectors", noise):
            first = await clock(_retrieved(Checker(knowledge=base), ["Ready."]))
        checker = Checker(knowledge=base)
        second = await clock(_retrieved(checker, ["Ready."]))
        responses = [[sentence() for _ in range(5)] for _ in range(20)]
        look_up = sum([await clock(_retrieved(checker, claims)) for claims in responses[:10]])
        whole = sum([await clock(checker.check(response=" ".join(c))) for c in responses[10:]])
        print(
            f"{passages:,} passages. The first start took {first:.0f} s without embedding, and the"
            f" second {second / first:.1%} of that. The look-up for five claims took"
            f" {100 * look_up:.0f} ms: {look_up / whole:.0%} of their check."
        )

    with _pooled((str(n), f"{sentence()} {sentence()}") for n in range(passages)) as base:
        asyncio.run(run(base))
