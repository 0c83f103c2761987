"""The routes."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any, TypeVar

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from selfcheck.checker import Checker
from selfcheck.core.case import Case
from selfcheck.core.errors import InputError, ProviderError, SelfCheckError, describe
from selfcheck.core.events import logger
from selfcheck.core.result import Failure, Guarded, Result
from selfcheck.core.versions import versions
from selfcheck.server.admission import Admission, refusal
from selfcheck.server.metrics import Metrics

T = TypeVar("T")

_ERRORS = {
    400: "The body is not JSON",
    401: "The key is missing or wrong",
    413: "The body is too large",
    422: "The body is not a Case that this server can check",
    502: "The LLM provider failed",
    503: "Not ready, a full queue or a spent budget; see Retry-After",
}


class Problem(BaseModel):
    error: Failure


def create_app(
    checker: Checker,
    *,
    api_key: str | None = None,
    max_body: int = 10_000_000,
    max_queue: int = 128,
    chinese: bool = False,
) -> FastAPI:
    metrics = Metrics()
    state = {"unready": "The models are loading."}

    async def warm() -> None:
        try:
            await checker.warm(chinese=chinese)
            state["unready"] = ""
        except SelfCheckError as error:
            state["unready"] = str(error)
            logger().error("warm_failed", cause=str(error))

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async with checker:
            warming = asyncio.create_task(warm())
            yield
            warming.cancel()

    app = FastAPI(
        title="selfcheck", version=versions()["selfcheck"], lifespan=lifespan, redoc_url=None
    )
    app.add_middleware(
        Admission, api_key=api_key, max_body=max_body, max_queue=max_queue, metrics=metrics
    )
    documented: dict[str, Any] = {
        "responses": {
            status: {"model": Problem, "description": text} for status, text in _ERRORS.items()
        },
        "dependencies": [Depends(HTTPBearer(auto_error=False))] if api_key else [],
    }

    @app.post("/v1/check", response_model=Result, **documented)
    async def check(case: Case, request: Request) -> Response:
        """Check one response."""
        try:
            result = await _unless_abandoned(request, lambda: checker.check(case))
        except SelfCheckError as error:
            if not isinstance(error, InputError):
                metrics.checks.labels("none", "failed", "block").inc()
            raise
        metrics.count(result)
        return Response(result.model_dump_json(), media_type="application/json")

    @app.post("/v1/guard", response_model=Guarded, **documented)
    async def guard(case: Case, request: Request) -> Response:
        """Generate, check and rewrite, or fall back."""
        guarded = await _unless_abandoned(request, lambda: checker.guard(case))
        metrics.count(guarded.result)
        return Response(guarded.model_dump_json(), media_type="application/json")

    @app.get("/healthz", responses={503: {"model": Problem}})
    async def healthz() -> Response:
        """200 once the models are warm."""
        return (
            refusal(503, "not_ready", state["unready"])
            if state["unready"]
            else JSONResponse({"status": "ready"})
        )

    @app.get("/metrics", response_class=Response, dependencies=documented["dependencies"])
    async def exposition() -> Response:
        """Prometheus metrics."""
        return Response(metrics.text(), media_type="text/plain; version=0.0.4")

    for kind in (SelfCheckError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, _explain)
    return app


async def _unless_abandoned(request: Request, work: Callable[[], Awaitable[T]]) -> T:
    """The body has been read, so the next thing that the client can say is that it has gone."""
    working, gone = asyncio.ensure_future(work()), asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait((working, gone), return_when=asyncio.FIRST_COMPLETED)
        if not working.done():
            raise HTTPException(499, "The client hung up.")
        return working.result()
    finally:
        working.cancel()
        gone.cancel()


async def _explain(_: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        if isinstance(error.body, bytes):
            return refusal(422, "input", "Send the case with Content-Type: application/json.")
        return refusal(422, "input", describe(error.errors()[0]))
    if isinstance(error, HTTPException):
        return refusal(error.status_code, "http", error.detail, error.headers)
    assert isinstance(error, SelfCheckError)
    if error.code in ("input", "no_samples"):
        status = 422
    elif isinstance(error, ProviderError) or error.code in ("unchecked", "retriever"):
        status = 502
    else:
        status = 500 if error.code == "internal" else 503
    return refusal(status, error.code, str(error))
