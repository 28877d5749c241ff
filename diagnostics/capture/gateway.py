"""A loopback server that speaks OpenAI's API, and answers through a capture's own models.

A system that makes its own client is pointed here, and so gets our retries, pauses and cap.
"""

import json
import os
import secrets
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from diagnostics.capture.model_client import Models
from diagnostics.core.llm.failures import CallFailed
from diagnostics.core.llm.retries import Stopped

HOST = "127.0.0.1"
PASSED_ON = ("response_format", "tools", "tool_choice", "parallel_tool_calls")


class Gateway(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, models: Models) -> None:
        super().__init__((HOST, 0), _Handler)
        self.models = models
        self.url = f"http://{HOST}:{self.server_port}/v1"
        self.key = secrets.token_hex(16)
        """Without it, any process on this machine could spend the user's money."""
        direct = os.environ.get("no_proxy") or os.environ.get("NO_PROXY", "")
        if HOST not in direct:
            os.environ["no_proxy"] = f"{direct},{HOST}".lstrip(",")
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()

    def embeddings(self, body: dict[str, Any]) -> dict[str, Any]:
        texts = [body["input"]] if isinstance(body["input"], str) else body["input"]
        rows = [{"index": n, "embedding": each} for n, each in enumerate(self.models.embed(texts))]
        return {"object": "list", "model": self.models.embedding_model, "data": rows}

    def completion(self, body: dict[str, Any]) -> dict[str, Any]:
        reply = self.models.complete(
            body["messages"], **{name: body[name] for name in PASSED_ON if body.get(name)}
        )
        message: dict[str, Any] = {"role": "assistant", "content": reply.text}
        if reply.tool_calls:
            message["tool_calls"] = [call | {"index": n} for n, call in enumerate(reply.tool_calls)]
        choice = {
            "index": 0,
            "delta" if body.get("stream") else "message": message,
            "finish_reason": "tool_calls" if reply.tool_calls else "stop",
        }
        return {
            "id": secrets.token_hex(8),
            "created": 0,
            "model": self.models.chat_model,
            "choices": [choice],
        }


class _Handler(BaseHTTPRequestHandler):
    server: Gateway
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        if not secrets.compare_digest(
            self.headers.get("Authorization", "").encode(), f"Bearer {self.server.key}".encode()
        ):
            self._send(401, json.dumps({"error": {"message": "This is not the capture's key."}}))
            return
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        answer = (
            self.server.embeddings if self.path.endswith("/embeddings") else self.server.completion
        )
        try:
            text = json.dumps(answer(body))
        except (CallFailed, Stopped) as failure:
            # It has been retried already, and clients do not repeat a 400.
            self._send(400, json.dumps({"error": {"message": str(failure) or "Stopped."}}))
        else:
            if body.get("stream"):
                self._send(200, f"data: {text}\n\ndata: [DONE]\n\n", "text/event-stream")
            else:
                self._send(200, text)

    def _send(self, status: int, text: str, kind: str = "application/json") -> None:
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(text)))
            self.end_headers()
            self.wfile.write(text.encode())

    def log_message(self, *arguments: Any) -> None:
        pass
