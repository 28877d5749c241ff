"""Starting a run, and steering one."""

import math
from dataclasses import fields
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.db import IntegrityError, transaction
from django.db.models import F, Sum
from django.utils import timezone

from annotations.core.errors import Conflict, Refused
from annotations.core.labelling.settlement import Status
from annotations.models import Study, TraceSet
from annotations.selectors.gold import cases_in
from annotations.services.imports.staging import free_name
from annotations.services.jobs import start_job
from diagnostics.core.evaluators import tracer
from diagnostics.core.evaluators.plan import Plan
from diagnostics.core.evaluators.registry import check_plan
from diagnostics.core.llm.chat import Usage
from diagnostics.models import DEFAULT_CONCURRENCY, MAX_CONCURRENCY, Call, Run, RunState
from diagnostics.selectors.runs import (
    cases_to_do,
    check_code_unchanged,
    current_settings,
    find_run,
    later_cases,
    planned_cases,
    runs_of,
    take_snapshot,
    to_retry,
)

_LONGEST_NAME = 100
CALLS_A_JOB = 32
"""One process cannot keep many more going, so a wider run is split among workers."""


def prepare_run(
    *,
    study: Study,
    plan: Plan,
    name: str = "",
    trace_set: TraceSet | None = None,
    concurrency: int | None = None,
    spending_cap: float | None = None,
    started_by: User | None = None,
) -> Run:
    """Check a request, and return its run unsaved, to be estimated or started."""
    check_plan(plan)
    if plan.answers_from:
        source = find_run(study, plan.answers_from)
        if source.state != Run.State.FINISHED:
            raise Refused(f"{source.name!r} is {source.state}. Answers come from a finished run.")
        if trace_set and source.trace_set not in (None, trace_set):
            raise Refused(f"{source.name!r} judged the set {source.trace_set}, not {trace_set}.")
        trace_set = trace_set or source.trace_set
    snapshot = take_snapshot(study, trace_set, plan)
    run = Run(
        study=study,
        name=checked_name(name or free_name(plan.strategy, runs_of(study))),
        strategy=plan.strategy,
        trace_set=trace_set,
        configuration=snapshot.model_dump(mode="json"),
        concurrency=DEFAULT_CONCURRENCY if concurrency is None else concurrency,
        spending_cap=spending_cap,
        case_count=len(planned_cases(study, trace_set, snapshot)),
        spent=None if snapshot.unpriced else 0,
        started_by=started_by,
    )
    if runs_of(study).filter(name=run.name).exists():
        raise _name_taken(run)
    # Questions without a response need no verdict, and are in the findings of every run.
    if not (run.case_count or cases_in(study, trace_set).filter(status=Status.FAILED).exists()):
        raise Refused(f"There are no cases to evaluate in {trace_set or study}. Import some first.")
    _check_limits(run)
    return run


@transaction.atomic
def start_run(*, run: Run) -> Run:
    """Save a prepared run and hand it to the workers."""
    try:
        run.save()
    except IntegrityError:
        raise _name_taken(run) from None
    _enqueue(run)
    return run


def pause_run(*, run: Run, cause: str = "") -> None:
    """Calls in flight are completed and stored, and no new one is made."""
    _move(run, [Run.State.RUNNING], state=Run.State.PAUSED, cause=cause)


def cancel_run(*, run: Run) -> None:
    """End a run for good. Its verdicts and stored replies stay."""
    unfinished = [Run.State.RUNNING, Run.State.PAUSED]
    _move(run, unfinished, state=Run.State.CANCELLED, cause="", finished_at=timezone.now())


@transaction.atomic
def resume_run(
    *, run: Run, retry_unscored: bool = False, extend: bool = False, **limits: Any
) -> None:
    """Go on with what is left. `limits` may hold a new `concurrency` and `spending_cap`."""
    run.refresh_from_db(from_queryset=Run.objects.select_for_update())
    if run.imported:
        raise Refused(f"The verdicts of {run.name!r} were imported, so it cannot be resumed.")
    if run.state == Run.State.CANCELLED:
        raise Conflict(f"{run.name!r} was cancelled. A new run will reuse its stored replies.")
    name = run.snapshot.plan.answers_from
    if name and not runs_of(run.study).filter(name=name, pk__lt=run.pk).exists():
        raise Conflict(f"{run.name!r} takes its answers from {name!r}, which has been deleted.")
    if extend:
        _extend(run)
    if retry_unscored:
        to_retry(run).delete()
    _adopt_new_tracer(run)
    if cases_to_do(run):
        check_code_unchanged(run.snapshot)
    if limits.get("concurrency") is not None:
        run.concurrency = limits["concurrency"]
    run.spending_cap = limits.get("spending_cap", run.spending_cap)
    _refresh_judge_settings(run)
    _check_limits(run)
    _enqueue(run)


def checked_name(name: str) -> str:
    if not (name.strip() and name.isprintable() and len(name) <= _LONGEST_NAME):
        raise Refused(f"A run's name is one line of 1 to {_LONGEST_NAME} characters.")
    return name


def _extend(run: Run) -> None:
    snapshot, later = run.snapshot, later_cases(run)
    cases = tuple(dict.fromkeys([*planned_cases(run.study, run.trace_set, snapshot), *later]))
    published = tuple(run.study.sources.filter(published=True).values_list("pk", flat=True))
    _reconfigure(run, sources=published, cases=cases if snapshot.plan.limit else None)
    run.case_count = len(cases)


def _adopt_new_tracer(run: Run) -> None:
    """An unfinished run is decided afresh, never by two versions. Its stored replies are reused."""
    if run.state != Run.State.FINISHED and run.snapshot.tracer_version not in ("", tracer.VERSION):
        run.verdicts.all().delete()
        _reconfigure(run, tracer_version=tracer.VERSION)


def _reconfigure(run: Run, **changes: object) -> None:
    run.configuration = run.snapshot.model_copy(update=changes).model_dump(mode="json")


def _enqueue(run: Run) -> None:
    run.job = start_job(handler=Run.JOB_HANDLER, subject_id=run.pk)
    shared = settings.REDIS_URL and run.snapshot.judges
    parts = math.ceil(run.concurrency / CALLS_A_JOB) if shared else 1
    run.helpers = [
        start_job(handler=Run.JOB_HANDLER, subject_id=run.pk).pk for _ in range(parts - 1)
    ]
    run.state, run.cause = Run.State.RUNNING, ""
    run.resumed_at, run.finished_at = timezone.now(), None
    run.save()


def _move(run: Run, states: list[RunState], **changes: object) -> None:
    moved = Run.objects.filter(pk=run.pk, state__in=states).update(**changes)
    run.refresh_from_db()
    if not moved:
        raise Conflict(f"{run.name!r} is already {run.state}.")


def _check_limits(run: Run) -> None:
    if not 1 <= run.concurrency <= MAX_CONCURRENCY:
        raise Refused(f"Concurrency must be from 1 to {MAX_CONCURRENCY}, not {run.concurrency}.")
    if run.spending_cap is None:
        return
    if not (math.isfinite(run.spending_cap) and run.spending_cap > 0):
        raise Refused("A spending cap must be a number above 0.")
    if unpriced := run.snapshot.unpriced:
        raise Refused(f"A spending cap needs prices, and none are set for {unpriced}.")


def _refresh_judge_settings(run: Run) -> None:
    """Take up new keys, limits and prices, but never mix two models' replies under one name."""
    snapshot = run.snapshot
    judges = current_settings(snapshot.plan)
    for judge in judges:
        answered = run.calls.filter(
            judge_name=judge.name, status__in=[Call.Status.VALID, Call.Status.REUSED]
        )
        if judge.model.identity != snapshot.judge(judge.name).model.identity and answered.exists():
            raise Conflict(
                f"The model, address or sampling of {judge.name} has changed since it answered "
                f"in {run.name!r}. Change it back, or start a new run."
            )
    _reconfigure(run, judges=judges)
    if run.snapshot.unpriced:
        run.spent = None
    elif run.spent is None:
        # Given columns in place of numbers, the price of past calls is an expression.
        columns: dict[str, Any] = {each.name: F(each.name) for each in fields(Usage)}
        for name, prices in ((judge.name, judge.prices) for judge in judges if judge.prices):
            run.calls.filter(judge_name=name, cost=None).update(cost=prices.of(Usage(**columns)))
        run.spent = run.calls.aggregate(total=Sum("cost"))["total"] or 0


def _name_taken(run: Run) -> Conflict:
    return Conflict(f"{run.study} already has a run called {run.name!r}.")
