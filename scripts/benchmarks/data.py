"""The public data sets, in their published layouts, as labelled cases."""

import json
import random
import re
from dataclasses import dataclass, field, replace
from itertools import takewhile
from operator import eq
from pathlib import Path
from typing import Any

from selfcheck.core.case import Case, as_text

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


def lines(path: Path) -> list[Any]:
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
        found.append(Example(case, number % FOLDS, spans))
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
        row["source_id"]: (n, row) for n, row in enumerate(lines(path / "source_info.jsonl"))
    }
    found = []
    for row in sorted(lines(path / "response.jsonl"), key=lambda row: sources[row["source_id"]][0]):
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
        for row in lines(_file(path, "dev.jsonl"))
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
        for n, row in enumerate(lines(_file(path, "qa_one-turn_data.json")))
        for key in ("right_answer", "hallucinated_answer")
    ]


def longform(path: Path, *, by_claim: bool = False) -> list[Example]:
    """`by_claim` passes the labelled claims as the response's sentences."""
    entities: dict[str, int] = {}
    found = []
    for row in lines(_file(path, "answers.jsonl")):
        claims, spans, at = [claim["text"] for claim in row["claims"]], [], 0
        for claim in row["claims"]:
            spans += [(at, at + len(claim["text"]))] * claim["false"]
            at += len(claim["text"]) + 1
        given = (
            {"response": " ".join(claims), "sentences": claims}
            if by_claim
            else {"response": row["response"]}
        )
        case = Case(
            prompt=row["prompt"], samples=row["samples"], is_hallucinated=bool(spans), **given
        )
        fold = entities.setdefault(row["entity"], len(entities)) % FOLDS
        found += (
            [
                Example(
                    case,
                    fold,
                    spans if by_claim else None,
                    {
                        "false_share": len(spans) / len(claims),
                        "confidence": {c["text"]: c["own_confidence"] for c in row["claims"]},
                    },
                )
            ]
            if claims
            else []
        )
    return found


def shortform(path: Path) -> list[Example]:
    fields = ("prompt", "response", "samples", "is_hallucinated")
    rows = lines(_file(path, "answers.jsonl"))
    return [
        Example(Case(**{name: row[name] for name in fields}), n % FOLDS)
        for n, row in enumerate(rows)
    ]


def toolresults(path: Path) -> list[Example]:
    sources = {
        row["source_id"]: (n, row["record"]) for n, row in enumerate(lines(path / "sources.jsonl"))
    }
    found = []
    for row in sorted(
        lines(path / "responses.jsonl"), key=lambda row: sources[row["source_id"]][0]
    ):
        number, record = sources[row["source_id"]]
        tags = {"category": row["source_id"].split("-")[1], "source": row["source_id"]}
        case = Case(
            response=row["response"],
            context=[record],
            tags=tags,
            is_hallucinated=bool(row["spans"]),
        )
        found.append(
            Example(case, number % FOLDS, [(span["start"], span["end"]) for span in row["spans"]])
        )
    return found


def minimal_pairs(path: Path) -> list[Example]:
    """Sound answers, each beside a twin whose one error is marked ⟦like this⟧."""
    found = []
    for number, row in enumerate(lines(path)):
        evidence = {key: row[key] for key in ("context", "samples") if key in row}
        for pair in row["pairs"]:
            for text in (pair["true"], pair["false"]):
                marks = re.finditer("⟦.*?⟧", text, re.DOTALL)
                spans = [(m.start() - 2 * n, m.end() - 2 * n - 2) for n, m in enumerate(marks)]
                case = Case(
                    prompt=pair.get("prompt") or None,
                    response=re.sub("[⟦⟧]", "", text),
                    tags={"category": pair["kind"]},
                    is_hallucinated=bool(spans),
                    **evidence,
                )
                found.append(Example(case, number % FOLDS, spans, {"fault": pair.get("fault")}))
    return found


def _conversation(row: dict[str, Any]) -> Any:
    turns: list[dict[str, Any]] = [{"role": "user", "content": row["prompt"]}]
    for number, step in enumerate(row.get("steps", ())):
        called = {
            "name": step["tool"],
            "arguments": json.dumps(step["arguments"], ensure_ascii=False),
        }
        call = {"id": f"call_{number}", "type": "function", "function": called}
        turns.append({"role": "assistant", "content": None, "tool_calls": [call]})
        turns.append(
            {"role": "tool", "tool_call_id": call["id"], "content": as_text(step["result"])}
        )
    return turns if "steps" in row else row["prompt"]


def _shared(one: str, other: str) -> int:
    return sum(1 for _ in takewhile(bool, map(eq, one, other)))


def _twin(response: str, old: str, new: str) -> tuple[str, list[tuple[int, int]]]:
    """The answer with an error in it, and the span that changed."""
    at, same = response.index(old), _shared(old, new)
    after = _shared(old[same:][::-1], new[same:][::-1])
    start = at + same + len(new[same:]) - len(new[same:].lstrip(".。 \n"))
    start = min(start, at + len(new) - 1)
    return response.replace(old, new, 1), [(start, max(at + len(new) - after, start + 1))]


def traffic(*paths: Path) -> list[Example]:
    """Model-written situations: each sound answer, and then a twin for each of its errors."""
    found = []
    for number, row in enumerate(row for path in paths for row in lines(path)):
        evidence = {key: row[key] for key in ("context", "samples") if key in row}
        twins = [(*_twin(row["response"], e["old"], e["new"]), e["type"]) for e in row["errors"]]
        for text, spans, kind in [(row["response"], [], "sound"), *twins]:
            case = Case(
                prompt=_conversation(row),
                response=text,
                tags={"category": kind, "source": row["id"], "language": row["lang"]},
                is_hallucinated=bool(spans),
                **evidence,
            )
            found.append(Example(case, number % FOLDS, spans, {"fault": kind} if spans else {}))
    return found


def held_out_traffic(*kinds: str) -> list[Example]:
    """Other writers and other domains than those of the training data."""
    return traffic(*(Path(__file__).with_name("situations") / f"{kind}.jsonl" for kind in kinds))


def answered(path: Path, questions: int, evidence: str) -> list[Example]:
    """EVOUNA or HalluQA. The `evidence` is `reference`, or `peer_samples`: the others' answers."""
    found = []
    rows = lines(_file(path, "questions.jsonl"))
    for number, row in enumerate(random.Random(0).sample(rows, questions)):
        for answer in row["answers"]:
            others = [each["response"] for each in row["answers"] if each is not answer]
            given: dict[str, Any] = {
                evidence: row["reference"] if evidence == "reference" else others
            }
            case = Case(
                prompt=row["prompt"],
                response=answer["response"],
                is_hallucinated=answer["false"],
                **given,
            )
            found.append(Example(case, number % FOLDS))
    return found


def with_peers(examples: list[Example]) -> list[Example]:
    """Those whose question two other models answered, with one own sample and two of each."""
    found = []
    for example in examples:
        others = [
            e.case for e in examples if e.case.prompt == example.case.prompt and e is not example
        ]
        if len(others) == 2:
            drawn = [sample for other in others for sample in (other.samples or [])[:2]]
            mixed = {"samples": (example.case.samples or [])[:1], "peer_samples": drawn}
            found.append(replace(example, case=example.case.model_copy(update=mixed)))
    return found


def with_samples(examples: list[Example], count: int) -> list[Example]:
    return [
        replace(e, case=e.case.model_copy(update={"samples": (e.case.samples or [])[:count]}))
        for e in examples
    ]


def sampled(folder: Path) -> dict[str, list[Example]]:
    """The sets without a reference, with five samples."""
    sets = {
        "wikibio": wikibio(folder / "wikibio"),
        "longform claims": longform(folder / "longform", by_claim=True),
        "longform": longform(folder / "longform"),
        "shortform": shortform(folder / "shortform"),
        "phd": phd(folder / "phd"),
    }
    return {name: with_samples(some, 5) for name, some in sets.items()} | {
        "longform peers": with_peers(sets["longform claims"]),
        "evouna peers": answered(folder / "evouna", 100, "peer_samples"),
    }
