"""A judge that replies from files.

A prompt without a reply is added to the folder's `prompts.jsonl`, as {"name", "messages"}. Replies
are read from its `*.replies.jsonl`, as {"name", "reply"}.
"""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from benchmarks.data import lines
from selfcheck.core.case import as_text
from selfcheck.core.digest import digest
from selfcheck.samplers import Reply, Request


class Recorded:
    name = "recorded"

    def __init__(self, folder: Path) -> None:
        self._prompts = folder / "prompts.jsonl"
        rows = (row for path in folder.glob("*.replies.jsonl") for row in lines(path))
        self._replies = {row["name"]: as_text(row["reply"]) for row in rows}
        self.unanswered: set[str] = set()
        self._prompts.unlink(missing_ok=True)

    def reply(self, messages: Sequence[Mapping[str, Any]]) -> str | None:
        name = digest(messages, length=12)
        if name not in self._replies and name not in self.unanswered:
            self.unanswered.add(name)
            with self._prompts.open("a", encoding="utf-8") as file:
                print(
                    json.dumps({"name": name, "messages": messages}, ensure_ascii=False), file=file
                )
        return self._replies.get(name)

    async def sample(self, request: Request) -> Reply:
        """Without a reply it gives one that parses, so that the prompt is not asked again."""
        asked = json.loads(request.messages[-1]["content"])["claims"]
        blank = [
            {"id": c["id"], "verdict": "no_claim", "knows": False, "probability": 0} for c in asked
        ]
        return Reply(self.reply(request.messages) or json.dumps({"claims": blank}))
