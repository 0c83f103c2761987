import asyncio
import socket
import subprocess
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import httpx2
import uvicorn

from selfcheck import Checker, FakeSampler, ProviderError, Result
from selfcheck.server.app import create_app
from tests.helpers import until

FACT = "The bridge opened in 2004."
CASE = {"response": FACT, "context": FACT}


async def ready(client):
    async with asyncio.timeout(120):
        while (await client.get("/healthz")).status_code != 200:  # noqa: ASYNC110
            await asyncio.sleep(0.05)


@asynccontextmanager
async def serving(checker, *, wait=True, **options):
    listener = socket.create_server(("127.0.0.1", 0))
    server = uvicorn.Server(uvicorn.Config(create_app(checker, **options), log_config=None))
    task = asyncio.create_task(server.serve([listener]))
    try:
        async with httpx2.AsyncClient(
            base_url=f"http://127.0.0.1:{listener.getsockname()[1]}", timeout=60, trust_env=False
        ) as client:
            if wait:
                await ready(client)
            yield client
    finally:
        server.should_exit = True
        await task


async def test_check_guard_and_metrics():
    async with serving(Checker(FakeSampler(FACT))) as client:
        assert Result(**(await client.post("/v1/check", json=CASE)).json()).decision == "pass"
        assert (await client.post("/v1/guard", json={"prompt": "When?", "context": FACT})).json()[
            "text"
        ] == FACT
        metrics = (await client.get("/metrics")).text
    assert (
        'selfcheck_checks_total{decision="pass",method="faithfulness",status="checked"} 2'
        in metrics
    )
    assert 'selfcheck_request_seconds_count{route="/v1/check",status="200"} 1' in metrics


async def test_each_fault_has_its_status():
    async def chunks():
        for _ in range(20):
            yield b" " * 100

    checker = Checker(FakeSampler([ProviderError("down")]), scorers=["ngram"])
    async with serving(checker, api_key="secret", max_body=1000) as client:
        assert (
            await client.post("/v1/check", json=CASE, headers={"authorization": "Bearer wrong"})
        ).status_code == 401
        assert (await client.get("/metrics")).status_code == 401
        client.headers["authorization"] = "Bearer secret"
        bodies = [
            CASE,
            {"response": "x" * 2000},
            {"response": FACT},
            CASE | {"model": "local:x"},
            CASE | {"context": [{"content": None, "trusted": True, "self": 1}]},
            {"prompt": "When?"},
        ]
        assert [(await client.post("/v1/check", json=body)).status_code for body in bodies] == [
            200,
            413,
            422,
            422,
            422,
            502,
        ]
        assert (await client.post("/v1/check", content=chunks())).status_code == 413
        assert "Content-Type" in (await client.post("/v1/check", data={"response": FACT})).text


async def test_it_is_not_ready_while_its_models_are_not(tmp_path):
    async with serving(Checker(embedding_model=str(tmp_path)), wait=False) as client:
        assert (await client.get("/healthz")).status_code == 503


async def test_a_full_queue_refuses_and_a_client_that_hangs_up_frees_its_place():
    model = FakeSampler(FACT, delay=60)
    async with serving(Checker(model, scorers=["ngram"]), max_queue=1) as client:
        slow = asyncio.create_task(client.post("/v1/check", json={"prompt": "When?"}))
        await until(lambda: model.in_flight)
        refused = await client.post("/v1/check", json=CASE)
        assert (refused.status_code, "retry-after" in refused.headers) == (503, True)
        slow.cancel()
        await until(lambda: not model.in_flight)
        assert (await client.post("/v1/check", json=CASE)).status_code == 200


async def test_sigterm_finishes_what_is_in_flight(provider):
    provider.delay = 0.5
    command = [
        sys.executable,
        "-m",
        "selfcheck",
        "serve",
        "--port",
        "0",
        "--model",
        "openai:llama",
        "--scorer",
        "ngram",
    ]
    process = await asyncio.create_subprocess_exec(*command, stderr=subprocess.PIPE)
    try:
        address = (await process.stderr.readline()).decode().split()[-1]
        async with httpx2.AsyncClient(base_url=address, timeout=60, trust_env=False) as client:
            request = asyncio.create_task(client.post("/v1/check", json={"prompt": "Who?"}))
            await until(lambda: provider.in_flight)
            process.terminate()
            assert ((await request).status_code, await process.wait()) == (200, 0)
    finally:
        if process.returncode is None:
            process.kill()


async def test_schemathesis_finds_no_server_error(tmp_path):
    async with serving(Checker(FakeSampler(FACT), scorers=["ngram", "numbers"])) as client:
        process = await asyncio.create_subprocess_exec(
            Path(sys.executable).with_name("schemathesis"),
            *f"run {client.base_url}/openapi.json -c not_a_server_error,status_code_conformance -n"
            " 25 --seed 1 --phases fuzzing".split(),
            cwd=tmp_path,
            stdout=subprocess.PIPE,
        )
        output, _ = await process.communicate()
    assert process.returncode == 0, output.decode()
