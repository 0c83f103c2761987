"""What a sentence is doing, by a fitted classifier over its words and their meaning."""

import re
import zlib
from functools import cache, lru_cache
from importlib.resources import files
from itertools import pairwise
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float32]
Kind = Literal[
    "claim", "general", "advice", "absence", "action", "inaction", "answer",
    "refusal", "courtesy", "transition", "question", "code", "reasoning", "citation",
]  # fmt: skip
_STATING: tuple[Kind, ...] = ("claim", "general", "advice", "absence", "action", "inaction")
ASSERTING = (*_STATING, "answer")
CLASSES: tuple[Kind, ...] = (*_STATING, "refusal", "courtesy", "transition", "question")
"""The classifier's. The other kinds come from structure."""
FIRST_SKIPPED = len(_STATING)
BUCKETS = 2**16
SKIPS = {"words": 0.85, "english": 0.55, "multilingual": 0.55}
"""For each classifier, how sure it must be that a sentence asserts nothing."""
_LONGEST = 600


def features(sentence: str) -> list[int]:
    tokens = re.findall(r"[A-Za-z]+|\d+|\S", sentence.replace("’", "'"))
    words = ["^", *("0" if token.isdigit() else token.lower() for token in tokens), "$"]
    pairs = [f"{a} {b}" for a, b in pairwise(words)]
    shapes = "".join("A" if t.istitle() else "a" if t.isalpha() else t[0] for t in tokens)
    found = {
        *words,
        *pairs,
        *(f"{pair} {word}" for pair, word in zip(pairs, words[2:], strict=False)),
        *(f"{a} _ {b}" for a, b in zip(words, words[2:], strict=False)),
        *(part for word in words if len(word) > 4 for part in (f"{word[:5]}-", f"-{word[-3:]}")),
        f"#{min(len(tokens) // 3, 9)} {shapes[-1:]}",
        f"#{shapes[:3]}",
        f"#{min(shapes[1:].count('A'), 3)} capitals",
    }
    return sorted({zlib.crc32(feature.encode(errors="replace")) % BUCKETS for feature in found})


@cache
def _weights(name: str) -> Vector:
    """A row for each bucket, for each part of the meaning, and for the bias."""
    with (
        (files("selfcheck.claims") / "weights" / "kinds.npz").open("rb") as file,
        np.load(file) as z,
    ):
        return np.asarray(z[name], np.float32)


def _chances(sentence: str, name: str = "words", meant: Vector | None = None) -> Vector:
    rows, weights = features(sentence), _weights(name)
    odds = weights[rows].sum(0) / len(rows) ** 0.5 + weights[-1]
    odds += 0 if meant is None else np.einsum("i,ij->j", meant, weights[BUCKETS:-1])
    return np.asarray(np.exp(odds) / np.exp(odds).sum())


@lru_cache(maxsize=4096)
def is_plain_claim(sentence: str) -> bool:
    """By its words alone, so that no model need read it."""
    if len(sentence) > _LONGEST:
        return True
    chances = _chances(sentence)
    return bool(chances[0] >= 0.9 and chances[3:].sum() <= 0.02)


@lru_cache(maxsize=4096)
def kind_of(sentence: str) -> Kind:
    """By its words alone. The sentence is free of Markdown."""
    return kind_by_meaning(sentence, "words", None)


def kind_by_meaning(sentence: str, name: str, meant: Vector | None) -> Kind:
    if len(sentence) > _LONGEST:
        return "claim"
    chances = _chances(sentence, name, meant)
    if chances[FIRST_SKIPPED:].sum() >= SKIPS[name]:
        return CLASSES[FIRST_SKIPPED + int(chances[FIRST_SKIPPED:].argmax())]
    return CLASSES[int(chances[:FIRST_SKIPPED].argmax())]
