"""The providers' batch APIs, behind one interface."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple, Protocol

from selfcheck.core.errors import ProviderError
from selfcheck.samplers.hosted import Body


class Line(NamedTuple):
    """What came of one request: a reply if the status is 200, and otherwise an error.

    With no status, a body that is text says how the batch ended before the request was answered.
    """

    status: int | None
    body: Any


class BatchAPI(Protocol):
    labelled: bool
    """Whether a batch carries our token, so that `find` is certain."""

    async def create(self, token: str, bodies: Mapping[str, Body]) -> str:
        """Submits the bodies under their custom ids, and gives the batch's id."""

    async def find(self, token: str, size: int, since: float, until: float) -> list[str]:
        """The batches that may be the one whose `create` was never answered."""

    async def results(self, batch_id: str) -> dict[str, Line] | None:
        """By custom id, or None while the batch runs. The id "" speaks for those left out."""

    async def delete(self, token: str, batch_id: str | None) -> None:
        """Removes the prompts and replies of a batch that has ended, or that was never made."""


class AnthropicBatches:
    labelled = False

    def __init__(self, client: Any) -> None:
        # Foundry's client has None here. Bedrock's and Vertex's say so themselves when called.
        self._batches = client.messages.batches
        if self._batches is None:
            message = f"{type(client).__name__} has no batch API. Use the local engine."
            raise ProviderError(message, code="rejected")

    async def create(self, token: str, bodies: Mapping[str, Body]) -> str:
        requests = [{"custom_id": name, "params": body} for name, body in bodies.items()]
        return str((await self._batches.create(requests=requests)).id)

    async def find(self, token: str, size: int, since: float, until: float) -> list[str]:
        found = []
        async for batch in self._batches.list(limit=100):
            if (at := batch.created_at.timestamp()) < since:
                break
            if at <= until and sum(batch.request_counts.to_dict().values()) == size:
                found.append(batch.id)
        return found

    async def results(self, batch_id: str) -> dict[str, Line] | None:
        batch = await self._batches.retrieve(batch_id)
        if batch.processing_status != "ended":
            return None
        if not batch.results_url:
            return {"": Line(None, "archived")}
        found = {}
        async for line in await self._batches.results(batch_id):
            if line.result.type == "succeeded":
                found[line.custom_id] = Line(200, line.result.message)
            elif line.result.type == "errored":
                found[line.custom_id] = Line(None, line.result.error.to_dict(warnings=False))
            else:
                found[line.custom_id] = Line(None, line.result.type.replace("celed", "celled"))
        return found

    async def delete(self, token: str, batch_id: str | None) -> None:
        if batch_id:
            await self._batches.delete(batch_id)


class OpenAIBatches:
    labelled = True
    _URL, _UPLOAD = "/v1/chat/completions", "selfcheck-{}.jsonl"

    def __init__(self, client: Any) -> None:
        self._batches, self._files = client.batches, client.files

    async def create(self, token: str, bodies: Mapping[str, Body]) -> str:
        lines = (
            json.dumps({"custom_id": name, "method": "POST", "url": self._URL, "body": body}) + "\n"
            for name, body in bodies.items()
        )
        upload = self._UPLOAD.format(token), "".join(lines).encode()
        file = await self._files.create(file=upload, purpose="batch")
        batch = await self._batches.create(
            input_file_id=file.id,
            endpoint=self._URL,
            completion_window="24h",
            metadata={"selfcheck": token},
        )
        return str(batch.id)

    async def find(self, token: str, size: int, since: float, until: float) -> list[str]:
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
        found = {"": Line(None, batch.status)}
        if batch.errors and batch.errors.data:
            found[""] = Line(400, batch.errors.data[0].to_dict())
        for file_id in filter(None, (batch.output_file_id, batch.error_file_id)):
            content = (await self._files.content(file_id)).content
            for line in map(json.loads, filter(bytes.strip, content.split(b"\n"))):
                response = line.get("response") or {}
                body = response.get("body") or line.get("error")
                if response or batch.status not in ("expired", "cancelled"):
                    found[line["custom_id"]] = Line(response.get("status_code"), body)
        return found

    async def delete(self, token: str, batch_id: str | None) -> None:
        from openai import NotFoundError

        if batch_id:
            batch = await self._batches.retrieve(batch_id)
            ids = [batch.input_file_id, batch.output_file_id, batch.error_file_id]
        else:
            name = self._UPLOAD.format(token)
            ids = [f.id async for f in self._files.list(purpose="batch") if f.filename == name]
        for file_id in filter(None, ids):
            with suppress(NotFoundError):
                await self._files.delete(file_id)


BATCH_APIS: dict[str, type[AnthropicBatches | OpenAIBatches]] = {
    "anthropic": AnthropicBatches,
    "openai": OpenAIBatches,
}
