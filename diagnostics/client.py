"""Calling a model with checks, retries and a cap. It needs no database."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import partial

from diagnostics.core.evaluators.plan import JudgeSettings
from diagnostics.core.llm.chat import Reply, Request, T, Usage, billed, estimate_tokens
from diagnostics.core.llm.failures import Retries, StopSignal, check_reply
from diagnostics.core.llm.prices import Bill
from diagnostics.endpoint import Endpoint

Booking = Callable[[Bill], AbstractContextManager[Bill]]
"""Holds a try back until the cap allows it, and then counts its cost, as `Budget.booking` does."""


class ModelClient:
    """Safe to share between threads. A call returns, or raises `CallFailed` or `Stopped`."""

    def __init__(self, settings: JudgeSettings, stop: StopSignal) -> None:
        self.name, self.model, self.prices = settings.name, settings.model, settings.prices
        self.endpoint = Endpoint(settings.model, settings.key_env, settings.timeout_seconds)
        self._retries = Retries(stop)

    def close(self) -> None:
        self.endpoint.close()

    def send(self, request: Request, read: Callable[[Reply], T], booking: Booking) -> T:
        def attempt(bill: Bill) -> T:
            bill.reply = self.endpoint.send(request)
            bill.usage = billed(request, bill.reply)
            check_reply(self.model.provider, request, bill.reply)
            return read(bill.reply)

        most = self.prices.at_most(request, self.model.reply_tokens) if self.prices else None
        return self._retries.run(attempt, partial(self._book, booking, most))

    def embed(self, texts: Sequence[str], booking: Booking) -> list[list[float]]:
        def attempt(bill: Bill) -> list[list[float]]:
            vectors, usage = self.endpoint.embed(texts)
            bill.usage = usage or estimated
            return vectors

        estimated = Usage(sum(map(estimate_tokens, texts)))
        most = self.prices.of(estimated) if self.prices else None
        return self._retries.run(attempt, partial(self._book, booking, most))

    def _book(self, booking: Booking, most: float | None) -> AbstractContextManager[Bill]:
        return booking(Bill(self.name, self.prices, most))
