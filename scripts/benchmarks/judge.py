"""The judge, from a strong model's recorded replies to the real prompts.

A prompt without a reply is written to the folder as NAME.prompt.json. Its reply goes beside it,
as NAME.reply.json.
"""

import json
import random
from collections.abc import Sequence
from pathlib import Path

from benchmarks.data import Example
from benchmarks.observe import Folds, observe
from benchmarks.scoring import auroc, f1, score_of, share, span_f1, table
from selfcheck import Policy
from selfcheck.core.digest import digest
from selfcheck.samplers import Reply, Request

RESPONSES = 120
_UNSURE = ((0.05, 0.95), (0.1, 0.9), (0.2, 0.8))


class Recorded:
    """Asked about some of an answer's claims, it gives what was replied when all were asked."""

    name = "recorded"

    def __init__(self, folder: Path) -> None:
        self.folder, self.unanswered = folder, 0

    async def sample(self, request: Request) -> Reply:
        asked = json.loads(request.messages[-1]["content"])
        name = digest(asked["documents"], asked["answer"], length=12)
        prompt, reply = (self.folder / f"{name}.{part}.json" for part in ("prompt", "reply"))
        if not prompt.exists():
            prompt.write_text(json.dumps(request.messages, ensure_ascii=False), "utf-8")
        if not reply.exists():
            self.unanswered += 1
            return Reply(json.dumps({"claims": [c | {"verdict": "no"} for c in asked["claims"]]}))
        first = json.loads(json.loads(prompt.read_bytes())[-1]["content"])["claims"]
        entries = {entry["id"]: entry for entry in json.loads(reply.read_bytes())["claims"]}
        said = {claim["text"]: entries[claim["id"]] for claim in first}
        found = [said[c["text"]] | {"id": c["id"]} for c in asked["claims"] if c["text"] in said]
        return Reply(json.dumps({"claims": found}))


def chosen(examples: Sequence[Example]) -> list[Example]:
    return random.Random(0).sample(list(examples), RESPONSES)


def run(examples: Sequence[Example], folds: Folds, folder: Path) -> None:
    some, judge, rows = chosen(examples), Recorded(folder), []
    setups = {"no judge": {}, "every claim": {"judge": judge}}
    setups |= {
        f"unsure = {list(band)}": {"judge": judge, "policy": Policy(unsure=band)}
        for band in _UNSURE
    }
    for name, options in setups.items():
        results = [item.result for item in observe(some, folds, **options)]
        if judge.unanswered:
            raise SystemExit(f"{judge.unanswered} prompts in {folder} have no reply yet.")
        labels, scores = [e.label for e in some], [score_of(result) for result in results]
        passed = [
            share(r.decision == "pass" for r in results if r.is_hallucinated == side)
            for side in (False, True)
        ]
        asked = share("llm" in c.scores for r in results for c in r.claims if c.scores)
        calls = sum(result.usage.calls for result in results) / len(results)
        rows.append(
            [
                name,
                f"{calls:.2f}",
                asked,
                auroc(labels, scores),
                f1(labels, scores),
                span_f1(some, results),
                *passed,
            ]
        )
    header = [
        "",
        "calls",
        "claims asked %",
        "AUROC",
        "F1",
        "span F1",
        "sound pass %",
        "others pass %",
    ]
    table(f"The judge, on {len(some)} RAGTruth responses", header, rows)
