"""The labelled answers that the heads are trained on. No benchmark reports on any of them."""

import random
import re
from dataclasses import replace
from difflib import SequenceMatcher
from pathlib import Path

from benchmarks import data
from benchmarks.data import Example
from selfcheck import Case
from selfcheck.text import sentences
from training.heads import HELD_OUT

DATA = Path(__file__).with_name("data")
# As many as two cores can read in a quarter of an hour.
_BUMP, _CG2C = 350, 400


def pairs(*names: str) -> list[Example]:
    """The model-written minimal pairs in the files `pairs.NAME.jsonl`."""
    return [
        example for name in names for example in data.minimal_pairs(DATA / f"pairs.{name}.jsonl")
    ]


def mismatched(some: list[Example]) -> list[Example]:
    """True answers beside the context of another, which is what failed retrieval looks like."""
    sound = [
        e for e in some if not e.label and e.case.context and e.case.tags["category"] != "absence"
    ][::5]
    return [
        replace(
            e,
            case=e.case.model_copy(update={"context": other.case.context, "is_hallucinated": True}),
            spans=[(0, len(e.case.response or ""))],
            notes={"fault": "unsupported"},
        )
        for e, other in zip(sound, reversed(sound), strict=True)
        if e.case.context != other.case.context
    ]


def bump(path: Path, *, rest: bool = False) -> list[Example]:
    """The edited sentence of each summary, before and after. The `rest` is not for the heads."""
    rows, found = data.lines(path), []
    first = random.Random(0).sample(rows, _BUMP)
    for number, row in enumerate([row for row in rows if row not in first] if rest else first):
        true, false = (
            [text[a:b] for a, b in sentences.split(text)]
            for text in (
                re.sub(r" \.( |$)", r".\1", row[key])
                for key in ("reference_summary", "edited_summary")
            )
        )
        for before, after in [
            pair for pair in zip(true, false, strict=False) if pair[0] != pair[1]
        ][:1]:
            edits = SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
            spans = [
                (start, max(end, start + 1)) for kind, _, _, start, end in edits if kind != "equal"
            ]
            found += [
                Example(
                    Case(response=text, context=row["article"], is_hallucinated=bool(marked)),
                    number % data.FOLDS,
                    marked,
                )
                for text, marked in ((before, []), (after, spans))
            ]
    return found


def _cg2c(path: Path) -> list[Example]:
    return [
        Example(
            Case(
                sentences=[row["claim"]],
                response=row["claim"],
                context=row["document"],
                is_hallucinated=not row["supported"],
            ),
            number % data.FOLDS,
        )
        for number, row in enumerate(random.Random(0).sample(data.lines(path), _CG2C))
    ]


def _thinned(examples: list[Example]) -> list[Example]:
    """Most claims of real answers are true, so only a share of those is read."""
    chance = random.Random(0)
    kept = [e for e in examples if chance.random() < (0.62 if e.label else 0.2)]
    return [
        replace(example, notes={"true_share": 0.25 if example.label else 0.4}) for example in kept
    ]


def english(folder: Path) -> dict[str, list[Example]]:
    return {
        "pairs": pairs("prose", "data"),
        "ragtruth_qa": _thinned(data.ragtruth(folder / "ragtruth_qa")),
        "bump": bump(folder / "bump.jsonl"),
        "cg2c": _cg2c(folder / "cg2c.jsonl"),
    }


def multilingual() -> dict[str, list[Example]]:
    return {"zh": pairs("zh"), "pairs": [e for e in pairs("prose", "data") if e.fold in (1, 2)]}


def traffic(pattern: str) -> list[Example]:
    return data.traffic(*sorted((DATA / "traffic").glob(f"{pattern}.jsonl")))


def applied(*, chinese: bool) -> dict[str, list[Example]]:
    """The multilingual model learns from a part of the English situations too."""
    english = {name: traffic(f"{name}.en*") for name in ("documents", "tools")}
    if not chinese:
        return english
    some = [example for each in english.values() for example in each if example.fold == 1]
    return {"zh": traffic("[dt]*.zh"), "en": some}


def unseen_traffic(language: str) -> list[Example]:
    """What the heads did not learn from: a fold of their files, and the numbered files."""
    sets = applied(chinese=language == "zh").values()
    held = [example for some in sets for example in some if example.fold == HELD_OUT]
    return [e for e in held + traffic("documents.?") if e.case.tags["language"] == language]
