"""The record of calls, which is also where a judge's slots are taken and given back."""

import random
from dataclasses import asdict
from datetime import timedelta

from django.db import IntegrityError, transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from annotations.models import Job
from diagnostics.core.evaluators.plan import JudgeSettings
from diagnostics.core.llm.chat import Reply, Request, Usage
from diagnostics.core.llm.prices import OverCap
from diagnostics.models import Call, Judge, Run


def new_call(
    *, run: Run, case_id: int, judge_id: int, judge: JudgeSettings, request: Request
) -> Call:
    return Call(
        run_id=run.pk,
        case_id=case_id,
        judge_id=judge_id,
        judge_name=judge.name,
        model=judge.model.name,
        step=request.step + (f" (vote {request.sample + 1})" if request.sample else ""),
        fingerprint=request.fingerprint(judge.model.identity),
        messages=[asdict(message) for message in request.messages],
    )


def reuse_reply(*, call: Call) -> str | None:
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


def open_call(*, call: Call, judge: Judge, cap: float | None = None) -> bool:
    """Save the call in a free slot. False means that it must wait for the judge or for the cap.

    While it is open, its `cost` is the most that it can cost.
    """
    judge.refresh_from_db(fields=["concurrency", "resting_until"])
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
    call.slot, call.created_at = (
        random.choice(list(set(range(judge.concurrency)) - taken)),
        timezone.now(),
    )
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
    spent, most = run.spent or 0, call.cost or 0
    if spent + most > cap:
        raise OverCap(cap, spent, most)
    in_flight = Call.objects.filter(slot__isnull=False).values_list("run", "cost")
    return spent + most + sum(cost or 0 for owner, cost in in_flight if owner == run.pk) <= cap


@transaction.atomic
def close_call(
    *, call: Call, status: str, reply: Reply | None, usage: Usage, cost: float | None, error: str
) -> None:
    """It needs no lease: a reply that was paid for is worth keeping, whoever has the job now."""
    Run.objects.filter(pk=call.run_id).update(
        sent_calls=F("sent_calls") + 1,
        prompt_tokens=F("prompt_tokens") + usage.prompt_tokens,
        completion_tokens=F("completion_tokens") + usage.completion_tokens,
        spent=F("spent") + (cost or 0),
    )
    reply = reply or Reply("")
    Call.objects.filter(pk=call.pk).update(
        status=status,
        slot=None,
        model=reply.model[:200] or call.model,
        reply=reply.text,
        thinking=reply.thinking,
        error=error,
        cost=cost,
        seconds=call.seconds,
        **asdict(usage),
    )


def mark_calls_lost(calls: QuerySet[Call]) -> None:
    """Free the slots of calls whose worker is gone."""
    # Look first: an UPDATE takes SQLite's one write lock even when it matches nothing.
    if lost := list(calls.filter(slot__isnull=False).values_list("pk", flat=True)):
        still_open = Call.objects.filter(pk__in=lost, slot__isnull=False)
        still_open.update(status=Call.Status.LOST, slot=None, cost=None)


def pause_judge(*, judge: Judge, seconds: float) -> None:
    until = timezone.now() + timedelta(seconds=seconds)
    sooner = Q(resting_until=None) | Q(resting_until__lt=until)
    Judge.objects.filter(sooner, pk=judge.pk).update(resting_until=until)
