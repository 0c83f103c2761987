"""The providers' batch APIs, behind one interface."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

from selfcheck.samplers.hosted import Body


class Line(NamedTuple):
    """What came of one request: a reply if the status is 200, and otherwise an error."""

    status: int | None
    body: Any


class BatchAPI(Protocol):
    async def create(self, token: str, bodies: Mapping[str, Body]) -> str:
        """Submits the bodies under their custom ids, and gives the batch's id."""

    async def find(self, token: str, size: int, since: float) -> list[str]:
        """The batches that may be the one whose `create` was never answered, oldest first."""

    async def results(self, batch_id: str) -> dict[str, Line] | None:
        """By custom id, or None while the batch runs. The id "" speaks for those left out."""


class AnthropicBatches:
    def __init__(self, client: Any) -> None:
        self._batches = client.messages.batches

    async def create(self, token: str, bodies: Mapping[str, Body]) -> str:
        requests = [{"custom_id": name, "params": body} for name, body in bodies.items()]
        return str((await self._batches.create(requests=requests)).id)

    async def find(self, token: str, size: int, since: float) -> list[str]:
        """A batch has no name of ours, so only the ids in its results can confirm it."""
        found = []
        async for batch in self._batches.list(limit=100):
            if batch.created_at.timestamp() < since:
                break
            if sum(batch.request_counts.to_dict().values()) == size:
                found.append(batch.id)
        return found[::-1]

    async def results(self, batch_id: str) -> dict[str, Line] | None:
        if (await self._batches.retrieve(batch_id)).processing_status != "ended":
            return None
        found = {}
        async for line in await self._batches.results(batch_id):
            if line.result.type == "succeeded":
                found[line.custom_id] = Line(200, line.result.message)
            elif line.result.type == "errored":
                found[line.custom_id] = Line(None, line.result.error.to_dict(warnings=False))
            else:
                found[line.custom_id] = Line(None, f"the request is {line.result.type}")
        return found


class OpenAIBatches:
    _URL = "/v1/chat/completions"

    def __init__(self, client: Any) -> None:
        self._batches, self._files = client.batches, client.files

    async def create(self, token: str, bodies: Mapping[str, Body]) -> str:
        lines = (
            json.dumps({"custom_id": name, "method": "POST", "url": self._URL, "body": body}) + "\n"
            for name, body in bodies.items()
        )
        upload = f"selfcheck-{token}.jsonl", "".join(lines).encode()
        file = await self._files.create(file=upload, purpose="batch")
        batch = await self._batches.create(
            input_file_id=file.id,
            endpoint=self._URL,
            completion_window="24h",
            metadata={"selfcheck": token},
        )
        return str(batch.id)

    async def find(self, token: str, size: int, since: float) -> list[str]:
        async for batch in self._batches.list(limit=100):
            if batch.created_at < since:
                break
            if (batch.metadata or {}).get("selfcheck") == token:
                return [batch.id]
        return []

    async def results(self, batch_id: str) -> dict[str, Line] | None:
        batch = await self._batches.retrieve(batch_id)
        if batch.status not in ("completed", "failed", "expired", "cancelled"):
            return None
        found = {"": Line(None, f"the batch is {batch.status}")}
        if batch.errors and batch.errors.data:
            found[""] = Line(400, batch.errors.data[0].to_dict())
        for file_id in filter(None, (batch.output_file_id, batch.error_file_id)):
            content = (await self._files.content(file_id)).content
            for line in map(json.loads, filter(bytes.strip, content.split(b"\n"))):
                response = line.get("response") or {}
                body = response.get("body") or line.get("error")
                found[line["custom_id"]] = Line(response.get("status_code"), body)
        return found


BATCH_APIS: dict[str, type[AnthropicBatches | OpenAIBatches]] = {
    "anthropic": AnthropicBatches,
    "openai": OpenAIBatches,
}
