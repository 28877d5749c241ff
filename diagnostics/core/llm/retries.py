"""The one retry loop for model calls, and the signal that ends it."""

import random
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import TypeVar

from diagnostics.core.llm.chat import T
from diagnostics.core.llm.failures import CallFailed, Remedy

ATTEMPTS = 4
FIRST_WAIT = 0.5
LONGEST_BACKOFF = 60
LONGEST_WAIT = 15 * 60
RATE_LIMITS_IN_A_ROW = 9

B = TypeVar("B")


class Stopped(BaseException):
    """The work is ending. It is no `Exception`, so that a memory system cannot swallow it."""


class StopSignal(threading.Event):
    """Shared by the threads of one run or capture."""

    pause_cause = ""

    def check(self, after: float = 0) -> None:
        """Raise `Stopped` if the signal is set, now or within so many seconds."""
        if self.wait(after):
            raise Stopped

    def pause(self, cause: str) -> Stopped:
        self.pause_cause = self.pause_cause or cause
        self.set()
        return Stopped()


class Retries:
    """For the calls to one server, from any thread."""

    def __init__(self, stop: StopSignal) -> None:
        self._stop = stop
        self._lock = threading.Lock()
        self._rate_limits = 0
        self._rate_limited_at = 0.0

    def run(self, attempt: Callable[[B], T], booking: Callable[[], AbstractContextManager[B]]) -> T:
        """Return what `attempt` does, or raise the `CallFailed` that further tries will not mend.

        Each try is made inside a `booking`, which sees its failure before the next call starts.
        """
        failures = 0
        while True:
            self._stop.check()
            try:
                with booking() as booked, self._heeding_limits():
                    return attempt(booked)
            except CallFailed as failure:
                if failure.remedy in (Remedy.GIVE_UP, Remedy.PAUSE):
                    raise
                if failure.remedy is Remedy.RETRY:
                    failures += 1
                    _back_off(failure, failures)
                if failures == ATTEMPTS:
                    failure.cause += f" It was tried {ATTEMPTS} times."
                    raise
                self._stop.check(after=failure.wait or 0)

    @contextmanager
    def _heeding_limits(self) -> Iterator[None]:
        """Give a rate limit its wait, and make it a pause where waiting is of no use."""
        sent_at, limited = time.monotonic(), False
        try:
            yield
        except CallFailed as failure:
            if failure.remedy is not Remedy.GIVE_UP and (failure.wait or 0) > LONGEST_WAIT:
                failure.remedy = Remedy.PAUSE
                failure.cause += f" It asks for a wait of {failure.wait:,.0f} seconds."
            elif failure.remedy is Remedy.SLOW_DOWN:
                limited = True
                _back_off(failure, times := self._count_rate_limit(sent_at))
                if times > RATE_LIMITS_IN_A_ROW:
                    failure.remedy = Remedy.PAUSE
                    failure.cause += f" Waiting {RATE_LIMITS_IN_A_ROW} times did not help."
            raise
        finally:
            if not limited:
                self._rate_limits = 0

    def _count_rate_limit(self, sent_at: float) -> int:
        with self._lock:
            # Calls that were already in flight all meet the same limit, and count once.
            if sent_at > self._rate_limited_at:
                self._rate_limits, self._rate_limited_at = self._rate_limits + 1, time.monotonic()
            return self._rate_limits


def _back_off(failure: CallFailed, times: int) -> None:
    backoff = min(LONGEST_BACKOFF, FIRST_WAIT * 2.0 ** (times - 1)) * random.uniform(0.75, 1)
    failure.wait = max(backoff, failure.wait or 0)
