"""What a provider's error means, and the one retry loop for model calls."""

import math
import random
import re
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from enum import Enum, auto
from typing import TypeVar

from diagnostics.core.llm.chat import JudgeFailed, T
from diagnostics.core.llm.providers import Provider

_SPENT = {
    "insufficient_quota",
    "credit_balance_exhausted",
    "organization_spend_limit_exceeded",
    "project_spend_limit_exceeded",
    "organization_usage_limit_exceeded",
    "Arrearage",
    "budget_exceeded",
}
_BAD_SETTINGS = {"unsupported_parameter", "unsupported_value", "model_not_found"}
_TOO_LONG = {"context_length_exceeded", "exceed_context_size_error"}
# Some causes share their status with others, and show only in the server's words.
_BAD_KEY = re.compile(r"api[ _-]?key", re.IGNORECASE)
_NO_CREDIT = re.compile(r"credit balance is too low", re.IGNORECASE)
_MODERATED = re.compile(r"moderat|flagged", re.IGNORECASE)
_REPLY_LIMIT = re.compile(r"max_(?:completion_)?tokens|can only afford", re.IGNORECASE)
_OVER_BATCH = re.compile(r"batch size", re.IGNORECASE)
ATTEMPTS = 4
FIRST_WAIT = 0.5
LONGEST_BACKOFF = 60
LONGEST_WAIT = 15 * 60
RATE_LIMITS_IN_A_ROW = 9

B = TypeVar("B")


class Remedy(Enum):
    SLOW_DOWN = auto()
    """Everybody who uses this judge should wait."""
    RETRY = auto()
    GIVE_UP = auto()
    """The case stays unscored, and the run goes on."""
    PAUSE = auto()
    """Every other call would fail too, until a person acts."""


@dataclass(eq=False)
class CallFailed(JudgeFailed):
    remedy: Remedy
    cause: str
    wait: float | None = None
    """The seconds that the server asked for."""
    rejection: str = ""
    will_repeat: bool = False
    """It is no outage, so the same call is likely to fail later too."""

    def __post_init__(self) -> None:
        self.will_repeat |= self.remedy in (Remedy.GIVE_UP, Remedy.PAUSE)

    def __str__(self) -> str:
        return self.cause


def classify_error(
    provider: Provider, status: int, codes: set[str], message: str, headers: Mapping[str, str]
) -> CallFailed:
    """`codes` holds the error's `code` and `type`, which providers use interchangeably."""
    if status == 401 or (status == 400 and _BAD_KEY.search(message) and not codes & _SPENT):
        # The server's own message tends to quote part of the key.
        return CallFailed(Remedy.PAUSE, f"The API key is missing or was rejected (HTTP {status}).")
    remedy, meaning = _meaning(provider, status, codes, message)
    wait = requested_wait(headers)
    if status == 402 and wait is not None:
        # OpenRouter holds back credit for each call that is under way.
        remedy, meaning = Remedy.SLOW_DOWN, "Too many calls are under way for the balance"
    if headers.get("x-should-retry") == "false" and remedy is not Remedy.PAUSE:
        remedy = Remedy.GIVE_UP
    elif headers.get("x-should-retry") == "true" and remedy is Remedy.GIVE_UP:
        remedy = Remedy.RETRY
    detail = ", ".join([f"HTTP {status}", *sorted(codes - {str(status)})])
    rejection = detail if remedy is Remedy.GIVE_UP else ""
    return CallFailed(remedy, f"{meaning} ({detail}): {message}", wait, rejection)


def _meaning(provider: Provider, status: int, codes: set[str], message: str) -> tuple[Remedy, str]:
    # Qwen says `insufficient_quota` when it means tokens per minute.
    if status == 429 and (provider is Provider.QWEN or not codes & _SPENT):
        return Remedy.SLOW_DOWN, "Rate limited"
    if status == 402 and _REPLY_LIMIT.search(message):
        return Remedy.PAUSE, "The balance does not cover a call at the reply limit. Add credit"
    if status == 403 and _MODERATED.search(message):
        return Remedy.GIVE_UP, "The provider's moderation withheld this input"
    if _OVER_BATCH.search(message) and "too large" in message:
        return Remedy.PAUSE, "A text is longer than the server's batch. Raise its --ubatch-size"
    if status == 402 or codes & _SPENT or _NO_CREDIT.search(message):
        return Remedy.PAUSE, "The budget, quota or balance is spent"
    if codes & _TOO_LONG:
        return Remedy.GIVE_UP, "The prompt is longer than the model's context"
    if status == 403:
        return Remedy.PAUSE, "The API key may not use this model"
    if status in (404, 405, 422) or codes & _BAD_SETTINGS:
        return Remedy.PAUSE, "The server does not accept this address, model or settings"
    if status in (408, 409) or status >= 500:
        return Remedy.RETRY, "The server failed"
    return Remedy.GIVE_UP, "The server rejected the request"


def requested_wait(headers: Mapping[str, str]) -> float | None:
    for header, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(ValueError):
            if 0 <= (seconds := float(headers.get(header, "")) / per_second) < math.inf:
                return seconds
    try:
        until = parsedate_to_datetime(headers.get("retry-after", ""))
    except ValueError:
        return None
    until = until.replace(tzinfo=until.tzinfo or UTC)
    return max(0, (until - datetime.now(UTC)).total_seconds())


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
                with self._lock:
                    # Calls that were already in flight all meet the same limit, and count once.
                    if sent_at > self._rate_limited_at:
                        self._rate_limits += 1
                        self._rate_limited_at = time.monotonic()
                    _back_off(failure, times := self._rate_limits)
                if times > RATE_LIMITS_IN_A_ROW:
                    failure.remedy = Remedy.PAUSE
                    failure.cause += f" Waiting {RATE_LIMITS_IN_A_ROW} times did not help."
            raise
        finally:
            if not limited:
                self._rate_limits = 0


def _back_off(failure: CallFailed, times: int) -> None:
    backoff = min(LONGEST_BACKOFF, FIRST_WAIT * 2.0 ** (times - 1)) * random.uniform(0.75, 1)
    failure.wait = max(backoff, failure.wait or 0)
