"""What the adapters of other people's libraries share, such as a gateway to the models."""

import json
import os
import re
import secrets
import threading
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib import metadata
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from annotations.core.errors import Refused
from annotations.core.importing.traces.graph import Edge
from annotations.core.trace import Operation, Turn
from diagnostics.capture.adapter import Context, MemorySystem, Models
from diagnostics.core.llm.chat import spoken_line
from diagnostics.core.llm.failures import CallFailed, Stopped

HOST = "127.0.0.1"
PASSED_ON = ("response_format", "tools", "tool_choice", "parallel_tool_calls")
EMBEDDABLE_BYTES = 16_000
"""OpenAI embeds 8,192 tokens, and dense text, such as a table, has a token for every two bytes."""
# The longest opening that ends a sentence or a line, or failing that a word.
_OPENING = re.compile(r".*(?:[.!?]\s|[\n\u3002])|.*\s|.*", re.DOTALL)


class Gateway(ThreadingHTTPServer):
    """A loopback server that speaks OpenAI's API, and answers through a capture's own models.

    A system that makes its own client is pointed here, and so gets our retries, pauses and cap.
    """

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
        gateway, given = self.server, self.headers.get("Authorization", "")
        if not secrets.compare_digest(given.encode(), f"Bearer {gateway.key}".encode()):
            self._send(401, json.dumps({"error": {"message": "This is not the capture's key."}}))
            return
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        answer = gateway.embeddings if self.path.endswith("/embeddings") else gateway.completion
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


@dataclass(frozen=True)
class Held:
    """One memory as the system holds it now."""

    id: str
    text: str
    store: str = ""
    attributes: Mapping[str, str] = field(default_factory=dict)
    links: tuple[str, ...] = ()
    valid_from: str = ""
    valid_to: str = ""
    invalidated: bool = False
    mentions: int = 0
    """How often the dialogue has stated it, where the system counts that."""
    source: Sequence[Turn] = field(default=(), compare=False)
    """The turns that its latest wording comes from, where those are not the ones just read."""


def held_fact(edge: object) -> Held:
    """One of Graphiti's or Zep's edges."""
    fact = Edge.model_validate(edge)
    return Held(
        fact.uuid,
        fact.fact,
        valid_from=fact.valid_at,
        valid_to=fact.invalid_at,
        invalidated=fact.invalidated,
        mentions=len(fact.episodes),
    )


class LibrarySystem(MemorySystem):
    """Nothing starts before it is used, since `capture` also makes one just to describe it."""

    def __init__(self, context: Context, version: str, settings: Mapping[str, object]) -> None:
        settings = {"top_k": context.top_k, **settings}
        self.version = version
        self.retrieval = ", ".join(f"{name}={value}" for name, value in settings.items())
        self.context, self.models, self.log = context, context.models, context.log
        self.held: dict[str, Held] = {}
        self.resources = ExitStack()

    @cached_property
    def folder(self) -> Path:
        scratch = TemporaryDirectory(prefix=f"memeval-{self.name}-", ignore_cleanup_errors=True)
        return Path(self.resources.enter_context(scratch))

    @cached_property
    def gateway(self) -> Gateway:
        return self.resources.enter_context(closing(Gateway(self.models)))

    def close(self) -> None:
        self.resources.close()

    def embedding_size(self) -> int:
        return len(self.models.embed(["How long?"])[0])

    def embed_openings(self, texts: Sequence[str]) -> list[list[float]]:
        """For a system whose usual embedder takes a text of any length."""
        return self.models.embed([_fitting(text, EMBEDDABLE_BYTES, utf8_size) for text in texts])

    def note_changes(self, memories: Iterable[Held], read: Sequence[Turn]) -> None:
        """Log how all that the system holds has changed on reading these turns."""
        self.models.check()
        before, self.held = self.held, {each.id: each for each in memories}
        for new in self.held.values():
            if new != (old := before.get(new.id)):
                with self.log.narrowed(new.source or read):
                    self._note_change(old, new)
        with self.log.narrowed(read):
            for key in before:
                if key not in self.held:
                    self.log.delete(key)

    def _note_change(self, old: Held | None, new: Held) -> None:
        if old is None:
            dates = {"valid_from": new.valid_from, "valid_to": new.valid_to}
            self.log.add(new.id, new.text, store=new.store, attributes=new.attributes, **dates)
            old = replace(new, links=())
        if old.text != new.text:
            self.log.update(new.id, new.text, attributes=new.attributes)
        elif old.attributes != new.attributes:
            self._retag(new)
        elif new.mentions > old.mentions:
            self.log.restate(new.id)
        if added := [each for each in new.links if each not in old.links]:
            self.log.link(new.id, added)
        if new.invalidated and (new.valid_to != old.valid_to or not old.invalidated):
            self.log.invalidate(new.id, valid_to=new.valid_to)

    def _retag(self, new: Held) -> None:
        """Of several retags in a row the last is kept, since a system may make one every turn."""
        memory = self.log.memory(new.id)
        assert memory, "it was held before"
        *earlier, last = memory.events
        if last.operation is Operation.UPDATE and last.text == earlier[-1].text:
            self.log.adopt(memory.model_copy(update={"events": tuple(earlier)}))
        self.log.update(new.id, new.text, attributes=new.attributes)


def installed(distribution: str, install: str, majors: Sequence[str] = ()) -> str:
    """Its version, which must be of one of the `majors` if there are any."""
    try:
        version = metadata.version(distribution)
    except metadata.PackageNotFoundError:
        raise Refused(f"{distribution} is not installed. Install it with: {install}") from None
    if majors and version.partition(".")[0] not in majors:
        known = f"{distribution} {' and '.join(majors)}"
        raise Refused(f"capture runs {known}, not {version}. Install it with: {install}")
    return version


def model_settings(context: Context) -> dict[str, object]:
    if not context.models.embedding_model:
        raise Refused("This system needs an --embedding-model.")
    return {"embedder": context.models.embedding_model, "sampling": "the capture's"}


def utf8_size(text: str) -> int:
    return len(text.encode())


def split_turn(turn: Turn, most: int, size: Callable[[str], int] = len) -> Iterator[Turn]:
    """The turn in parts whose spoken lines are no longer than this. Each keeps its id."""
    text = turn.text or ""
    frame = size(spoken_line(turn)) - size(text)
    room = max(most - frame, most // 2)
    while (fitting := _fitting(text, room, size)) != text:
        opening = _OPENING.findall(fitting)[0]
        yield turn.model_copy(update={"text": opening.strip(), "caption": ""})
        text = text[len(opening) :].lstrip()
    yield turn.model_copy(update={"text": text})


def _fitting(text: str, most: int, size: Callable[[str], int]) -> str:
    return text[: bisect_right(range(1, most + 1), most, key=lambda end: size(text[:end]))]
