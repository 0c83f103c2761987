"""A stream's events on their way to the application."""

import math
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import aclosing
from typing import Any

from selfcheck.core.errors import SelfCheckError
from selfcheck.core.result import failed
from selfcheck.wrap.asked import Asked
from selfcheck.wrap.transcripts import Body, Transcript
from selfcheck.wrap.watch import Watch, answers_in

Events = AsyncGenerator[Any, None]


async def observed(
    events: Events,
    transcript: Transcript,
    done: Callable[[Body], None],
    drop: Callable[[str], None],
) -> Events:
    """Each event at once. The check starts with the last, after which some readers stop."""
    is_open = True
    try:
        async with aclosing(events):
            async for event in events:
                if is_open:
                    try:
                        transcript.add(event)
                    except Exception as error:  # a server's odd event is not ours to refuse
                        is_open = False
                        drop(type(error).__name__)
                if is_open and transcript.is_over:
                    is_open = False
                    done(transcript.reply())
                yield event
        if is_open:
            is_open = False
            done(transcript.reply())
    finally:
        if is_open:
            drop("unfinished_stream")


async def enforced(events: Events, asked: Asked, watch: Watch) -> Events:
    """Each event once the text up to it has passed."""
    transcript = asked.transcript()
    held: deque[tuple[float, Any]] = deque()

    async def texts(shown: str) -> AsyncIterator[str]:
        size = len(shown)
        yield shown
        async for event in events:
            size += len(text := transcript.add(event))
            held.append((math.inf if transcript.is_over else size, event))
            yield text

    async with aclosing(events):
        shown = ""
        async for event in events:
            shown += transcript.add(event)
            if shown.strip() or transcript.is_over:
                held.append((math.inf if transcript.is_over else len(shown), event))
                break
            yield event
        # Evidence or other answers that come within the stream leave no part to settle early.
        if transcript.is_over or asked.has_hosted_tools or (asked.body.get("n") or 1) > 1:
            async for _ in texts(shown):
                pass
            if answers := answers_in(transcript.reply()):
                await watch.check(asked, answers)
        elif held:
            async with aclosing(_passed(texts(shown), transcript, asked, watch)) as passing:
                async for passed in passing:
                    while held and held[0][0] <= passed:
                        yield held.popleft()[1]
        watch.remember(asked, transcript.reply())
        for _, event in held:
            yield event


async def _passed(
    texts: AsyncIterator[str], transcript: Transcript, asked: Asked, watch: Watch
) -> AsyncGenerator[int, None]:
    """How much of the text is sound so far. After a doubt, the rest waits for the decision."""
    fields, size, is_sound = watch.fields | {"id": transcript.id}, 0, True
    try:
        parts = watch.checker(asked).check_stream(texts, watch.prompt(asked), **fields)
        async with aclosing(parts):
            async for part in parts:
                if result := part.result:
                    break
                is_sound &= all(claim.verdict in ("supported", "skipped") for claim in part.claims)
                if is_sound:
                    yield (size := size + len(part.text))
    except SelfCheckError as error:
        result = failed(fields, error)
    assert result is not None
    await watch.report(result)
