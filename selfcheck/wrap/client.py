"""A copy of an SDK's client whose answers are checked.

Every method of both SDKs, be it `create`, `parse`, `stream` or a raw response, goes through the
client's `request`, so that is the one place where they are caught.
"""

import inspect
import random
from contextvars import copy_context
from functools import partial
from typing import Any

from selfcheck.core.errors import InputError
from selfcheck.samplers.base import resending
from selfcheck.wrap.asked import APIS, Asked, body_of, snapshot
from selfcheck.wrap.streams import enforced, observed
from selfcheck.wrap.transcripts import Body, as_json
from selfcheck.wrap.watch import Watch, answers_in


def wrapped(client: Any, watch: Watch, **changes: Any) -> Any:
    sdks = {kind.__module__.partition(".")[0] for kind in type(client).__mro__}
    if not sdks & {"openai", "anthropic"} or not inspect.iscoroutinefunction(client.close):
        raise InputError(
            "wrap takes an async client of the openai or anthropic package, whose name starts"
            f" with Async, not {type(client).__name__}."
        )
    plain, copy = client.copy(**changes), client.copy(**changes)

    async def request(cast_to: Any, options: Any, **more: Any) -> Any:
        api = APIS.get(options.url.partition("?")[0])
        # A check's own samples and judge may use this client, and are not checked in their turn.
        if not api or options.method.lower() != "post" or resending.get():
            return await plain.request(cast_to, options, **more)
        options.json_data = snapshot(options.json_data)
        asked = Asked(api, body_of(options), plain, options)
        if watch.enforce:
            _refuse_uncheckable(asked)
        reply = await plain.request(cast_to, options, **more)
        await (_enforce if watch.enforce else _observe)(reply, asked, watch)
        return reply

    async def close() -> None:
        await watch.background.wait()  # their samples need the connections
        await plain.close()

    copy.request, copy.close = request, close
    copy.copy = copy.with_options = partial(wrapped, plain, watch)
    return copy


def _refuse_uncheckable(asked: Asked) -> None:
    body, raw = asked.body, (asked.options.headers or {}).get("X-Stainless-Raw-Response")
    for what, is_asked in (
        ("a background response", body.get("background")),
        ("audio", "audio" in (body.get("modalities") or ())),
        ("a stream of raw bytes", body.get("stream") and raw == "stream"),
    ):
        if is_asked:
            raise InputError(f"enforce=True cannot check {what}. Use the client that you wrapped.")


async def _parsed(reply: Any) -> Any:
    """A raw response keeps what it has parsed, so this is what the application will get."""
    parsed = reply.parse() if hasattr(reply, "http_response") else reply
    return await parsed if inspect.isawaitable(parsed) else parsed


async def _enforce(reply: Any, asked: Asked, watch: Watch) -> None:
    parsed = await _parsed(reply)
    if asked.body.get("stream"):
        parsed._iterator = enforced(parsed._iterator, asked, watch)
        return
    whole = data if isinstance(data := as_json(parsed), dict) else {}
    watch.remember(asked, whole)
    if answers := answers_in(whole):
        await watch.check(asked, answers)


async def _observe(reply: Any, asked: Asked, watch: Watch) -> None:
    context, background = copy_context(), watch.background

    def done(whole: Body) -> None:
        try:
            watch.remember(asked, whole)
            if random.random() < watch.share and (answers := answers_in(whole)):
                background.start(partial(watch.check, asked, answers), context, watch.max_pending)
        except Exception as error:  # nothing of ours may reach the application
            background.drop(type(error).__name__)

    try:
        parsed = await _parsed(reply)
        if asked.body.get("stream"):
            parsed._iterator = observed(parsed._iterator, asked.transcript(), done, background.drop)
        else:
            done(as_json(parsed))
    except Exception as error:  # the application meets it when it parses the reply itself
        background.drop(type(error).__name__)
