"""An OpenAI-compatible server on loopback, whose answers a test or benchmark scripts.

A script is a function of a `Call`. It returns an `Answer`, or None for the ordinary answer.
"""

import json
import sys
import threading
import time
import zlib
from collections import Counter
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Call:
    path: str
    body: dict
    headers: dict
    text: str  # the last message, or the inputs joined
    attempt: int  # earlier calls with the same text
    time: float


@dataclass
class Answer:
    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)
    cut: bool = False  # close the connection halfway through the body
    drip: bool = False  # send spaces without end


def chat(content, finish_reason="stop", **message):
    content = json.dumps(content) if isinstance(content, dict) else content
    message = {"role": "assistant", "content": content, **message}
    choices = [{"index": 0, "message": message, "finish_reason": finish_reason}]
    return Answer({"choices": choices, "usage": {"prompt_tokens": 11, "completion_tokens": 7}})


def error(status, message="scripted", code=None, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return Answer({"error": {"message": message, "code": code}}, status, headers)


def vector(text):
    return [float(len(text)), float(zlib.crc32(text.encode()) % 1000), 1.0]


def ordinary(call):
    if "input" in call.body:
        data = [{"index": i, "embedding": vector(t)} for i, t in enumerate(call.body["input"])]
        return Answer({"data": data, "usage": {"prompt_tokens": len(data)}})
    instruction = call.body["messages"][0]["content"]
    if '"kinds"' in instruction:
        kind = {"label": "Slips", "definition": "A false sum.", "remedy": "tool", "advice": "Add."}
        return chat({"kinds": [kind]})
    if '"kind"' in instruction:
        return chat({"explanation": "Nothing is wrong.", "step": None, "kind": "none"})
    if '"label"' in instruction:
        return chat({"label": "Adding"})
    if '"category"' in instruction:
        return chat({"explanation": "A slip.", "step": 0, "category": "Calculation Error"})
    return chat({"steps": [f"I read: {call.text}"], "final_answer": "2"})


class ScriptedServer(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, script=lambda call: None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = script
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.models = []  # what GET /models lists
        self.calls, self.attempts = [], Counter()
        self.active = self.most_active = 0
        self.lock, self.closing = threading.Lock(), threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def hang(self):
        """For a script: wait until the server closes."""
        self.closing.wait()

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):  # clients do give up, or are killed
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self._send(Answer({"data": self.server.models}))

    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        text = "|".join(body["input"]) if "input" in body else body["messages"][-1]["content"]
        headers = {name.lower(): value for name, value in self.headers.items()}
        with server.lock:
            call = Call(self.path, body, headers, text, server.attempts[text], time.monotonic())
            server.calls.append(call)
            server.attempts[text] += 1
            server.active += 1
            server.most_active = max(server.most_active, server.active)
        answer = server.script(call) or ordinary(call)
        with server.lock:
            server.active -= 1
        self._send(answer)

    def _send(self, answer):
        data = answer.body if isinstance(answer.body, bytes) else json.dumps(answer.body).encode()
        self.send_response(answer.status)
        length = 10**6 if answer.drip else len(data)
        headers = {"Content-Type": "application/json", "Content-Length": length, **answer.headers}
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()
        while answer.drip and not self.server.closing.wait(0.02):
            self.wfile.write(b" ")
        self.wfile.write(data[: len(data) // 2] if answer.cut else data)
        self.close_connection = answer.cut or answer.drip

    def log_message(self, *_):
        pass
