"""The models as a memory system sees them, and the record of what their calls took."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import astuple, replace
from functools import partial
from json import dumps, loads
from pathlib import Path
from typing import Any

from annotations.core.batches import batches
from diagnostics.client import Booking, ModelClient
from diagnostics.core.llm.chat import Message, Reply, Request, T, Usage, json_object_in
from diagnostics.core.llm.failures import CallFailed, Remedy, Retries, StopSignal
from diagnostics.core.llm.prices import Bill, Budget, Prices
from diagnostics.core.llm.prompts import prompt
from diagnostics.core.llm.providers import Provider

EMBEDDINGS_AT_ONCE = 10
"""DashScope takes no more."""
_FENCE = re.compile(r"\A```\w*\s*|\s*```\Z")


class Ledger:
    """The tokens of every call for one set. Prices that are given later cover earlier calls."""

    def __init__(self, set_file: Path) -> None:
        self._path = set_file.with_name(f".{set_file.stem}.tokens")
        if not set_file.exists():
            self._path.unlink(missing_ok=True)

    @contextmanager
    def booking(self, budget: Budget, bill: Bill) -> Iterator[Bill]:
        with budget.booking(bill):
            try:
                yield bill
            finally:
                with self._path.open("a", encoding="utf-8") as file:
                    file.write(f"\n{dumps([bill.name, *astuple(bill.usage)])}")

    def cost(self, prices: Mapping[str, Prices]) -> float:
        """`prices` are by purpose."""
        total = 0.0
        for line in self._path.read_bytes().splitlines() if self._path.exists() else ():
            # A full disk can leave half a line.
            with suppress(ValueError):
                purpose, *tokens = loads(line)
                total += prices[purpose].of(Usage(*tokens)) if purpose in prices else 0
        return total


class Models:
    """The models that the command line names. A call returns a whole reply or raises."""

    def __init__(
        self,
        chat: ModelClient | None,
        embedding: ModelClient | None,
        stop: StopSignal,
        booking: Booking = nullcontext,
    ) -> None:
        self._chat = chat
        self._embedding = embedding
        self._stop = stop
        self._booking = booking
        self.chat_model = chat.model.name if chat else ""
        self.embedding_model = embedding.model.name if embedding else ""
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
            if self._chat is None:
                raise CallFailed(Remedy.PAUSE, "The memory system needs a --model.")
            self.chat_calls += 1
            request = _request(self._chat.model.provider, messages, fields)
            return self._chat.send(request, partial(_checked, request), self._booking)

    def embed(self, texts: Sequence[str]) -> list[list[float]]:
        vectors = []
        for batch in batches(texts, EMBEDDINGS_AT_ONCE):
            with self._keeping_failure():
                if self._embedding is None:
                    raise CallFailed(Remedy.PAUSE, "The memory system needs an --embedding-model.")
                vectors += self._embedding.embed(batch, self._booking)
        return vectors

    def with_retries(self, attempt: Callable[[], T]) -> T:
        """For a system's calls to a service of its own."""
        with self._keeping_failure():
            return Retries(self._stop).run(lambda _: attempt(), nullcontext)

    def check(self) -> None:
        """Raise if a call has failed, or the capture is ending."""
        if self.failure:
            raise self.failure
        self._stop.check()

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
