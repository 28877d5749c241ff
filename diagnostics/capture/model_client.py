"""Calling the models of a capture, with the retries and checks that judges' calls get."""

import threading
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, cast

from diagnostics.core.llm.chat import Message, Request, T
from diagnostics.core.llm.failures import CallFailed, Remedy, check_reply
from diagnostics.core.llm.providers import Model
from diagnostics.core.llm.retries import give_up_cause, pause_cause, retry_wait
from diagnostics.endpoint import Endpoint

Role = Literal["system", "user", "assistant"]


class Connection(NamedTuple):
    model: Model
    endpoint: Endpoint


class CaptureStopped(BaseException):
    """The capture is ending. It is no `Exception`, so that a memory system cannot swallow it."""


class Models:
    """The models that the command line names. A call returns a whole reply or raises."""

    def __init__(
        self, chat: Connection, embedding: Connection | None, stop: threading.Event
    ) -> None:
        self._chat = chat
        self._embedding = embedding
        self._stop = stop
        self.chat_model = chat.model.name
        self.embedding_model = embedding.model.name if embedding else ""
        self.failure: CallFailed | None = None
        """Kept because a system may catch it and go on, which would read as its own fault."""

    def chat(self, messages: Sequence[Mapping[str, str]], *, json: bool = False) -> str:
        """The reply to messages that have a `role` and a `content`."""
        prompt = tuple(Message(cast(Role, each["role"]), each["content"]) for each in messages)
        schema: dict[str, Any] | None = {} if json else None
        request = Request("capture", prompt, schema)

        def attempt() -> str:
            reply = self._chat.endpoint.send(request)
            check_reply(self._chat.model.provider, request, reply)
            return reply.text.strip()

        return self._with_retries(attempt)

    def embed(self, texts: Sequence[str]) -> list[list[float]]:
        def attempt() -> list[list[float]]:
            if self._embedding is None:
                raise CallFailed(Remedy.PAUSE, "The memory system needs an --embedding-model.")
            return self._embedding.endpoint.embed(texts)

        return self._with_retries(attempt) if texts else []

    def check(self) -> None:
        """Raise if a call has failed, or the capture is ending."""
        if self.failure:
            raise self.failure
        if self._stop.is_set():
            raise CaptureStopped

    def _with_retries(self, attempt: Callable[[], T]) -> T:
        tries = Counter[Remedy]()
        while True:
            self.check()
            try:
                return attempt()
            except CallFailed as failure:
                tries[failure.remedy] += 1
                times = tries[failure.remedy]
                if cause := pause_cause(failure, times):
                    self.failure = CallFailed(Remedy.PAUSE, cause)
                elif cause := give_up_cause(failure, times):
                    self.failure = CallFailed(failure.remedy, cause)
                else:
                    self._stop.wait(retry_wait(failure, times))
