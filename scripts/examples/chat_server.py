"""A chat endpoint that sends each sentence on once it is checked.

Run it with `uvicorn chat_server:app`, with ANTHROPIC_API_KEY set.
"""

import json
from collections.abc import AsyncIterator
from contextlib import aclosing

from anthropic import AsyncAnthropic
from fastapi import FastAPI
from fastapi.responses import StreamingResponse

from selfcheck import Checker

HANDBOOK = ["Returns are accepted within 30 days.", "Refunds go to the original card."]

app, checker, client = FastAPI(), Checker(), AsyncAnthropic()


async def events(question: str) -> AsyncIterator[str]:
    async with (
        client.messages.stream(
            model="claude-haiku-5-5",
            max_tokens=1024,
            system=f"Answer from this handbook: {json.dumps(HANDBOOK)}",
            messages=[{"role": "user", "content": question}],
        ) as answer,
        aclosing(checker.check_stream(answer.text_stream, question, context=HANDBOOK)) as parts,
    ):
        async for part in parts:
            faults = [claim.explanation for claim in part.claims if claim.flagged]
            decision = part.result.decision if part.result else None
            yield json.dumps({"text": part.text, "faults": faults, "decision": decision}) + "\n"


@app.get("/chat")
async def chat(question: str) -> StreamingResponse:
    return StreamingResponse(events(question), media_type="application/x-ndjson")
