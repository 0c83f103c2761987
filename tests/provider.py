"""A loopback stand-in for the hosted APIs. It refuses what they refuse."""

import itertools
import json
import re
import sys
import threading
import time
from contextlib import nullcontext
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.provider_batches import Batches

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


def _blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _is_block(block):
    if block["type"] in ("image", "document"):
        return block["source"]["type"] in ("url", "base64")
    return block["type"] == "text" and bool(block["text"].strip())


def _is_history(turns):
    """Whether OpenAI takes it: its own blocks, and every call followed by its result."""
    waiting = set()
    for turn in turns:
        kinds = {block.get("type") for block in _blocks(turn.get("content") or [])}
        media = {"image_url", "input_audio", "file"} if turn["role"] == "user" else set()
        if kinds - {"text", *media} or "is_error" in turn:
            return False
        if turn["role"] == "tool" and turn.get("tool_call_id") in waiting:
            waiting.remove(turn["tool_call_id"])
        elif waiting or turn["role"] == "tool":
            return False
        else:
            waiting = {call["id"] for call in turn.get("tool_calls", ())}
    return not waiting


def _size(blocks):
    return sum(len(block.get("text", "").encode()) for block in blocks) // 4


def _key(blocks):
    return json.dumps([block.get("text", block.get("source")) for block in blocks])


def completion(**usage):
    choice = {"message": {"content": ANSWER}, "finish_reason": "stop"}
    return 200, {"choices": [choice], "usage": usage}, {}


def error(status, message, headers=None, **fields):
    return status, {"type": "error", "error": {"message": message, **fields}}, headers or {}


class Provider(ThreadingHTTPServer):
    """`answer(body)` gives the reply's text, and `override(body)` may give a whole reply.

    A stream sends `chunk` characters every `pace` seconds. After `break_after` chunks it sends an
    error event, or with `hang_up` closes the connection. As Ollama does, the server cuts a prompt
    that passes `context` to half of that, and with a `queue` (a lock) serves one request at a time.
    """

    daemon_threads = True
    request_queue_size = 512

    def __init__(self, delay=0):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.delay, self.needs_key, self.finish = delay, True, None
        self.answer, self.override = lambda body: ANSWER, lambda body: None
        self.chunk, self.pace, self.break_after, self.hang_up = 7, 0, None, False
        self.context, self.queue = None, nullcontext()
        self.bodies, self.keys, self.headers, self.usages = [], [], [], []
        self.cached, self.batches = set(), Batches(self)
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

    def refusal(self, key):
        if self.needs_key and key != KEY:
            return error(401, f"Incorrect API key provided: {key}", type="authentication_error")
        return None

    def reply(self, path, body, writes):
        """`writes` gets the prefixes that are in the prompt cache once the reply has begun."""
        if body["model"] in ("claude-sonnet-4-20250514", "gpt-3.5-turbo"):
            return error(404, f"model: {body['model']}", type="not_found_error")
        return (self._anthropic if path.endswith("/messages") else self._openai)(body, writes)

    def _cache(self, prefixes, least, writes):
        """The tokens that are read from the prompt cache, and those that are written to it."""
        long = {_key(prefix): _size(prefix) for prefix in prefixes if _size(prefix) >= least}
        read = max((size for key, size in long.items() if key in self.cached), default=0)
        writes.update(long)
        return read, max(long.values(), default=0) - read

    def _anthropic(self, body, writes):
        for name in {"temperature", "top_p", "top_k", "seed", "n", "logprobs"} & body.keys():
            return error(400, f"{name} is not supported", type="invalid_request_error")
        roles = [message["role"] for message in body["messages"]]
        turns = [_blocks(message["content"]) for message in body["messages"]]
        blocks = [*_blocks(body.get("system", [])), *itertools.chain(*turns)]
        marked = [blocks[: n + 1] for n, block in enumerate(blocks) if "cache_control" in block]
        schema = body.get("output_config", {}).get("format", {}).get("schema", {})
        if (
            "max_tokens" not in body
            or {*roles} - {"user", "assistant"}
            or roles[-1] != "user"
            or not all(turns)
            or not all(map(_is_block, blocks))
            or len(marked) > 4
            or not _is_strict(schema)
        ):
            return error(400, "malformed request", type="invalid_request_error")
        read, written = self._cache(marked, 4096 if "haiku-4" in body["model"] else 512, writes)
        usage = {
            "input_tokens": max(100, _size(blocks)) - read - written,
            "output_tokens": 20,
            "cache_read_input_tokens": read or None,
            "cache_creation_input_tokens": written or None,
        }
        content = [
            {"type": "thinking", "thinking": "", "signature": "s"},
            {"type": "text", "text": self.answer(body)},
        ]
        self.usages.append(usage)
        reply = {"id": "msg", "type": "message", "role": "assistant", "model": body["model"]}
        reply |= {"content": content, "stop_reason": self.finish or "end_turn", "usage": usage}
        return 200, reply, {}

    def _openai(self, body, writes):
        refused = {name for name, value in body.items() if value is None}
        if own := body["model"].startswith("gpt-"):
            refused |= {"n", "temperature", "top_p", "max_tokens", "stop", "logprobs"} & body.keys()
        if not body.get("stream"):
            refused |= {"stream_options"} & body.keys()
        for name in sorted(refused):
            return error(
                400, f"Unsupported parameter: '{name}'", param=name, type="invalid_request_error"
            )
        if not _is_strict(body.get("response_format", {}).get("json_schema", {}).get("schema", {})):
            return error(400, "Invalid schema", type="invalid_request_error")
        if not _is_history(body["messages"]):
            return error(400, "Invalid messages", type="invalid_request_error")
        blocks = [b for turn in body["messages"] for b in _blocks(turn.get("content") or [])]
        prefixes = [blocks[: n + 1] for n in range(len(blocks))] if own else []
        if body.get("prompt_cache_options", {}).get("mode") == "explicit":
            prefixes = [prefix for prefix in prefixes if "prompt_cache_breakpoint" in prefix[-1]]
        read, written = self._cache(prefixes, 1024, writes)
        size = max(100, _size(blocks))
        usage = {
            "prompt_tokens": self.context // 2 + 2 if size > (self.context or size) else size,
            "completion_tokens": 20,
            "prompt_tokens_details": {"cached_tokens": read, "cache_write_tokens": written},
        }
        text = self.answer(body)
        choice = {
            "index": 0,
            "message": {"role": "assistant", "content": text},
            "logprobs": {"content": _tokens(text)} if body.get("logprobs") else None,
            "finish_reason": self.finish,
        }
        self.usages.append(usage)
        reply = {"id": "chat", "object": "chat.completion", "created": 0, "model": body["model"]}
        return 200, reply | {"choices": [choice], "usage": usage}, {}

    def events(self, body, reply):
        """A whole reply as the data of its stream's events."""
        chat = "choices" in reply
        text = reply["choices"][0]["message"]["content"] if chat else reply["content"][-1]["text"]
        start, delta, end = (_openai_events if chat else _anthropic_events)(body, reply)
        yield from start
        for number, at in enumerate(range(0, len(text), self.chunk)):
            if number == self.break_after:
                if self.hang_up:
                    raise ConnectionAbortedError
                kind = "server_error" if chat else "overloaded_error"
                yield error(500, "Overloaded", type=kind)[1]
                return
            time.sleep(self.pace)
            yield delta(text[at : at + self.chunk])
        yield from end


def _anthropic_events(_, reply):
    def block(step, index, **fields):
        return {"type": f"content_block_{step}", "index": index, **fields}

    start = [
        {"type": "message_start", "message": reply | {"content": [], "stop_reason": None}},
        block("start", 0, content_block=reply["content"][0]),
        block("stop", 0),
        {"type": "ping"},
        block("start", 1, content_block={"type": "text", "text": ""}),
    ]
    ended = {"delta": {"stop_reason": reply["stop_reason"]}, "usage": reply["usage"]}
    end = [block("stop", 1), {"type": "message_delta", **ended}, {"type": "message_stop"}]
    return start, lambda text: block("delta", 1, delta={"type": "text_delta", "text": text}), end


def _openai_events(body, reply):
    def chunk(finish=None, **delta):
        choices = [{"index": 0, "delta": delta, "finish_reason": finish}]
        return reply | {"object": "chat.completion.chunk", "choices": choices, "usage": None}

    end = [chunk(reply["choices"][0]["finish_reason"] or "stop")]
    if body.get("stream_options", {}).get("include_usage"):
        end.append(chunk() | {"choices": [], "usage": reply["usage"]})
    return [chunk(role="assistant", content="")], lambda text: chunk(content=text), [*end, "[DONE]"]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        server, path, writes = self.server, self.path.partition("?")[0], set()
        data = self.rfile.read(int(self.headers.get("content-length", 0)))
        key = self.headers.get("api-key") or self.headers.get("authorization", "")
        key = key.removeprefix("Bearer ")
        if re.search("/batches|/files", path):
            with server.lock:
                answer = server.refusal(key) or server.batches.serve(self.command, path, data)
            return self._send(*answer)
        body = json.loads(data)
        with server.lock:
            server.bodies.append(body)
            server.keys.append(key)
            server.headers.append(dict(self.headers))
            server.in_flight += 1
            server.most_in_flight = max(server.most_in_flight, server.in_flight)
            answer = (
                server.override(body) or server.refusal(key) or server.reply(path, body, writes)
            )
        with server.queue:
            time.sleep(server.delay)
        with server.lock:
            server.in_flight -= 1
            server.cached |= writes
        if body.get("stream") and answer[0] == 200:
            return self._stream(server.events(body, answer[1]), named=path.endswith("/messages"))
        return self._send(*answer)

    do_GET = do_DELETE = do_POST

    def _start(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def _send(self, status, reply, headers):
        payload = (reply if isinstance(reply, str) else json.dumps(reply)).encode()
        usual = {"content-type": "application/json", "content-length": len(payload)}
        self._start(status, usual | headers)
        self.wfile.write(payload)

    def _stream(self, events, *, named):
        self._start(200, {"content-type": "text/event-stream", "transfer-encoding": "chunked"})
        for event in events:
            name = f"event: {event['type']}\n" if named else ""
            data = event if isinstance(event, str) else json.dumps(event)
            payload = f"{name}data: {data}\n\n".encode()
            self.wfile.write(b"%x\r\n%s\r\n" % (len(payload), payload))
        self.wfile.write(b"0\r\n\r\n")

    def log_message(self, *_):
        pass
