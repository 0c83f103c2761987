"""The loopback provider's two batch APIs."""

import json
import math
import re
import time
from datetime import UTC, datetime


def _refused(status, message):
    kind = "not_found_error" if status == 404 else "invalid_request_error"
    return status, {"type": "error", "error": {"type": kind, "message": message}}, {}


class Batches:
    """A batch ends when it is next asked about, unless `held`. Its results come in reverse.

    A request expires if `expires(body)`, and all are cancelled if `cancelled`. OpenAI fails a batch
    of more than `queue` tokens. `fault(method, path)` may give a reply in place of the real one,
    and `lost(method, path)` one that is sent although the work was done.
    """

    def __init__(self, provider):
        self._provider, self.files, self._names = provider, {}, {}
        self.cancelled, self.queue = False, math.inf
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
        kept = [name for name, job in self.jobs.items() if not job.get("deleted")]
        match method, path.removeprefix("/v1/").removeprefix("messages/").split("/"):
            case "POST", ["files"]:
                if not re.search(rb'name="purpose"\s+batch\s', data):
                    return _refused(400, "purpose must be batch")
                name = f"file-{len(self._names)}"
                self._names[name] = re.search(rb'filename="(.*?)"', data)[1].decode()
                self.files[name] = b"\n".join(re.findall(rb"(?m)^\{.*\}", data)).decode()
                return 200, {"id": name}, {}
            case "GET", ["files"]:
                files = [
                    {"id": k, "filename": v} for k, v in self._names.items() if k in self.files
                ]
                return 200, {"data": files, "has_more": False}, {}
            case "DELETE", ["files", name] if name in self.files:
                del self.files[name]
                return 200, {"id": name, "deleted": True}, {}
            case "DELETE", ["batches", name] if name in kept and not chat:
                if not self.jobs[name]["ended"]:
                    return _refused(400, "the batch is in progress")
                self.files.pop(name, None)
                self.jobs[name]["deleted"] = True
                return 200, {"id": name, "type": "message_batch_deleted"}, {}
            case "POST", ["batches"]:
                return self._create(json.loads(data), chat)
            case "GET", ["batches"]:
                jobs = [self._shown(name) for name in reversed(kept)]
                return 200, {"data": jobs, "has_more": False}, {}
            case "GET", ["batches", name] if name in kept:
                self.polls += 1
                job = self.jobs[name]
                if not (self.held or job.get("held") or job["ended"]):
                    self._end(name)
                return 200, self._shown(name), {}
            case "GET", ["batches", name, "results"] | ["files", name, "content"]:
                if name in self.files:
                    return 200, self.files[name], {"content-type": "application/binary"}
        return _refused(404, f"No such thing: {path}")

    def _create(self, asked, chat):
        if chat:
            lines = [*map(json.loads, self.files[asked["input_file_id"]].split("\n"))]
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
        self.jobs[name] |= {"metadata": asked.get("metadata"), "input": asked.get("input_file_id")}
        return 200, self._shown(name), {}

    def _end(self, name):
        job, provider, files = self.jobs[name], self._provider, {}
        job["ended"] = "completed"
        if job["chat"] and len(json.dumps([*job["requests"].values()])) / 4 > self.queue:
            job["ended"] = "failed"
            return
        for custom_id, body in reversed(job["requests"].items()):
            status, reply, path = None, None, "/chat" if job["chat"] else "/messages"
            if self.cancelled or self.expires(body):
                job["ended"] = reply = "cancelled" if self.cancelled else "expired"
            else:
                status, reply, _ = provider.override(body) or provider.reply(path, body, set())
            file, line = (_openai_line if job["chat"] else _anthropic_line)(status, reply)
            files.setdefault(name + file, []).append(json.dumps({"custom_id": custom_id, **line}))
        self.files |= {file: "\n".join(lines) + "\n" for file, lines in files.items()}

    def _shown(self, name):
        job = self.jobs[name]
        if job["chat"]:
            files = {
                f"{kind}_file_id": f"{name}-{kind}" if f"{name}-{kind}" in self.files else None
                for kind in ("output", "error")
            }
            shown = {"status": job["ended"] or "in_progress", "created_at": int(job["at"])}
            shown["input_file_id"] = job.get("input")
            if job["ended"] == "failed":
                said = "Enqueued token limit reached. Try again once some batches have completed."
                shown["errors"] = {"data": [{"code": "token_limit_exceeded", "message": said}]}
            return {"id": name, "metadata": job["metadata"], **shown, **files}
        counts = dict.fromkeys(("processing", "succeeded", "errored", "canceled", "expired"), 0)
        return {
            "id": name,
            "created_at": datetime.fromtimestamp(job["at"], UTC).isoformat(),
            "processing_status": "ended" if job["ended"] else "in_progress",
            "request_counts": counts
            | {"succeeded" if job["ended"] else "processing": len(job["requests"])},
            "results_url": f"{self._provider.url}/v1/messages/batches/{name}/results"
            if name in self.files
            else None,
        }


def _anthropic_line(status, reply):
    if status == 200:
        return "", {"result": {"type": "succeeded", "message": reply}}
    if status is None:
        return "", {"result": {"type": reply.replace("lled", "led")}}
    return "", {"result": {"type": "errored", "error": reply}}


def _openai_line(status, reply):
    if status is None:
        unsent = {"code": f"batch_{reply}", "message": "This request was not executed."}
        return "-error", {"response": None, "error": unsent}
    line = {"response": {"status_code": status, "body": reply}, "error": None}
    return "-output" if status == 200 else "-error", line
