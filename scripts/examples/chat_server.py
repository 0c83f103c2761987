"""A chat endpoint with a tool, which streams each sentence on once it has passed its check.

Run it with `uvicorn chat_server:app`, with ANTHROPIC_API_KEY set.
"""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from anthropic import AsyncAnthropic
from anthropic.types import MessageParam, ToolParam, ToolResultBlockParam, ToolUseBlock
from fastapi import FastAPI
from fastapi.responses import StreamingResponse

from selfcheck import BlockedError, Checker

HANDBOOK = {
    "returns": "Returns are accepted within 30 days. Refunds go to the original card.",
    "shipping": "Orders ship within 2 days.",
}
TOOL: ToolParam = {
    "name": "read_handbook",
    "description": "The shop's rules on a topic.",
    "input_schema": {"type": "object", "properties": {"topic": {"enum": list(HANDBOOK)}}},
}
MAX_TURNS = 5

checker = Checker()
client = checker.wrap(AsyncAnthropic(), enforce=True)


@asynccontextmanager
async def lifespan(_: FastAPI) -> AsyncIterator[None]:
    async with checker, client:
        await checker.warm()
        yield


app = FastAPI(lifespan=lifespan)


def run(call: ToolUseBlock) -> ToolResultBlockParam:
    page = HANDBOOK.get(str(call.input.get("topic")), "Error: no such topic")
    return {"type": "tool_result", "tool_use_id": call.id, "content": page}


async def answer(question: str) -> AsyncIterator[str]:
    messages: list[MessageParam] = [{"role": "user", "content": question}]
    for _ in range(MAX_TURNS):
        async with client.messages.stream(
            model="claude-haiku-5-5", max_tokens=1024, tools=[TOOL], messages=messages
        ) as stream:
            async for text in stream.text_stream:
                yield text
            reply = await stream.get_final_message()
        results = [run(block) for block in reply.content if block.type == "tool_use"]
        if not results:
            return
        messages.append({"role": "assistant", "content": reply.content})
        messages.append({"role": "user", "content": results})


async def lines(question: str) -> AsyncIterator[str]:
    try:
        async for text in answer(question):
            yield json.dumps({"text": text}) + "\n"
        yield json.dumps({"done": True}) + "\n"
    except BlockedError as error:
        yield json.dumps({"blocked": [reason.code for reason in error.result.reasons]}) + "\n"


@app.get("/chat")
async def chat(question: str) -> StreamingResponse:
    return StreamingResponse(lines(question), media_type="application/x-ndjson")
