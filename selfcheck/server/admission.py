"""What a request must pass before its body is read: the key, the size limit and the queue."""

import hmac
import time
from collections.abc import Mapping

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from selfcheck.server.metrics import Metrics

_OPEN = ("/healthz", "/docs", "/openapi.json")
_WORK = ("/v1/check", "/v1/guard")


def refusal(
    status: int, code: str, message: str, headers: Mapping[str, str] | None = None
) -> Response:
    usual = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "2"}}.get(status, {})
    error = {"code": code, "message": message.encode(errors="replace").decode()}
    return JSONResponse({"error": error}, status, {**usual, **(headers or {})})


class Admission:
    def __init__(
        self, app: ASGIApp, api_key: str | None, max_body: int, max_queue: int, metrics: Metrics
    ) -> None:
        self._app, self._key, self._metrics = app, api_key, metrics
        self._max_body, self._max_queue = max_body, max_queue
        self._too_large = f"The body is past the limit of {max_body:,} bytes."
        self._inside = 0
        metrics.in_flight.set_function(lambda: self._inside)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] in _OPEN:
            return await self._app(scope, receive, send)
        started, read, is_work = time.perf_counter(), 0, scope["path"] in _WORK

        async def limited() -> Message:
            nonlocal read
            message = await receive()
            if (read := read + len(message.get("body", b""))) > self._max_body:
                raise HTTPException(413, self._too_large)
            return message

        async def timed(message: Message) -> None:
            if message["type"] == "http.response.start" and is_work:
                self._metrics.latency.labels(scope["path"], message["status"]).observe(
                    time.perf_counter() - started
                )
            await send(message)

        if refused := self._refuse(Headers(scope=scope), is_work=is_work):
            return await refused(scope, receive, timed)
        self._inside += is_work
        try:
            return await self._app(scope, limited, timed)
        finally:
            self._inside -= is_work

    def _refuse(self, headers: Headers, *, is_work: bool) -> Response | None:
        scheme, _, given = headers.get("authorization", "").partition(" ")
        if self._key and not (
            scheme.lower() == "bearer"
            and hmac.compare_digest(given.encode("latin-1"), self._key.encode())
        ):
            return refusal(401, "auth", "Send the server's key as `Authorization: Bearer KEY`.")
        if int(headers.get("content-length", 0)) > self._max_body:
            return refusal(413, "too_large", self._too_large)
        if is_work and self._inside >= self._max_queue:
            return refusal(503, "busy", "The queue is full. Try again shortly.")
        return None
