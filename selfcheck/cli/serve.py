"""`selfcheck serve`."""

import ipaddress
import os
import signal
import socket
from typing import Annotated

from selfcheck import InputError
from selfcheck.cli import terminal
from selfcheck.cli.options import CheckerOptions, option, with_checker_options
from selfcheck.core.extras import needs


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


@with_checker_options
def serve(
    options: CheckerOptions,
    host: Annotated[
        str, option("Any but a loopback address needs SELFCHECK_API_KEY.")
    ] = "127.0.0.1",
    port: Annotated[int, option("0 picks a free one.", min=0, max=65535)] = 8000,
    allow_no_key: Annotated[
        bool, option("Bind to any address without a key.", "--allow-no-key")
    ] = False,
    chinese: Annotated[
        bool, option("Load the multilingual models at the start too.", "--chinese")
    ] = False,
    max_body: Annotated[int, option("The largest request, in bytes.", min=1)] = 10_000_000,
    max_queue: Annotated[int, option("The most requests in progress.", min=1)] = 128,
) -> None:
    """Serve POST /v1/check and /v1/guard over HTTP."""
    key = os.environ.get("SELFCHECK_API_KEY", "").strip() or None
    if not (key or allow_no_key or _is_loopback(host)):
        raise InputError(
            f"Anyone who can reach {host!r} could spend your budget. Set SELFCHECK_API_KEY, or pass"
            " --allow-no-key."
        )
    needs("server")
    import uvicorn

    from selfcheck.server.app import create_app

    app = create_app(
        options.checker(), api_key=key, max_body=max_body, max_queue=max_queue, chinese=chinese
    )
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=1024
        )
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}:{port} ({error.strerror}). Choose another --host or --port."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    terminal.say(f"Listening on http://{host}:{listener.getsockname()[1]}", stderr=True)
    # uvicorn finishes what is in flight and then raises the signal again; a clean stop is exit 0.
    signal.signal(signal.SIGTERM, lambda *_: None)
    uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False)).run([listener])
