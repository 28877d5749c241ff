"""What calls cost, and the cap on what they may cost."""

import json
import math
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Self

from annotations.core.errors import Refused
from annotations.core.trace import Value
from diagnostics.core.llm.chat import Reply, Request, Usage, estimate_tokens
from diagnostics.core.llm.failures import CallFailed, Remedy

_CACHE_WRITE_MARKUP = 1.25


class Prices(Value):
    """Per million tokens, in whatever currency the user thinks in."""

    prompt: float
    completion: float
    cached: float | None = None
    cache_write: float | None = None

    @property
    def cache_writing(self) -> float:
        return self.prompt * _CACHE_WRITE_MARKUP if self.cache_write is None else self.cache_write

    def of(self, usage: Usage) -> float:
        return (
            (usage.prompt_tokens - usage.cached_tokens - usage.cache_write_tokens) * self.prompt
            + usage.cached_tokens * (self.prompt if self.cached is None else self.cached)
            + usage.cache_write_tokens * self.cache_writing
            + usage.completion_tokens * self.completion
        ) / 1_000_000

    def at_most(self, request: Request, reply_tokens: int) -> float:
        form = json.dumps(request.fields.get("tools", request.schema))
        tokens = request.tokens + estimate_tokens(form)
        dearest = max(self.prompt, self.cache_writing)
        return (tokens * dearest + reply_tokens * self.completion) / 1_000_000


@dataclass(frozen=True)
class Amount:
    calls: int
    prompt_tokens: int
    completion_tokens: int
    cost: float
    unpriced: str
    """The models whose calls the cost leaves out."""

    @classmethod
    def of(cls, calls: Sequence[tuple[float, Usage, Prices | None]], unpriced: str) -> Self:
        """Each kind of call comes with the number of times that it is made."""
        return cls(
            calls=round(sum(times for times, _, _ in calls)),
            prompt_tokens=round(sum(times * usage.prompt_tokens for times, usage, _ in calls)),
            completion_tokens=round(sum(times * use.completion_tokens for times, use, _ in calls)),
            cost=sum(times * prices.of(usage) for times, usage, prices in calls if prices),
            unpriced=unpriced,
        )

    @property
    def cost_in_words(self) -> str:
        return f"unknown: no prices set for {self.unpriced}" if self.unpriced else money(self.cost)

    def __str__(self) -> str:
        return (
            f"{self.calls:,} calls, {self.prompt_tokens:,} prompt and {self.completion_tokens:,} "
            f"reply tokens, cost {self.cost_in_words}"
        )


@dataclass
class Bill:
    """Of one try at a call. Its costs are None where there are no prices."""

    name: str
    """The judge's, or what a capture uses the model for."""
    prices: Prices | None
    most: float | None
    usage: Usage = Usage()  # noqa: RUF009
    reply: Reply | None = None

    @property
    def cost(self) -> float | None:
        return self.prices.of(self.usage) if self.prices else None


class CapReached(CallFailed):
    pass


class Budget:
    """What some threads have spent between them. A run keeps this in the database instead."""

    def __init__(self, cap: float | None = None, *, has_prices: bool = True) -> None:
        if cap is not None and not (has_prices and 0 < cap < math.inf):
            raise Refused("A spending cap is a number above 0, and needs --prices.")
        self.spent = 0.0
        self._cap = cap
        self._reserved: list[float] = []
        self._changed = threading.Condition()

    @contextmanager
    def booking(self, bill: Bill) -> Iterator[Bill]:
        most = bill.most or 0
        with self._changed:
            self._changed.wait_for(lambda: fits(most, self._cap, self.spent, sum(self._reserved)))
            self._reserved.append(most)
        try:
            yield bill
        finally:
            with self._changed:
                self.spent += bill.cost or 0
                self._reserved.remove(most)
                self._changed.notify_all()


def fits(most: float, cap: float | None, spent: float, reserved: float) -> bool:
    """Whether a call can start beside those in flight. It raises if waiting would not help."""
    if cap is not None and spent + most > cap:
        raise CapReached(
            Remedy.PAUSE,
            f"The next call could cost up to {money(most)}, and {money(max(cap - spent, 0))} is "
            f"left of the spending cap of {money(cap)}. Raise the cap to go on.",
        )
    return cap is None or spent + reserved + most <= cap


def money(amount: float) -> str:
    """In the currency of the judges' prices, with the digits that a small sum or a cap needs."""
    whole, _, fraction = f"{amount:,.{6 if amount < 0.1 else 3}f}".partition(".")
    return f"{whole}.{fraction.rstrip('0'):0<2}"
