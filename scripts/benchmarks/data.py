"""The public data sets, in their published layouts, as labelled cases."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from selfcheck import Case

FOLDS = 5


@dataclass(frozen=True)
class Example:
    case: Case
    fold: int
    """Examples on one passage or source share a fold."""
    spans: list[tuple[int, int]] | None = None
    """The hallucinated parts, where the labels are that fine."""
    notes: dict[str, Any] = field(default_factory=dict)

    @property
    def label(self) -> bool:
        return bool(self.case.is_hallucinated)

    def is_false(self, start: int, end: int) -> bool:
        return any(first < end and last > start for first, last in self.spans or ())


def _file(path: Path, name: str) -> Path:
    return path / name if path.is_dir() else path


def _lines(path: Path) -> list[Any]:
    with path.open(encoding="utf-8") as file:
        return [json.loads(line) for line in file if line.strip()]


def wikibio(path: Path) -> list[Example]:
    found = []
    for number, row in enumerate(json.loads(_file(path, "dataset_v3.json").read_bytes())):
        sentences, spans, at = row["gpt3_sentences"], [], 0
        for sentence, label in zip(sentences, row["annotation"], strict=True):
            spans += [(at, at + len(sentence))] * (label != "accurate")
            at += len(sentence) + 1
        case = Case(
            response=" ".join(sentences),
            sentences=sentences,
            samples=row["gpt3_text_samples"],
            is_hallucinated=bool(spans),
        )
        found.append(Example(case, number % FOLDS, spans, {"annotation": row["annotation"]}))
    return found


def phd(path: Path) -> list[Example]:
    rows = json.loads(_file(path, "sampled_phd_benchmark.json").read_bytes())
    return [
        Example(
            Case(
                response=row["AI"],
                samples=row["samples_text"],
                is_hallucinated=row["label"] != "factual",
            ),
            n % FOLDS,
        )
        for n, row in enumerate(rows)
    ]


def ragtruth(path: Path) -> list[Example]:
    sources = {
        row["source_id"]: (n, row) for n, row in enumerate(_lines(path / "source_info.jsonl"))
    }
    found = []
    for row in sorted(
        _lines(path / "response.jsonl"), key=lambda row: sources[row["source_id"]][0]
    ):
        number, source = sources[row["source_id"]]
        prompt, context = None, source["source_info"]
        if source["task_type"] == "QA":
            prompt, context = (
                context["question"],
                [p for p in context["passages"].split("\n\n") if p.strip()],
            )
        tags = {"category": source["task_type"], "model": row["model"], "source": row["source_id"]}
        case = Case(
            prompt=prompt,
            response=row["response"],
            context=context,
            tags=tags,
            is_hallucinated=bool(row["labels"]),
        )
        found.append(
            Example(case, number % FOLDS, [(span["start"], span["end"]) for span in row["labels"]])
        )
    return found


def citecheck(path: Path) -> list[Example]:
    queries: dict[str, int] = {}
    return [
        Example(
            Case(
                response=row["statement"], context=row["quote"], is_hallucinated=row["label"] != 1
            ),
            queries.setdefault(row["query"], len(queries)) % FOLDS,
        )
        for row in _lines(_file(path, "dev.jsonl"))
    ]


def halueval(path: Path) -> list[Example]:
    return [
        Example(
            Case(
                prompt=row["question"],
                response=row[key],
                context=row["knowledge"],
                is_hallucinated=key != "right_answer",
            ),
            n % FOLDS,
        )
        for n, row in enumerate(_lines(_file(path, "qa_one-turn_data.json")))
        for key in ("right_answer", "hallucinated_answer")
    ]
