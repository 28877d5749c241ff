"""What `capture` needs from a memory system, and what it gives one."""

import pkgutil
import re
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from json import dumps, loads
from pathlib import Path
from typing import Any, NamedTuple, Protocol, cast

from annotations.core.batches import batches
from annotations.core.errors import Refused
from annotations.core.recording.log import MemoryLog
from annotations.core.trace import Hit, Turn
from diagnostics.client import Booking, ModelClient
from diagnostics.core.llm.chat import Message, Reply, Request, T, json_object_in
from diagnostics.core.llm.failures import CallFailed, Remedy, Retries, StopSignal
from diagnostics.core.llm.prompts import prompt
from diagnostics.core.llm.providers import Provider

EMBEDDINGS_AT_ONCE = 10
"""DashScope takes no more."""
_FENCE = re.compile(r"\A```\w*\s*|\s*```\Z")
BUILT_IN = {
    "mem0": "diagnostics.capture.systems.mem0:Mem0Memory",
    "graphiti": "diagnostics.capture.systems.graphiti:GraphitiMemory",
    "zep": "diagnostics.capture.systems.zep:ZepMemory",
    "langmem": "diagnostics.capture.systems.langmem:LangMemMemory",
    "memoryos": "diagnostics.capture.systems.memoryos:MemoryOSMemory",
    "a-mem": "diagnostics.capture.systems.a_mem:AMemMemory",
    "openclaw": "diagnostics.capture.systems.openclaw:OpenClawMemory",
    "summary": "diagnostics.capture.systems.summary:SummaryMemory",
}
SYSTEM_NAMES = f"{', '.join(BUILT_IN)}, or your own as package.module:Class"


@dataclass(eq=False)
class Models:
    """The models that the command line names. A call returns a whole reply or raises."""

    chat_client: ModelClient | None
    embedding_client: ModelClient | None
    stop: StopSignal
    booking: Booking = nullcontext

    def __post_init__(self) -> None:
        self.chat_model = self.chat_client.model.name if self.chat_client else ""
        self.embedding_model = self.embedding_client.model.name if self.embedding_client else ""
        self.chat_calls = 0
        self.failure: CallFailed | None = None
        """Kept because a system may catch it and go on, which would read as its own fault."""

    def chat(
        self,
        messages: Sequence[Message],
        *,
        json: bool = False,
        schema: dict[str, Any] | None = None,
    ) -> str:
        """The reply to messages that have a `role` and a `content`, as JSON if that is asked."""
        fields: dict[str, Any] = {}
        if schema:
            named = {"name": "reply", "schema": schema}
            fields["response_format"] = {"type": "json_schema", "json_schema": named}
        elif json:
            fields["response_format"] = {"type": "json_object"}
        return self.complete(messages, **fields).text.strip()

    def complete(self, messages: Sequence[Message], **fields: Any) -> Reply:
        """`fields` are OpenAI's, such as `tools`. The reply has `text` and `tool_calls`."""
        with self._keeping_failure():
            if self.chat_client is None:
                raise CallFailed(Remedy.PAUSE, "The memory system needs a --model.")
            self.chat_calls += 1
            request = _request(self.chat_client.model.provider, messages, fields)
            return self.chat_client.send(request, partial(_checked, request), self.booking)

    def embed(self, texts: Sequence[str]) -> list[list[float]]:
        vectors = []
        for batch in batches(texts, EMBEDDINGS_AT_ONCE):
            with self._keeping_failure():
                if self.embedding_client is None:
                    raise CallFailed(Remedy.PAUSE, "The memory system needs an --embedding-model.")
                vectors += self.embedding_client.embed(batch, self.booking)
        return vectors

    def with_retries(self, attempt: Callable[[], T]) -> T:
        """For a system's calls to a service of its own."""
        with self._keeping_failure():
            return Retries(self.stop).run(lambda _: attempt(), nullcontext)

    def check(self) -> None:
        """Raise if a call has failed, or the capture is ending."""
        if self.failure:
            raise self.failure
        self.stop.check()

    @contextmanager
    def _keeping_failure(self) -> Iterator[None]:
        self.check()
        try:
            yield
        except CallFailed as failure:
            self.failure = failure
            raise


def _request(provider: Provider, messages: Sequence[Message], fields: dict[str, Any]) -> Request:
    sent, form = [dict(each) for each in messages], fields.get("response_format", {})
    if form.get("type") == "json_schema":
        # Some servers, such as Anthropic's, accept the format and then ignore it.
        wanted = prompt("schema", schema=dumps(form["json_schema"]["schema"]))
        if isinstance(said := sent[-1]["content"], list):
            sent[-1]["content"] = [*said, {"type": "text", "text": wanted}]
        else:
            sent[-1]["content"] = f"{said}\n\n{wanted}"
        if not provider.preset.takes_schema:
            fields = fields | {"response_format": {"type": "json_object"}}
    return Request("capture", tuple(sent), None, fields=fields)


def _checked(request: Request, reply: Reply) -> Reply:
    """A system would take JSON that it cannot parse for a reply with nothing to store."""
    if not ("response_format" in request.fields or reply.tool_calls):
        return reply
    text = _FENCE.sub("", reply.text.strip())
    if not (reply.tool_calls or text.startswith("[")):
        text = json_object_in(text) or text
    try:
        for each in [call["function"]["arguments"] for call in reply.tool_calls] or [text]:
            loads(each)
    except (ValueError, LookupError, TypeError):
        cause = "The reply is not the JSON that was asked for."
        raise CallFailed(Remedy.RETRY, cause, will_repeat=True) from None
    return replace(reply, text=text)


@dataclass
class Context:
    """The one argument of a memory system's constructor."""

    log: MemoryLog
    """Where the system notes its writes."""
    models: Models
    top_k: int
    """It is raised after the last question, to find the hits below the cut-off."""


class UsualCalls(NamedTuple):
    """How many times a system calls its model, for the estimate."""

    per_write: float = 1
    per_turn: float = 0
    per_search: float = 0
    prompt_tokens: int = 200
    """Of each call, beside the turns."""


class MemorySystem(Protocol):
    """An empty memory. `capture` makes one for each dialogue, and one more to describe it.

    Five more members are optional. `answer(question)` returns the agent's own response, in place
    of our prompt and model. `usual_calls` is a `UsualCalls`. `runs_alone` says that two instances
    cannot be alive in one process. `own_bill` is a sentence on costs that a cap cannot cover.
    `searches_deeper` says whether each question may be searched again with a higher `top_k`.
    """

    name: str
    version: str
    retrieval: str
    """Every setting that shapes what is stored or found, such as `top_k=10`."""

    def ingest(self, turns: Sequence[Turn]) -> None:
        """Read the next turns, which share a session, and note each write on the context's log."""

    def search(self, question: str) -> Sequence[Hit]:
        """The memories for the answering model, best first."""

    def close(self) -> None:
        """Release what the dialogue used."""


Factory = Callable[[Context], MemorySystem]


def load_system(name: str) -> Factory:
    """A built-in system, or the class that `package.module:Class` names."""
    path = BUILT_IN.get(name, name)
    if ":" not in path:
        raise Refused(f"There is no memory system {name!r}. Name {SYSTEM_NAMES}.")
    # An installed command does not look in the current folder, where the class usually is.
    if name not in BUILT_IN and (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
    try:
        return cast(Factory, pkgutil.resolve_name(path))
    except Exception as error:
        raise Refused(f"Cannot load {name}. {type(error).__name__}: {error}") from error


def explain(error: Exception) -> str:
    """One line on what went wrong in a memory system, and where."""
    if isinstance(error, Refused):
        return str(error)
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__} at {frame.filename}, line {frame.lineno}: {error}"
