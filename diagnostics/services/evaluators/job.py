"""The job that gives a run's cases their verdicts."""

import logging
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import replace
from datetime import timedelta
from itertools import chain
from typing import NamedTuple

from django.db import Error as DatabaseFailure
from django.db.models import F, QuerySet
from django.utils import timezone

from annotations.core.batches import batches
from annotations.core.errors import Refused
from annotations.core.records import CaseRecord, Setup
from annotations.models import Case, Job, StoredTrace
from annotations.selectors.jobs import unfinished_jobs
from annotations.selectors.records import load_records
from annotations.services.jobs import Lease
from diagnostics.core.diagnosis import Diagnosis, Standing
from diagnostics.core.evaluators.judgement import Judgement, unscored, with_given_answer
from diagnostics.core.evaluators.plan import Snapshot
from diagnostics.core.evaluators.registry import STRATEGIES
from diagnostics.core.evaluators.strategy import Panel
from diagnostics.core.evaluators.tracer import survival_in
from diagnostics.core.llm.chat import Chat
from diagnostics.models import Run, Verdict
from diagnostics.selectors.runs import cases_to_do, check_code_unchanged, find_run
from diagnostics.services.evaluators.judge_client import (
    CaseChat,
    JudgeClient,
    JudgePool,
    mark_calls_lost,
)
from diagnostics.services.verdicts import record_fates, record_verdicts

logger = logging.getLogger(__name__)

BATCH = 50
WAIT_FOR_OTHERS = timedelta(seconds=0.5)
REJECTIONS_IN_A_ROW = 5
LOSSES_IN_A_ROW = 25


class _Case(NamedTuple):
    pk: int
    record: CaseRecord
    source: int | None
    """The import that its trace came with."""
    given: Diagnosis | None
    """The verdict of the run that the plan takes its answers from."""


def evaluate_cases(lease: Lease, run_id: int) -> timedelta | None:
    run = Run.objects.filter(pk=run_id, state=Run.State.RUNNING).first()
    # Every resume makes new jobs, and only the newest have any say.
    if not run or lease.job_id not in (own := [run.job_id or 0, *run.helpers]):
        return None
    current = Run.objects.filter(pk=run_id, job=run.job_id, state=Run.State.RUNNING)
    jobs = unfinished_jobs().filter(handler=Run.JOB_HANDLER, subject_id=run_id)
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
    snapshot = run.snapshot
    for batch in _batches(run, to_do):
        if lease.should_stop or not current.exists():
            return
        judged = ((case, _judge(case, snapshot, {})) for case in batch)
        _record(run, lease, judged, nullcontext())


def _record(
    run: Run,
    lease: Lease,
    judged: Iterable[tuple[_Case, Judgement]],
    turn: AbstractContextManager[object],
) -> None:
    """Survival is read right after each verdict, from the same paths, so that reports need not."""
    judgements, sources, fates = {}, {}, {}
    for case, judgement in judged:
        judgements[case.pk] = judgement
        sources[case.pk], fates[case.pk] = case.source or 0, survival_in(case.record)
    with turn, lease.holding():
        record_verdicts(run=run, judgements=judgements)
        record_fates(study=run.study, fates=fates, sources=sources)


def _ask_judges(
    run: Run, lease: Lease, current: QuerySet[Run], to_do: list[int], threads: int
) -> None:
    snapshot = run.snapshot
    pool = JudgePool()
    clients: dict[str, JudgeClient] = {}
    losses: deque[str] = deque(maxlen=LOSSES_IN_A_ROW)
    remaining = chain.from_iterable(_batches(run, to_do))

    def next_case() -> _Case | None:
        with pool.database:
            pool.stop.check()
            return next(remaining, None)

    def judge_cases() -> None:
        while case := next_case():
            chats = {name: CaseChat(client, case.pk) for name, client in clients.items()}
            judgement = _judge(case, snapshot, chats)
            failed = [
                (name, each) for name, chat in chats.items() for each in chat.failures.values()
            ]
            judgement = replace(judgement, failed_calls=tuple(name for name, _ in failed))
            _record(run, lease, [(case, judgement)], pool.database)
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


def _batches(run: Run, case_ids: Sequence[int]) -> Iterator[list[_Case]]:
    name = run.snapshot.plan.answers_from
    answers = find_run(run.study, name).verdicts.all() if name else Verdict.objects.none()
    setups = {
        each.pk: Setup.model_validate(each, from_attributes=True)
        for each in run.study.trace_sets.all()
    }
    for wanted in batches(case_ids, BATCH):
        cases = list(Case.objects.filter(pk__in=wanted).order_by("shuffle_rank"))
        given = {each.case_id: each.diagnosis for each in answers.filter(case__in=wanted)}
        sources = dict(StoredTrace.objects.filter(case__in=wanted).values_list("case", "source"))
        yield [
            _Case(
                case.pk,
                record.model_copy(update={"setup": setups[case.trace_set_id]}),
                sources.get(case.pk),
                given.get(case.pk),
            )
            for case, record in zip(cases, load_records(cases), strict=True)
        ]


def _judge(case: _Case, snapshot: Snapshot, chats: Mapping[str, Chat]) -> Judgement:
    def judge(correct: bool | None) -> Judgement:
        return STRATEGIES[plan.strategy].judge(record, Panel(snapshot, chats, correct))

    record, plan = case.record, snapshot.plan
    try:
        if plan.answers_from:
            return with_given_answer(record, case.given, f"The run {plan.answers_from}", judge)
        return judge(None)
    except DatabaseFailure:
        raise
    except Exception as error:
        # One odd case must not hold up the thousands behind it.
        logger.exception("The evaluator failed on case %r.", record.id)
        cause = f"An unexpected {type(error).__name__}; the worker's log has the details."
        return Judgement(unscored(cause))
