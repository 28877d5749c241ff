"""Calling the models of a capture, with the retries and checks that judges' calls get."""

import re
import threading
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from json import dumps, loads
from typing import Any, NamedTuple

from annotations.core.batches import batches
from diagnostics.capture.budget import Budget, Ledger
from diagnostics.core.llm.chat import Message, Reply, Request, T, Usage, billed, estimate_tokens
from diagnostics.core.llm.failures import CallFailed, Remedy, check_reply
from diagnostics.core.llm.prices import OverCap
from diagnostics.core.llm.prompts import prompt
from diagnostics.core.llm.providers import Model, Prices
from diagnostics.core.llm.retries import give_up_cause, pause_cause, retry_wait
from diagnostics.endpoint import Endpoint

Messages = Sequence[Mapping[str, Any]]
_FENCE = re.compile(r"\A```\w*\s*|\s*```\Z")


EMBEDDINGS_AT_ONCE = 10
"""DashScope takes no more."""


class Connection(NamedTuple):
    purpose: str
    model: Model
    endpoint: Endpoint
    prices: Prices | None = None


class CaptureStopped(BaseException):
    """The capture is ending. It is no `Exception`, so that a memory system cannot swallow it."""


class Outage(CallFailed):
    """The server is down or busy, so the same call may succeed later."""


class _NotJson(CallFailed):
    pass


class Models:
    """The models that the command line names. A call returns a whole reply or raises."""

    def __init__(
        self,
        chat: Connection | None,
        embedding: Connection | None,
        stop: threading.Event,
        budget: Budget | None = None,
        ledger: Ledger | None = None,
    ) -> None:
        self._chat = chat
        self._embedding = embedding
        self._stop = stop
        self._budget = budget or Budget(None)
        self._ledger = ledger
        self.chat_model = chat.model.name if chat else ""
        self.embedding_model = embedding.model.name if embedding else ""
        self.failure: CallFailed | None = None
        """Kept because a system may catch it and go on, which would read as its own fault."""

    def chat(
        self, messages: Messages, *, json: bool = False, schema: dict[str, Any] | None = None
    ) -> str:
        """The reply to messages that have a `role` and a `content`, as JSON if that is asked."""
        fields: dict[str, Any] = {}
        if schema:
            fields["response_format"] = {
                "type": "json_schema",
                "json_schema": {"name": "reply", "schema": schema},
            }
        elif json:
            fields["response_format"] = {"type": "json_object"}
        return self.complete(messages, **fields).text.strip()

    def complete(self, messages: Messages, **fields: Any) -> Reply:
        """`fields` are OpenAI's, such as `tools`. The reply has `text` and `tool_calls`."""

        def attempt() -> Reply:
            if self._chat is None:
                raise CallFailed(Remedy.PAUSE, "The memory system needs a --model.")
            _, model, endpoint, prices = self._chat
            request = _request(self._chat, messages, fields)
            with self._budget.reserving(
                prices.at_most(request, model.reply_tokens) if prices else 0
            ):
                reply = endpoint.send(request)
                self._pay(self._chat, billed(request, reply))
            check_reply(model.provider, request, reply)
            return (
                _checked_json(reply) if "response_format" in fields or reply.tool_calls else reply
            )

        return self.with_retries(attempt)

    def embed(self, texts: Sequence[str]) -> list[list[float]]:
        def attempt(batch: Sequence[str]) -> list[list[float]]:
            if self._embedding is None:
                raise CallFailed(Remedy.PAUSE, "The memory system needs an --embedding-model.")
            prices, most = self._embedding.prices, Usage(sum(map(estimate_tokens, batch)))
            with self._budget.reserving(prices.of(most) if prices else 0):
                vectors, usage = self._embedding.endpoint.embed(batch)
                self._pay(self._embedding, usage or most)
            return vectors

        parts = (
            self.with_retries(partial(attempt, each)) for each in batches(texts, EMBEDDINGS_AT_ONCE)
        )
        return list(chain.from_iterable(parts))

    def check(self) -> None:
        """Raise if a call has failed, or the capture is ending."""
        if self.failure:
            raise self.failure
        if self._stop.is_set():
            raise CaptureStopped

    def _pay(self, connection: Connection, usage: Usage) -> None:
        if connection.prices:
            self._budget.spend(connection.prices.of(usage))
        if self._ledger:
            self._ledger.add(connection.purpose, usage)

    def with_retries(self, attempt: Callable[[], T]) -> T:
        tries = Counter[Remedy]()
        while True:
            self.check()
            try:
                return attempt()
            except OverCap as over:
                self.failure = CallFailed(Remedy.PAUSE, str(over))
            except CallFailed as failure:
                tries[failure.remedy] += 1
                times = tries[failure.remedy]
                retried = failure.remedy in (Remedy.RETRY, Remedy.SLOW_DOWN)
                kind = Outage if retried and not isinstance(failure, _NotJson) else CallFailed
                if cause := pause_cause(failure, times):
                    self.failure = kind(Remedy.PAUSE, cause)
                elif cause := give_up_cause(failure, times):
                    self.failure = kind(failure.remedy, cause)
                else:
                    self._stop.wait(retry_wait(failure, times))


def _request(chat: Connection, messages: Messages, fields: dict[str, Any]) -> Request:
    sent, form = [dict(each) for each in messages], fields.get("response_format", {})
    if form.get("type") == "json_schema":
        # Some servers, such as Anthropic's, accept the format and then ignore it.
        wanted = prompt("schema", schema=dumps(form["json_schema"]["schema"]))
        sent[-1]["content"] = f"{sent[-1]['content']}\n\n{wanted}"
        if not chat.model.provider.preset.takes_schema:
            fields = fields | {"response_format": {"type": "json_object"}}
    texts = tuple(Message("user", str(each.get("content") or "")) for each in sent)
    return Request("capture", texts, None, fields=fields | {"messages": sent})


def _checked_json(reply: Reply) -> Reply:
    """A system would take JSON that it cannot parse for a reply with nothing to store."""
    text = _FENCE.sub("", reply.text.strip())
    try:
        for each in [call["function"]["arguments"] for call in reply.tool_calls] or [text]:
            loads(each)
    except (ValueError, LookupError, TypeError):
        raise _NotJson(Remedy.RETRY, "The reply is not the JSON that was asked for.") from None
    return replace(reply, text=text)
