"""The loopback provider's two batch APIs."""

import json
import re
import time
from datetime import UTC, datetime


def _refused(status, message):
    kind = "not_found_error" if status == 404 else "invalid_request_error"
    return status, {"type": "error", "error": {"type": kind, "message": message}}, {}


class Batches:
    """A batch ends when it is next asked about, unless `held`. Its results come in reverse.

    A request expires if `expires(body)`. `fault(method, path)` may give a reply in place of the
    real one, and `lost(method, path)` one that is sent although the work was done.
    """

    def __init__(self, provider):
        self._provider, self._files = provider, {}
        self.jobs, self.held, self.polls = {}, False, 0
        self.expires = lambda body: False
        self.fault = self.lost = lambda method, path: None

    @property
    def bodies(self):
        return [body for job in self.jobs.values() for body in job["requests"].values()]

    def serve(self, method, path, data):
        if faulty := self.fault(method, path):
            return faulty
        answer = self._route(method, path, data)
        return self.lost(method, path) or answer

    def _route(self, method, path, data):
        chat = "/messages/" not in path
        match method, path.removeprefix("/v1/").removeprefix("messages/").split("/"):
            case "POST", ["files"]:
                if not re.search(rb'name="purpose"\s+batch\s', data):
                    return _refused(400, "purpose must be batch")
                name = f"file-{len(self._files)}"
                self._files[name] = b"\n".join(re.findall(rb"(?m)^\{.*\}", data)).decode()
                return 200, {"id": name}, {}
            case "POST", ["batches"]:
                return self._create(json.loads(data), chat)
            case "GET", ["batches"]:
                jobs = [self._shown(name) for name in reversed(self.jobs)]
                return 200, {"data": jobs, "has_more": False}, {}
            case "GET", ["batches", name] if name in self.jobs:
                self.polls += 1
                if not self.held and not self.jobs[name]["ended"]:
                    self._end(name)
                return 200, self._shown(name), {}
            case "GET", ["batches", name, "results"] | ["files", name, "content"]:
                if name in self._files:
                    return 200, self._files[name], {"content-type": "application/binary"}
        return _refused(404, f"No such thing: {path}")

    def _create(self, asked, chat):
        if chat:
            lines = [*map(json.loads, self._files[asked["input_file_id"]].split("\n"))]
            routes = {(line["method"], line["url"]) for line in lines}
            if routes != {("POST", asked["endpoint"])} or asked["completion_window"] != "24h":
                return _refused(400, "malformed batch")
        else:
            lines = asked["requests"]
        requests = {line["custom_id"]: line["body" if chat else "params"] for line in lines}
        if (
            not 0 < len(requests) == len(lines)
            or not all(re.fullmatch(r"[\w-]{1,64}", name) for name in requests)
            or (chat and len({body["model"] for body in requests.values()}) > 1)
            or any("stream" in body for body in requests.values())
        ):
            return _refused(400, "malformed batch")
        name = f"batch_{len(self.jobs)}"
        self.jobs[name] = {"requests": requests, "chat": chat, "ended": None, "at": time.time()}
        self.jobs[name]["metadata"] = asked.get("metadata")
        return 200, self._shown(name), {}

    def _end(self, name):
        job, provider, files = self.jobs[name], self._provider, {}
        job["ended"] = "completed"
        for custom_id, body in reversed(job["requests"].items()):
            status, reply, path = None, None, "/chat" if job["chat"] else "/messages"
            if self.expires(body):
                job["ended"] = "expired"
            else:
                status, reply, _ = provider.override(body) or provider.reply(path, body, set())
            file, line = (_openai_line if job["chat"] else _anthropic_line)(status, reply)
            files.setdefault(name + file, []).append(json.dumps({"custom_id": custom_id, **line}))
        self._files |= {file: "\n".join(lines) + "\n" for file, lines in files.items()}

    def _shown(self, name):
        job = self.jobs[name]
        if job["chat"]:
            files = {
                f"{kind}_file_id": f"{name}-{kind}" if f"{name}-{kind}" in self._files else None
                for kind in ("output", "error")
            }
            shown = {"status": job["ended"] or "in_progress", "created_at": int(job["at"])}
            return {"id": name, "metadata": job["metadata"], **shown, **files}
        counts = dict.fromkeys(("processing", "succeeded", "errored", "canceled", "expired"), 0)
        return {
            "id": name,
            "created_at": datetime.fromtimestamp(job["at"], UTC).isoformat(),
            "processing_status": "ended" if job["ended"] else "in_progress",
            "request_counts": counts
            | {"succeeded" if job["ended"] else "processing": len(job["requests"])},
            "results_url": job["ended"]
            and f"{self._provider.url}/v1/messages/batches/{name}/results",
        }


def _anthropic_line(status, reply):
    if status == 200:
        return "", {"result": {"type": "succeeded", "message": reply}}
    return "", {"result": {"type": "errored", "error": reply} if status else {"type": "expired"}}


def _openai_line(status, reply):
    if status is None:
        expired = {"code": "batch_expired", "message": "The completion window expired."}
        return "-error", {"response": None, "error": expired}
    line = {"response": {"status_code": status, "body": reply}, "error": None}
    return "-output" if status == 200 else "-error", line
