"""Asking a judge on behalf of a run: stored replies first, then calls within every limit."""

import random
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import asdict, dataclass, field
from datetime import timedelta
from functools import partial

from django.db import DEFAULT_DB_ALIAS, IntegrityError, connections, transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from annotations.models import Job
from diagnostics.client import ModelClient
from diagnostics.core.evaluators.plan import JudgeSettings
from diagnostics.core.llm.chat import InvalidReply, JudgeFailed, Reply, Request, T
from diagnostics.core.llm.failures import CallFailed, Remedy, Stopped, StopSignal
from diagnostics.core.llm.prices import Bill, fits
from diagnostics.models import Call, Judge, Run
from diagnostics.selectors.runs import find_judge

WATCH_SECONDS = 0.25
OUTAGES_IN_A_ROW = 25
SLOT_POLL_SECONDS = 0.1


class JudgePool:
    """Its threads take turns on the job's own database connection.

    They spend their time waiting for models. A connection each would exhaust PostgreSQL's,
    and on SQLite would crowd annotators out of the write lock.
    """

    def __init__(self) -> None:
        self.database = threading.Lock()
        self.stop = StopSignal()
        self._errors: list[Exception] = []

    def work(self, task: Callable[[], None], threads: int, should_stop: Callable[[], bool]) -> None:
        """Run `task` in each thread until all return, and raise what any of them raised."""
        connection = connections[DEFAULT_DB_ALIAS]

        def work_on_connection() -> None:
            connections[DEFAULT_DB_ALIAS] = connection
            with self._stopping_on_error():
                task()

        pool = [threading.Thread(target=work_on_connection, daemon=True) for _ in range(threads)]
        connection.inc_thread_sharing()
        for thread in pool:
            thread.start()
        for thread in pool:
            while thread.is_alive():
                with self._stopping_on_error(), self.database:
                    if should_stop():
                        self.stop.set()
                thread.join(WATCH_SECONDS)
        connection.dec_thread_sharing()
        if self._errors:
            raise self._errors[0]

    @contextmanager
    def _stopping_on_error(self) -> Iterator[None]:
        try:
            yield
        except Stopped:
            pass
        except Exception as error:
            self._errors.append(error)
            self.stop.set()


class JudgeClient:
    """One run's way to one judge, shared by the run's threads."""

    def __init__(self, run: Run, judge: JudgeSettings, pool: JudgePool) -> None:
        self._run = run
        self._judge_id = find_judge(judge.name).pk
        self._pool = pool
        self._slot_lock = threading.Lock()
        self._cases_in_outage: set[int] = set()
        self.client = ModelClient(judge, pool.stop)

    def ask(self, case_id: int, request: Request, read: Callable[[str], T]) -> T:
        call = Call(
            run_id=self._run.pk,
            case_id=case_id,
            judge_id=self._judge_id,
            judge_name=self.client.name,
            model=self.client.model.name,
            step=request.step + (f" (vote {request.sample + 1})" if request.sample else ""),
            fingerprint=request.fingerprint(self.client.model.identity),
            messages=request.messages,
        )
        with self._pool.database:
            stored = _reuse_reply(call)
        if stored is not None:
            return read(stored)
        booking = partial(self._booking, call)
        try:
            return self.client.send(request, lambda reply: read(reply.text), booking)
        except CallFailed as failure:
            if failure.remedy is Remedy.PAUSE:
                raise self._pause(str(failure)) from None
            if failure.remedy is Remedy.GIVE_UP:
                raise
            self._cases_in_outage.add(case_id)
            if len(self._cases_in_outage) >= OUTAGES_IN_A_ROW:
                raise self._pause(f"{OUTAGES_IN_A_ROW} cases in a row failed. {failure}") from None
            raise

    @contextmanager
    def _booking(self, unsaved: Call, bill: Bill) -> Iterator[Bill]:
        """While a call is open, it holds a slot, and its `cost` is the most that it can cost."""
        call = copy(unsaved)
        call.cost = bill.most
        self._wait_for_slot(call)
        sent_at, call.status = time.monotonic(), Call.Status.FAILED
        try:
            yield bill
            call.status = Call.Status.VALID
        except InvalidReply as invalid:
            call.status, call.error = Call.Status.INVALID, invalid.problem
            raise
        except CallFailed as failure:
            call.error = str(failure)
            # Done before the slot is freed, or the next call would meet the same failure.
            if failure.remedy is Remedy.PAUSE:
                raise self._pause(call.error) from None
            if failure.remedy is Remedy.SLOW_DOWN:
                self._rest(failure.wait or 0)
            raise
        finally:
            call.seconds = time.monotonic() - sent_at
            if bill.reply:
                self._cases_in_outage.clear()
            with self._pool.database:
                _close_call(call, bill)
                self._note_dropped()

    def _rest(self, seconds: float) -> None:
        """No worker calls the judge for so long."""
        until = timezone.now() + timedelta(seconds=seconds)
        sooner = Q(resting_until=None) | Q(resting_until__lt=until)
        with self._pool.database:
            Judge.objects.filter(sooner, pk=self._judge_id).update(resting_until=until)

    def _note_dropped(self) -> None:
        known = set(self._run.dropped_parameters.get(self.client.name, ()))
        if not (dropped := self.client.dropped) <= known:
            self._run.dropped_parameters[self.client.name] = sorted(dropped | known)
            self._run.save(update_fields=["dropped_parameters"])

    def _wait_for_slot(self, call: Call) -> None:
        with self._slot_lock:
            while True:
                with self._pool.database:
                    self._pool.stop.check()
                    if _open_call(call, self._run.spending_cap):
                        return
                self._pool.stop.check(after=SLOT_POLL_SECONDS)

    def _pause(self, cause: str) -> Stopped:
        return self._pool.stop.pause(f"{self.client.name}: {cause}")


@dataclass
class CaseChat:
    """The `Chat` that a strategy sees while it judges one case."""

    client: JudgeClient
    case_id: int
    asked: dict[str, JudgeFailed | None] = field(default_factory=dict)
    """Each request with its failure. A reply that was repaired is none."""

    def ask(self, request: Request, read: Callable[[str], T]) -> T:
        self.asked[key := request.fingerprint("")] = None
        try:
            return self.client.ask(self.case_id, request, read)
        except JudgeFailed as failure:
            self.asked[key] = failure
            raise


def _reuse_reply(call: Call) -> str | None:
    """The reply that an equal request got, noted under this run and case if it is new to them."""
    answered = Call.objects.filter(
        fingerprint=call.fingerprint, status__in=[Call.Status.VALID, Call.Status.REUSED]
    )
    first = answered.only("reply", "model", "thinking").order_by("pk").first()
    if first is None:
        return None
    if own := answered.filter(run=call.run_id, case=call.case_id).only("reply").first():
        return own.reply
    call.status, call.cost = Call.Status.REUSED, 0
    call.reply, call.model, call.thinking = first.reply, first.model, first.thinking
    with transaction.atomic():
        Run.objects.filter(pk=call.run_id).update(reused_calls=F("reused_calls") + 1)
        call.save()
    return call.reply


def _open_call(call: Call, cap: float | None) -> bool:
    """Save the call in a free slot. False means that it must wait for the judge or for the cap."""
    judge = Judge.objects.only("concurrency", "resting_until").filter(pk=call.judge_id or 0).first()
    if not judge:
        raise CallFailed(Remedy.PAUSE, "This judge was deleted.")
    if judge.resting_until and judge.resting_until > timezone.now():
        return False
    booked = Call.objects.filter(judge=judge, slot__isnull=False)
    taken = set(booked.values_list("slot", flat=True))
    if len(taken) >= judge.concurrency:
        alive = Job.objects.filter(
            handler=Run.JOB_HANDLER, state=Job.State.RUNNING, due_at__gte=timezone.now()
        )
        mark_calls_lost(booked.exclude(run__in=alive.values("subject_id")))
        return False
    call.slot = random.choice(list(set(range(judge.concurrency)) - taken))
    call.created_at = timezone.now()
    try:
        with transaction.atomic():
            if cap is not None and not _within_cap(call, cap):
                return False
            call.save()
    except IntegrityError:
        return False
    return True


def _within_cap(call: Call, cap: float) -> bool:
    """Whether the calls in flight, on any worker, leave room for this one."""
    run = Run.objects.select_for_update(no_key=True).only("spent").get(pk=call.run_id)
    in_flight = Call.objects.filter(slot__isnull=False).values_list("run", "cost")
    reserved = sum(cost or 0 for owner, cost in in_flight if owner == run.pk)
    return fits(call.cost or 0, cap, run.spent or 0, reserved)


@transaction.atomic
def _close_call(call: Call, bill: Bill) -> None:
    """It needs no lease: a reply that was paid for is worth keeping, whoever has the job now."""
    Run.objects.filter(pk=call.run_id).update(
        sent_calls=F("sent_calls") + 1,
        prompt_tokens=F("prompt_tokens") + bill.usage.prompt_tokens,
        completion_tokens=F("completion_tokens") + bill.usage.completion_tokens,
        spent=F("spent") + (bill.cost or 0),
    )
    reply = bill.reply or Reply("")
    Call.objects.filter(pk=call.pk).update(
        status=call.status,
        slot=None,
        model=reply.model[:200] or call.model,
        reply=reply.text,
        thinking=reply.thinking,
        error=call.error,
        cost=bill.cost,
        seconds=call.seconds,
        **asdict(bill.usage),
    )


def mark_calls_lost(calls: QuerySet[Call]) -> None:
    """Free the slots of calls whose worker is gone."""
    # Look first: an UPDATE takes SQLite's one write lock even when it matches nothing.
    if lost := list(calls.filter(slot__isnull=False).values_list("pk", flat=True)):
        still_open = Call.objects.filter(pk__in=lost, slot__isnull=False)
        still_open.update(status=Call.Status.LOST, slot=None, cost=None)
