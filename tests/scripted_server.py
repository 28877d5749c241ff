"""An OpenAI-compatible server on a loopback port, which answers as a script tells it to.

A script takes a `Received` and returns a `Response`, a string (the assistant's text), or a dict
(that text as JSON).
"""

import json
import re
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

AMBIENT = {
    "OPENAI_API_KEY": "ambient-key",
    "OPENAI_ADMIN_KEY": "ambient-admin-key",
    "OPENAI_ORG_ID": "ambient-organisation",
    "OPENAI_PROJECT_ID": "ambient-project",
    "OPENAI_WEBHOOK_SECRET": "ambient-webhook",
    "OPENAI_CUSTOM_HEADERS": "X-Gateway-Key: ambient\nauthorization: ambient\nUser-Agent: ambient",
}
"""What the OpenAI library reads from the environment unasked."""


@dataclass
class Received:
    path: str
    headers: dict
    body: dict
    method: str = "POST"
    at: float = field(default_factory=time.monotonic)

    @property
    def model(self):
        return self.body["model"]

    @property
    def text(self):
        contents = (message.get("content") or "" for message in self.body["messages"])
        parts = (
            [each] if isinstance(each, str) else [p["text"] for p in each] for each in contents
        )
        return "\n".join(text for each in parts for text in each)

    @property
    def choices(self):
        """What a judge's prompt offers."""
        return json.loads(re.search(r'"choice": one of (\[.*\])', self.text)[1])


@dataclass
class Response:
    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


HANG_UP = Response(None, status=0)


def completion(content, finish_reason="stop", usage=None, **message):
    text = json.dumps(content) if isinstance(content, dict) else content
    message = {"role": "assistant", "content": text, **message}
    return Response(
        {
            "id": "scripted",
            "object": "chat.completion",
            "created": 0,
            "choices": [{"index": 0, "message": message, "finish_reason": finish_reason}],
            "usage": usage,
        }
    )


def error(status, code=None, type=None, message="Scripted failure.", headers=None):
    body = {"error": {"message": message, "type": type, "param": None, "code": code}}
    return Response(body, status, headers or {})


def opinion(choice, **fields):
    return {
        "reasoning": f"Scripted {choice}.",
        "citations": [],
        "last_seen": "nowhere",
        "choice": choice,
        "confidence": 0.9,
        **fields,
    }


def finds(outcome):
    """A judge who passes every step until `outcome` is on offer, or no step is left."""

    def script(request):
        offered = request.choices
        return opinion(next((c for c in (outcome, "wrong", "holds") if c in offered), offered[-1]))

    return script


def by_model(**scripts):
    return lambda request: scripts[request.model](request)


def in_turn(*steps):
    """Each step is an answer or a script. The last one repeats."""
    remaining, lock = list(steps), threading.Lock()

    def script(request):
        with lock:
            step = remaining.pop(0) if len(remaining) > 1 else remaining[0]
        return step(request) if callable(step) else step

    return script


class ScriptedServer(ThreadingHTTPServer):
    """Use it in a `with`. `script` and `delay` (seconds) can be changed while it serves."""

    request_queue_size = 256

    def __init__(self, script=None, delay=0.0):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = script or finds("correct")
        self.delay = delay
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests = []
        self.most_in_flight = 0
        self._in_flight = 0
        self._lock = threading.Lock()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def answer(self, request):
        with self._lock:
            self.requests.append(request)
            self._in_flight += 1
            self.most_in_flight = max(self.most_in_flight, self._in_flight)
        try:
            time.sleep(self.delay)
            answer = self.script(request)
        finally:
            with self._lock:
                self._in_flight -= 1
        if isinstance(answer, Response):
            return answer
        usage = {"prompt_tokens": len(request.text) // 4, "completion_tokens": 50}
        response = completion(answer, usage=usage)
        response.body["model"] = request.model
        return response


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        # Tests time clients out, and kill them.
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        length = int(self.headers.get("Content-Length", 0))
        if len(sent := self.rfile.read(length)) < length:
            raise ConnectionError
        headers = {name.lower(): value for name, value in self.headers.items()}
        response = self.server.answer(
            Received(self.path, headers, json.loads(sent or "{}"), self.command)
        )
        if response is HANG_UP:
            raise ConnectionError
        body = response.body if isinstance(response.body, str) else json.dumps(response.body)
        self.send_response(response.status)
        for name, value in {"Content-Type": "application/json", **response.headers}.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(body.encode())))
        self.end_headers()
        self.wfile.write(body.encode())

    do_GET = do_DELETE = do_POST  # noqa: N815

    def log_message(self, *arguments):
        pass
