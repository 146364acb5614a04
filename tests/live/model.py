"""A model that follows a script, served on loopback in the clients' four protocols."""

import itertools
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

_ids = itertools.count()


class Move(NamedTuple):
    """One reply: some text, a tool call, or both."""

    text: str = ""
    tool: str = ""
    arguments: dict | str | None = None


class Model(ThreadingHTTPServer):
    """Gives the next of `moves` to each request that offers tools, and "ok" to the rest.

    A request in which a prompt holds `SUBAGENT` is answered from `subagent_moves`. A move may be
    a function of the request's text.
    """

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.moves, self.subagent_moves, self.requests = [], [], []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def next_move(self, request):
        text = json.dumps(request)
        if not request.get("tools") and "additional_tools" not in text:
            return Move("ok")
        self.requests.append(text)
        history = next(request[key] for key in ("messages", "input", "contents") if key in request)
        prompts = (
            json.dumps(each) for each in history if each.get("role") == "user" or "author" in each
        )
        is_subagent = any("SUBAGENT" in each for each in prompts)
        moves = self.subagent_moves if is_subagent else self.moves
        move = moves.pop(0) if moves else Move("ok")
        return move(text) if callable(move) else move


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        path = self.path.partition("?")[0]
        speak = next((each for end, each in _PROTOCOLS.items() if path.endswith(end)), None)
        if not speak:
            return self.send_error(404)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in speak(self.server.next_move(request), f"call_{next(_ids)}"):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
        if speak is _chat:
            self.wfile.write(b"data: [DONE]\n\n")
        return None

    def log_message(self, *_):
        pass


def _messages(move, call):
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{call}", "type": "message", "role": "assistant", "model": "scripted"}
    yield {"type": "message_start", "message": {**message, "content": [], "usage": usage}}
    blocks = []
    if move.text:
        blocks.append(({"type": "text", "text": ""}, {"type": "text_delta", "text": move.text}))
    if move.tool:
        start = {"type": "tool_use", "id": call, "name": move.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(move.arguments)}
        blocks.append((start, delta))
    for index, (start, delta) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": start}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    reason = "tool_use" if move.tool else "end_turn"
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
    yield {"type": "message_stop"}


def _responses(move, call):
    yield {"type": "response.created", "response": {"id": f"resp_{call}"}}
    if move.text:
        content = [{"type": "output_text", "text": move.text}]
        item = {"type": "message", "role": "assistant", "id": f"msg_{call}", "content": content}
        yield {"type": "response.output_item.done", "item": item}
    if isinstance(move.arguments, dict):
        namespace, _, name = move.tool.rpartition(".")
        item = {"type": "function_call", "call_id": call, "namespace": namespace, "name": name}
        item["arguments"] = json.dumps(move.arguments)
        yield {"type": "response.output_item.done", "item": item}
    elif move.tool:
        item = {"type": "custom_tool_call", "call_id": call, "name": move.tool}
        yield {"type": "response.output_item.done", "item": {**item, "input": move.arguments}}
    yield {"type": "response.completed", "response": {"id": f"resp_{call}"}}


def _gemini(move, _call):
    parts = [{"text": move.text}] if move.text else []
    if move.tool:
        parts.append({"functionCall": {"name": move.tool, "args": move.arguments}})
    yield {"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}]}


def _chat(move, call):
    chunk = {"id": f"chat_{call}", "object": "chat.completion.chunk", "model": "scripted"}
    delta = {"role": "assistant", "content": move.text}
    if move.tool:
        function = {"name": move.tool, "arguments": json.dumps(move.arguments)}
        delta["tool_calls"] = [{"index": 0, "id": call, "type": "function", "function": function}]
    yield {**chunk, "choices": [{"index": 0, "delta": delta}]}
    end = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if move.tool else "stop"}
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    yield {**chunk, "choices": [end], "usage": usage}


_PROTOCOLS = {
    "/messages": _messages,
    "/responses": _responses,
    ":streamGenerateContent": _gemini,
    "/chat/completions": _chat,
}
