"""The loopback provider, with tool calls and OpenAI's Responses API."""

import itertools
import json

from tests.provider import Provider


class AgentProvider(Provider):
    """`call(body)` may give a tool's name and arguments, which then stand in for the answer."""

    def __init__(self, delay=0):
        super().__init__(delay)
        self.call, self._numbers = lambda body: None, itertools.count(1)

    def reply(self, path, body, writes):
        called = self.call(body) if body.get("tools") else None
        if path.endswith("/responses"):
            return 200, self._response(body, called), {}
        if path.endswith("/messages") and body.get("tools"):  # then it takes their blocks
            body = body | {"messages": list(map(_without_tools, body["messages"]))}
        status, reply, headers = super().reply(path, body, writes)
        if called and "choices" in reply:
            call = {"id": "call", "type": "function", "function": _function(*called)}
            message = {"role": "assistant", "content": None, "tool_calls": [call]}
            reply["choices"][0] |= {"message": message, "finish_reason": "tool_calls"}
        elif called:
            use = {"type": "tool_use", "id": "call", "name": called[0], "input": called[1]}
            reply |= {"content": [use], "stop_reason": "tool_use"}
        return status, reply, headers

    def _response(self, body, called):
        if called:
            item = {"type": "function_call", "call_id": "call", **_function(*called)}
        else:
            text = {"type": "output_text", "text": self.answer(body), "annotations": []}
            item = {"type": "message", "id": "m", "role": "assistant", "content": [text]}
        reply = {"id": f"resp_{next(self._numbers)}", "object": "response", "model": body["model"]}
        usage = {"input_tokens": 100, "output_tokens": 20}
        return reply | {"status": "completed", "output": [item], "usage": usage}

    def events(self, body, reply):
        if "output" in reply:
            return self._response_events(reply)
        if reply.get("stop_reason") == "tool_use":
            return _use_events(reply)
        if calls := "choices" in reply and reply["choices"][0]["message"].get("tool_calls"):
            delta = {"role": "assistant", "tool_calls": [calls[0] | {"index": 0}]}
            choice = {"index": 0, "delta": delta, "finish_reason": "tool_calls"}
            return [reply | {"object": "chat.completion.chunk", "choices": [choice]}, "[DONE]"]
        return super().events(body, reply)

    def _response_events(self, reply):
        [item], at = reply["output"], {"output_index": 0, "content_index": 0, "item_id": "m"}
        yield {"type": "response.created", "response": reply | {"output": []}}
        yield {"type": "response.output_item.added", **at, "item": item | {"content": []}}
        for part in item.get("content", ()):
            yield {"type": "response.content_part.added", **at, "part": part | {"text": ""}}
            for start in range(0, len(part["text"]), self.chunk):
                delta = part["text"][start : start + self.chunk]
                yield {"type": "response.output_text.delta", **at, "delta": delta, "logprobs": []}
        yield {"type": "response.completed", "response": reply}


def _function(name, arguments):
    return {"name": name, "arguments": json.dumps(arguments)}


def _without_tools(turn):
    is_text = isinstance(turn["content"], str)
    return turn if is_text else turn | {"content": json.dumps(turn["content"])}


def _use_events(reply):
    [use] = reply["content"]
    delta = {"type": "input_json_delta", "partial_json": json.dumps(use["input"])}
    return [
        {"type": "message_start", "message": reply | {"content": [], "stop_reason": None}},
        {"type": "content_block_start", "index": 0, "content_block": use | {"input": {}}},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": reply["usage"]},
        {"type": "message_stop"},
    ]
