"""The labelled answers that the NLI models learn from. No benchmark reports on any of them."""

import ast
import random
import re
from dataclasses import replace
from difflib import SequenceMatcher
from pathlib import Path

from benchmarks import data
from benchmarks.data import Example
from selfcheck import Case
from selfcheck.text import sentences

DATA = Path(__file__).with_name("data")
HELD_OUT = 0
"""This fold is left for measuring the NLI models, and for fitting the verdict model."""
# Their claims are long, and so dear to learn from.
_BUMP, _CG2C, _QUINTD = 350, 200, 200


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
    """The edited sentence of each summary, before and after. The `rest` is for the verdicts."""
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


def _quintd(path: Path) -> list[Example]:
    """Texts about records, which the file spells as Python does."""
    found, sources = [], dict[str, int]()
    for row in random.Random(0).sample(data.lines(path), _QUINTD):
        source = row["source"]
        case = Case(
            response=row["response"],
            context=[ast.literal_eval(source) if source.startswith("{") else source],
            is_hallucinated=bool(row["spans"]),
        )
        fold = sources.setdefault(row["source_id"], len(sources)) % data.FOLDS
        spans = [(span["start"], span["end"]) for span in row["spans"]]
        found.append(Example(case, fold, spans, {"true_share": 0.6}))
    return found


def _thinned(examples: list[Example]) -> list[Example]:
    """Most claims of real answers are true, so only a share of those is read."""
    chance = random.Random(0)
    kept = [e for e in examples if e.label or chance.random() < 0.25]
    return [
        replace(example, notes={"true_share": 0.25 if example.label else 0.4}) for example in kept
    ]


def traffic(pattern: str) -> list[Example]:
    return data.traffic(*sorted((DATA / "traffic").glob(f"{pattern}.jsonl")))


def _situations(pattern: str) -> list[Example]:
    """Of a twin only the error is read, since the rest may rest on it."""
    return [
        replace(example, notes=example.notes | {"true_share": float(not example.label)})
        for example in traffic(pattern)
    ]


def english(folder: Path) -> dict[str, list[Example]]:
    minimal = pairs("prose", "data")
    return {
        "documents": _situations("documents.en*"),
        "tools": _situations("tools.en*"),
        "reports": _situations("reports.*"),
        "pairs": [example for example in minimal if example.fold != 1],
        "mismatched": mismatched([example for example in minimal if example.fold == 1]),
        "ragtruth_qa": _thinned(data.ragtruth(folder / "ragtruth_qa")),
        "bump": bump(folder / "bump.jsonl"),
        "cg2c": _cg2c(folder / "cg2c.jsonl"),
        "quintd": _quintd(folder / "quintd.jsonl"),
    }


def multilingual() -> dict[str, list[Example]]:
    """It also reads English beside another language, so it learns from a little of that."""
    chinese = pairs("zh")
    return {
        "traffic": _situations("[dt]*.zh*"),
        "pairs": [example for example in chinese if example.fold < 3],
        "mismatched": mismatched([example for example in chinese if example.fold >= 3]),
        "english": [example for example in _situations("[dt]*.en.2") if example.fold == 1],
    }


def unseen_traffic(language: str) -> list[Example]:
    """What the NLI models did not learn from: a fold of their files, and the numbered files."""
    patterns = ("documents.en*", "tools.en*") if language == "en" else ("[dt]*.zh*",)
    held = [e for pattern in patterns for e in traffic(pattern) if e.fold == HELD_OUT]
    return [e for e in held + traffic("documents.?") if e.case.tags["language"] == language]
