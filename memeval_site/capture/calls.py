"""Calling the models of a capture, with the retries and checks that judges' calls get."""

import threading
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, cast

from diagnostics.core.chat import Message, Request, T
from diagnostics.core.failures import CallFailed, Remedy, check_reply
from diagnostics.core.providers import Model
from diagnostics.endpoint import Endpoint
from diagnostics.services.calling import ATTEMPTS, LONGEST_WAIT, RESTS_IN_A_ROW, retry_wait

Role = Literal["system", "user", "assistant"]


class Connection(NamedTuple):
    model: Model
    endpoint: Endpoint


class Stopped(BaseException):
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

        return self._persist(attempt)

    def embed(self, texts: Sequence[str]) -> list[list[float]]:
        def attempt() -> list[list[float]]:
            if self._embedding is None:
                raise CallFailed(Remedy.PAUSE, "The memory system needs an --embedding-model.")
            return self._embedding.endpoint.embed(texts)

        return self._persist(attempt) if texts else []

    def check(self) -> None:
        """Raise if a call has failed, or the capture is ending."""
        if self.failure:
            raise self.failure
        if self._stop.is_set():
            raise Stopped

    def _persist(self, attempt: Callable[[], T]) -> T:
        tries = Counter[Remedy]()
        while True:
            self.check()
            try:
                return attempt()
            except CallFailed as failure:
                tries[failure.remedy] += 1
                self.failure = _final(failure, tries[failure.remedy])
                if self.failure is None:
                    self._stop.wait(retry_wait(failure, tries[failure.remedy]))


def _final(failure: CallFailed, tries: int) -> CallFailed | None:
    """What to report, or None while another try may help."""
    if failure.remedy in (Remedy.GIVE_UP, Remedy.PAUSE):
        return failure
    if (failure.wait or 0) > LONGEST_WAIT:
        return CallFailed(Remedy.PAUSE, f"{failure} It asks to wait {failure.wait:,.0f} seconds.")
    if failure.remedy is Remedy.SLOW_DOWN:
        cause = f"{failure} Waiting {RESTS_IN_A_ROW} times did not help."
        return CallFailed(Remedy.PAUSE, cause) if tries > RESTS_IN_A_ROW else None
    cause = f"{failure} It was tried {ATTEMPTS} times."
    return CallFailed(Remedy.RETRY, cause) if tries >= ATTEMPTS else None
