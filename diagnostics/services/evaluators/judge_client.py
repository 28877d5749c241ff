"""Asking a judge on behalf of a run: stored replies first, then calls within every limit."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from diagnostics.core.evaluators.plan import JudgeSettings
from diagnostics.core.llm.chat import (
    InvalidReply,
    JudgeFailed,
    Request,
    T,
    Usage,
    billed,
)
from diagnostics.core.llm.failures import CallFailed, Remedy, check_reply
from diagnostics.core.llm.prices import OverCap
from diagnostics.core.llm.retries import give_up_cause, pause_cause, retry_wait
from diagnostics.endpoint import Endpoint
from diagnostics.models import Call, Judge, Run
from diagnostics.selectors.evaluators import find_judge
from diagnostics.services import calls
from diagnostics.services.evaluators.pool import JudgePool

OUTAGES_IN_A_ROW = 25
SLOT_POLL_SECONDS = 0.1


class JudgeClient:
    """One run's way to one judge, shared by the run's threads."""

    def __init__(self, run: Run, judge: JudgeSettings, endpoint: Endpoint, pool: JudgePool) -> None:
        self._run = run
        self._judge = judge
        self._row = find_judge(judge.name)
        self._endpoint = endpoint
        self._pool = pool
        self._slot_lock = threading.Lock()
        self._rate_limits = 0
        self._rate_limited_at = 0.0
        self._cases_in_outage: set[int] = set()

    def ask(self, case_id: int, request: Request, read: Callable[[str], T]) -> T:
        with self._pool.database:
            stored = calls.reuse_reply(call=self._new_call(case_id, request))
        if stored is not None:
            return read(stored)
        failures = 0
        while True:
            try:
                return self._attempt(self._new_call(case_id, request), request, read)
            except OverCap as over:
                raise self._pool.pause(str(over)) from None
            except CallFailed as failure:
                failures += failure.remedy is Remedy.RETRY
                if cause := give_up_cause(failure, failures):
                    self._count_outage(case_id, failure)
                    raise JudgeFailed(
                        cause, failure.detail if failure.remedy is Remedy.GIVE_UP else ""
                    ) from None
                if failure.remedy is Remedy.RETRY:
                    self._pool.wait(retry_wait(failure, failures))

    def _new_call(self, case_id: int, request: Request) -> Call:
        return calls.new_call(
            run=self._run,
            case_id=case_id,
            judge_id=self._row.pk,
            judge=self._judge,
            request=request,
        )

    def _attempt(self, call: Call, request: Request, read: Callable[[str], T]) -> T:
        model, prices = self._judge.model, self._judge.prices
        call.cost = prices.at_most(request, model.reply_tokens) if prices else None
        self._wait_for_slot(call)
        sent_at = time.monotonic()
        reply, usage, status, error = None, Usage(), Call.Status.FAILED, ""
        try:
            reply = self._endpoint.send(request)
            self._rate_limits = 0
            self._cases_in_outage.clear()
            usage = billed(request, reply)
            check_reply(model.provider, request, reply)
            answer = read(reply.text)
            status = Call.Status.VALID
            return answer
        except InvalidReply as invalid:
            status, error = Call.Status.INVALID, invalid.problem
            raise
        except CallFailed as failure:
            error = str(failure)
            # Done before the slot is freed, or the next call would meet the same failure.
            self._pause_if_needed(failure, sent_at)
            raise
        finally:
            call.seconds = time.monotonic() - sent_at
            cost = prices.of(usage) if prices else None
            with self._pool.database:
                calls.close_call(
                    call=call, status=status, reply=reply, usage=usage, cost=cost, error=error
                )
                self._note_dropped()

    def _note_dropped(self) -> None:
        known, dropped = self._run.dropped_parameters, sorted(self._endpoint.dropped)
        if not set(dropped) <= set(known.get(self._judge.name, ())):
            known[self._judge.name] = sorted({*dropped, *known.get(self._judge.name, ())})
            self._run.save(update_fields=["dropped_parameters"])

    def _wait_for_slot(self, call: Call) -> None:
        with self._slot_lock:
            while True:
                with self._pool.database:
                    self._pool.wait()
                    try:
                        if calls.open_call(call=call, judge=self._row, cap=self._run.spending_cap):
                            return
                    except Judge.DoesNotExist:
                        raise self._pause("This judge was deleted.") from None
                self._pool.wait(SLOT_POLL_SECONDS)

    def _pause_if_needed(self, failure: CallFailed, sent_at: float) -> None:
        limited = failure.remedy is Remedy.SLOW_DOWN
        with self._pool.database:
            # Calls that were already in flight all meet the same limit, and count once.
            if limited and sent_at > self._rate_limited_at:
                self._rate_limits, self._rate_limited_at = self._rate_limits + 1, time.monotonic()
            if cause := pause_cause(failure, self._rate_limits):
                raise self._pause(cause)
            if limited:
                calls.pause_judge(judge=self._row, seconds=retry_wait(failure, self._rate_limits))

    def _count_outage(self, case_id: int, failure: CallFailed) -> None:
        if failure.remedy is Remedy.RETRY:
            self._cases_in_outage.add(case_id)
        if len(self._cases_in_outage) >= OUTAGES_IN_A_ROW:
            raise self._pause(f"{OUTAGES_IN_A_ROW} cases in a row failed. {failure}")

    def _pause(self, cause: str) -> Exception:
        return self._pool.pause(f"{self._judge.name}: {cause}")


@dataclass
class CaseChat:
    """The `Chat` that a strategy sees while it judges one case."""

    client: JudgeClient
    case_id: int
    failures: dict[str, JudgeFailed] = field(default_factory=dict)
    """By request. A reply that was repaired is none."""
    asked: bool = False

    def ask(self, request: Request, read: Callable[[str], T]) -> T:
        key, self.asked = request.fingerprint(""), True
        try:
            answer = self.client.ask(self.case_id, request, read)
        except JudgeFailed as failure:
            self.failures[key] = failure
            raise
        self.failures.pop(key, None)
        return answer
