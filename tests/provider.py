"""A loopback stand-in for the hosted APIs. It refuses what they refuse."""

import json
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "sk-test-0123456789"
ANSWER = "Ada Lovelace was born in London in 1815."


def _is_strict(schema):
    if schema.get("type") == "object":
        parts = schema["properties"]
        closed = schema.get("additionalProperties") is False and set(schema["required"]) == set(
            parts
        )
        return closed and all(map(_is_strict, parts.values()))
    bounded = {"minimum", "maximum", "maxLength", "minLength"} & schema.keys()
    return not bounded and _is_strict(schema["items"]) if "items" in schema else not bounded


def _tokens(text):
    """Four bytes each, so that they split characters as real ones do. The nth has logprob -n."""
    data = text.encode()
    pieces = [data[at : at + 4] for at in range(0, len(data), 4)]
    return [
        {"token": p.decode(errors="replace"), "bytes": [*p], "logprob": -n, "top_logprobs": []}
        for n, p in enumerate(pieces)
    ]


def error(status, message, headers=None, **fields):
    return status, {"type": "error", "error": {"message": message, **fields}}, headers or {}


class Provider(ThreadingHTTPServer):
    """`answer(body)` gives the reply's text, and `override(body)` may give a whole reply."""

    daemon_threads = True
    request_queue_size = 512

    def __init__(self, delay=0):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.delay, self.needs_key, self.finish = delay, True, None
        self.answer, self.override = lambda body: ANSWER, lambda body: None
        self.bodies, self.keys = [], []
        self.in_flight = self.most_in_flight = 0
        self.lock = threading.Lock()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *arguments):
        if not isinstance(sys.exception(), ConnectionError | json.JSONDecodeError):
            super().handle_error(*arguments)  # those two are a client that hung up

    def reply(self, path, body, key):
        if self.needs_key and key != KEY:
            return error(401, f"Incorrect API key provided: {key}", type="authentication_error")
        if body["model"] in ("claude-sonnet-4-20250514", "gpt-3.5-turbo"):
            return error(404, f"model: {body['model']}", type="not_found_error")
        return self._anthropic(body) if path.endswith("/messages") else self._openai(body)

    def _anthropic(self, body):
        for name in {"temperature", "top_p", "top_k", "seed", "n"} & body.keys():
            return error(400, f"{name} is not supported", type="invalid_request_error")
        roles = [message["role"] for message in body["messages"]]
        schema = body.get("output_config", {}).get("format", {}).get("schema", {})
        if (
            "max_tokens" not in body
            or {*roles} - {"user", "assistant"}
            or roles[-1] != "user"
            or not _is_strict(schema)
        ):
            return error(400, "malformed request", type="invalid_request_error")
        content = [
            {"type": "thinking", "thinking": "", "signature": "s"},
            {"type": "text", "text": self.answer(body)},
        ]
        usage = {"input_tokens": 100, "output_tokens": 20, "cache_read_input_tokens": None}
        return (
            200,
            {
                "type": "message",
                "content": content,
                "stop_reason": self.finish or "end_turn",
                "usage": usage,
            },
            {},
        )

    def _openai(self, body):
        refused = {name for name, value in body.items() if value is None}
        if body["model"].startswith("gpt-"):
            refused |= {"n", "temperature", "top_p", "max_tokens", "stop", "logprobs"} & body.keys()
        for name in sorted(refused):
            return error(
                400, f"Unsupported parameter: '{name}'", param=name, type="invalid_request_error"
            )
        if not _is_strict(body.get("response_format", {}).get("json_schema", {}).get("schema", {})):
            return error(400, "Invalid schema", type="invalid_request_error")
        text = self.answer(body)
        choice = {
            "index": 0,
            "message": {"role": "assistant", "content": text},
            "logprobs": {"content": _tokens(text)} if body.get("logprobs") else None,
            "finish_reason": self.finish,
        }
        return (
            200,
            {"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 20}},
            {},
        )


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        key = self.headers.get("authorization", "").removeprefix("Bearer ")
        with server.lock:
            server.bodies.append(body)
            server.keys.append(key)
            server.in_flight += 1
            server.most_in_flight = max(server.most_in_flight, server.in_flight)
            status, reply, headers = server.override(body) or server.reply(self.path, body, key)
        time.sleep(server.delay)
        with server.lock:
            server.in_flight -= 1
        payload = (reply if isinstance(reply, str) else json.dumps(reply)).encode()
        self.send_response(status)
        for name, value in {
            "content-type": "application/json",
            "content-length": len(payload),
            **headers,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(payload)

    def log_message(self, *_):
        pass
