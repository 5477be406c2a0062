"""A mock language model on loopback. It plays a list of tool calls and keeps every request it was sent."""

import json
import threading
import uuid
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass(frozen=True)
class Call:
    name: str
    arguments: dict
    namespace: str | None = None


class MockModel(ThreadingHTTPServer):
    """Speaks the streaming forms of the Responses, Chat Completions, Messages and Gemini APIs."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.play([], "")
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def play(self, steps, answer):
        """Answer the next requests with `steps`, then with the text `answer`. A callable step is run, not sent."""
        self.steps, self.answer, self.requests = list(steps), answer, []

    def reply_to(self, request):
        if not request.get("tools"):  # a side request, such as for the session's title
            return "Mock session"
        self.requests.append(json.dumps(request, ensure_ascii=False))
        while self.steps and callable(self.steps[0]):
            self.steps.pop(0)()
        return self.steps.pop(0) if self.steps else self.answer


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        reply = self.server.reply_to(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        dialects = {"/responses": responses, "/chat/": completions, "/messages": messages}
        dialect = next((dialect for path, dialect in dialects.items() if path in self.path), gemini)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in dialect(reply, uuid.uuid4().hex):
            name = f"event: {event['type']}\n" if dialect is messages else ""
            self.wfile.write(f"{name}data: {event if isinstance(event, str) else json.dumps(event)}\n\n".encode())

    def log_message(self, *args):
        pass


def responses(reply, key):
    if isinstance(reply, Call):
        item = {"type": "function_call", "call_id": f"call_{key}", "name": reply.name}
        item |= {"arguments": json.dumps(reply.arguments)} | ({"namespace": reply.namespace} if reply.namespace else {})
    else:
        content = [{"type": "output_text", "text": reply}]
        item = {"type": "message", "id": f"msg_{key}", "role": "assistant", "content": content}
    yield {"type": "response.created", "response": {"id": key}}
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": {"id": key}}


def completions(reply, key):
    delta, reason = {"content": reply}, "stop"
    if isinstance(reply, Call):
        function = {"name": reply.name, "arguments": json.dumps(reply.arguments)}
        delta = {"tool_calls": [{"index": 0, "id": f"call_{key}", "type": "function", "function": function}]}
        reason = "tool_calls"
    chunk = {"id": key, "object": "chat.completion.chunk", "created": 0, "model": "mock"}
    yield chunk | {"choices": [{"index": 0, "delta": {"role": "assistant", **delta}, "finish_reason": None}]}
    yield chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]}
    yield "[DONE]"


def messages(reply, key):
    block, delta, reason = {"type": "text", "text": ""}, {"type": "text_delta", "text": reply}, "end_turn"
    if isinstance(reply, Call):
        block = {"type": "tool_use", "id": f"toolu_{key}", "name": reply.name, "input": {}}
        delta, reason = {"type": "input_json_delta", "partial_json": json.dumps(reply.arguments)}, "tool_use"
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{key}", "type": "message", "role": "assistant", "model": "mock", "content": []}
    yield {"type": "message_start", "message": message | {"usage": usage}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
    yield {"type": "message_stop"}


def gemini(reply, key):
    part = (
        {"functionCall": {"name": reply.name, "args": reply.arguments}} if isinstance(reply, Call) else {"text": reply}
    )
    yield {"responseId": key, "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}
