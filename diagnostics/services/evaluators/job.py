"""The job that gives a run's cases their verdicts."""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from datetime import timedelta
from functools import partial

from django.db import Error as DatabaseFailure
from django.db.models import F, QuerySet
from django.utils import timezone

from annotations.core.batches import batches
from annotations.core.errors import Refused
from annotations.core.two_cores import map_on_two_cores
from annotations.models import Case, Job, StoredTrace
from annotations.selectors.records import candidates_of, stored_lines
from annotations.services.jobs import Lease
from diagnostics.core.diagnosis import Standing
from diagnostics.core.evaluators.registry import Judged, RunCase, judge_case
from diagnostics.models import Run, Verdict
from diagnostics.selectors.runs import cases_to_do, check_code_unchanged, find_run
from diagnostics.services.evaluators.judge_client import (
    CaseChat,
    JudgeClient,
    JudgePool,
    mark_calls_lost,
)
from diagnostics.services.verdicts import record_fates, record_verdicts

BATCH = 50
WAIT_FOR_OTHERS = timedelta(seconds=0.5)
REJECTIONS_IN_A_ROW = 5
LOSSES_IN_A_ROW = 25


def evaluate_cases(lease: Lease, run_id: int) -> timedelta | None:
    run = Run.objects.filter(pk=run_id, state=Run.State.RUNNING).first()
    # Every resume makes new jobs, and only the newest have any say.
    if not run or lease.job_id not in (own := [run.job_id or 0, *run.helpers]):
        return None
    current = Run.objects.filter(pk=run_id, job=run.job_id, state=Run.State.RUNNING)
    jobs = Job.unfinished(handler=Run.JOB_HANDLER, subject_id=run_id)
    if jobs.exclude(pk__in=own).exists():
        # The jobs before these are still completing their calls in flight.
        return WAIT_FOR_OTHERS
    # Each of a run's jobs takes the cases whose key leaves its place as the remainder.
    part, parts = own.index(lease.job_id), len(own)
    try:
        if to_do := [pk for pk in cases_to_do(run) if pk % parts == part]:
            check_code_unchanged(run.snapshot)
            if run.snapshot.judges:
                with lease.holding():
                    mark_calls_lost(run.calls.alias(part=F("case") % parts).filter(part=part))
                _ask_judges(run, lease, current, to_do, len(range(part, run.concurrency, parts)))
            else:
                _work_without_judges(run, lease, current, to_do)
        if failed := Job.objects.filter(pk__in=own, state=Job.State.FAILED).first():
            raise Refused(failed.error)
    except Refused as refusal:
        with lease.holding():
            current.update(state=Run.State.PAUSED, cause=str(refusal))
        return None
    if left := cases_to_do(run):
        if any(pk % parts == part for pk in left):
            return timedelta(0)
        # The first job stays, to notice if another fails.
        return None if part else WAIT_FOR_OTHERS
    with lease.holding():
        current.update(
            state=Run.State.FINISHED, finished_at=timezone.now(), case_count=run.verdicts.count()
        )
    return None


def _work_without_judges(run: Run, lease: Lease, current: QuerySet[Run], to_do: list[int]) -> None:
    judged = map_on_two_cores(partial(judge_case, run.snapshot, {}), _cases(run, to_do))
    for batch in batches(judged, BATCH):
        if lease.should_stop or not current.exists():
            return
        _record(run, lease, batch)


def _record(run: Run, lease: Lease, judged: Sequence[Judged]) -> None:
    with lease.holding():
        record_verdicts(run=run, judgements={each.pk: each.judgement for each in judged})
        fates = {each.pk: each.fate for each in judged}
        record_fates(study=run.study, fates=fates, sources={c.pk: c.source for c in judged})


def _ask_judges(
    run: Run, lease: Lease, current: QuerySet[Run], to_do: list[int], threads: int
) -> None:
    snapshot = run.snapshot
    pool = JudgePool()
    clients: dict[str, JudgeClient] = {}
    losses: deque[str] = deque(maxlen=LOSSES_IN_A_ROW)
    remaining = _cases(run, to_do)

    def next_case() -> RunCase | None:
        with pool.database:
            pool.stop.check()
            return next(remaining, None)

    def judge_cases() -> None:
        while case := next_case():
            chats = {name: CaseChat(client, case.pk) for name, client in clients.items()}
            judged = judge_case(snapshot, chats, case, fatal=(DatabaseFailure,))
            failed = [(name, f) for name, chat in chats.items() for f in chat.asked.values() if f]
            judgement = replace(judged.judgement, failed_calls=tuple(name for name, _ in failed))
            with pool.database:
                _record(run, lease, [judged._replace(judgement=judgement)])
            if not any(chat.asked for chat in chats.values()):
                continue
            if not (failed and judgement.diagnosis.standing is Standing.UNSCORED):
                losses.clear()
                continue
            name, failure = failed[-1]
            losses.append(failure.rejection)
            if (cause := _cause_to_pause(list(losses))) and next_case():
                raise pool.stop.pause(f"{name}: {cause}. {failure}")

    with ExitStack() as connections:
        for judge in snapshot.judges:
            clients[judge.name] = JudgeClient(run, judge, pool)
            connections.callback(clients[judge.name].client.close)
        pool.work(
            judge_cases, min(threads, len(to_do)), lambda: lease.should_stop or not current.exists()
        )
    if pool.stop.pause_cause:
        raise Refused(pool.stop.pause_cause)


def _cause_to_pause(losses: Sequence[str]) -> str:
    """From the server's rejection, if any, of each case in a row that was left unscored."""
    latest = losses[-REJECTIONS_IN_A_ROW:]
    if latest[-1] and latest.count(latest[-1]) == REJECTIONS_IN_A_ROW:
        return f"{REJECTIONS_IN_A_ROW} cases in a row failed alike"
    return f"{LOSSES_IN_A_ROW} cases in a row failed" if len(losses) == LOSSES_IN_A_ROW else ""


def _cases(run: Run, case_ids: Sequence[int]) -> Iterator[RunCase]:
    name = run.snapshot.plan.answers_from
    answers = find_run(run.study, name).verdicts.all() if name else Verdict.objects.none()
    setups = {each.pk: each.setup for each in run.study.trace_sets.all()}
    for wanted in batches(case_ids, BATCH):
        cases = list(Case.objects.filter(pk__in=wanted).order_by("shuffle_rank"))
        given = {each.case_id: each.diagnosis for each in answers.filter(case__in=wanted)}
        sources = dict(StoredTrace.objects.filter(case__in=wanted).values_list("case", "source"))
        for case, line, known in zip(cases, stored_lines(cases), candidates_of(cases), strict=True):
            setup, source = setups[case.trace_set_id], sources.get(case.pk) or 0
            yield RunCase(case.pk, line, known, setup, source, given.get(case.pk))
