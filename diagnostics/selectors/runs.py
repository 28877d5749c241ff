from dataclasses import dataclass
from datetime import timedelta

from django.db.models import Count, Q, QuerySet
from django.utils import timezone

from annotations.core.errors import Refused
from annotations.core.importing.files import storable
from annotations.models import Case, Study, TraceSet
from annotations.selectors.jobs import unfinished_jobs, worker_is_alive
from annotations.selectors.records import load_records
from diagnostics.core.diagnosis import Standing
from diagnostics.core.evaluators.estimate import RunEstimate, estimate
from diagnostics.core.evaluators.plan import Snapshot
from diagnostics.core.evaluators.registry import STRATEGIES
from diagnostics.models import Judge, Run

ESTIMATE_SAMPLE = 50
_VERDICTS_TO_ESTIMATE_TIME = 5


@dataclass(frozen=True)
class RunProgress:
    total: int
    done: int
    undetermined: int
    unscored: int
    cause: str
    """Why the run is paused, or what it is waiting for."""
    time_left: timedelta | None
    working: bool
    """Whether anything can still change. Calls in flight are completed after a pause."""

    @property
    def scored(self) -> int:
        return self.done - self.undetermined - self.unscored


def runs_of(study: Study) -> QuerySet[Run]:
    """Newest first."""
    return Run.objects.filter(study=study)


def find_run(study: Study, name: str) -> Run:
    if run := runs_of(study).filter(name=storable(name)).first():
        return run
    known = ", ".join(runs_of(study).values_list("name", flat=True)) or "none"
    raise Refused(f"The study {study.slug!r} has no run {name!r}. Its runs: {known}.")


def planned_cases(study: Study, trace_set: TraceSet | None, snapshot: Snapshot) -> QuerySet[Case]:
    """In the study's shuffled order, so that any part of a run is a random sample."""
    cases = Case.objects.filter(study=study, source__in=snapshot.sources)
    if trace_set:
        cases = cases.filter(trace_set=trace_set)
    return cases.order_by("shuffle_rank", "pk")[: snapshot.plan.limit]


def cases_to_do(run: Run) -> list[int]:
    done = set(run.verdicts.values_list("case", flat=True))
    planned = planned_cases(run.study, run.trace_set, run.snapshot).values_list("pk", flat=True)
    return [pk for pk in planned if pk not in done]


def estimate_run(study: Study, trace_set: TraceSet | None, snapshot: Snapshot) -> RunEstimate:
    cases = planned_cases(study, trace_set, snapshot)
    sample = load_records(list(cases[:ESTIMATE_SAMPLE])) if snapshot.judges else []
    expected = STRATEGIES[snapshot.plan.strategy].expected_calls
    calls = (call for case in sample for call in expected(case, snapshot))
    return estimate(calls, len(sample), cases.count(), snapshot.priced)


def run_progress(run: Run) -> RunProgress:
    counts = run.verdicts.aggregate(
        done=Count("pk"),
        recent=Count("pk", filter=Q(created_at__gte=run.resumed_at)),
        undetermined=Count("pk", filter=Q(standing=Standing.UNDETERMINED)),
        unscored=Count("pk", filter=Q(standing=Standing.UNSCORED)),
    )
    running = run.status == Run.State.RUNNING
    recent = counts.pop("recent")
    time_left = None
    if running and recent >= _VERDICTS_TO_ESTIMATE_TIME:
        time_left = (timezone.now() - run.resumed_at) / recent * (run.case_count - counts["done"])
    jobs = unfinished_jobs().filter(handler=Run.JOB_HANDLER, subject_id=run.pk)
    return RunProgress(
        total=run.case_count,
        cause=_waiting_for(run) if running else run.cause or (run.job.error if run.job else ""),
        time_left=time_left,
        working=running or (jobs.exists() and worker_is_alive()),
        **counts,
    )


def _waiting_for(run: Run) -> str:
    if not worker_is_alive():
        return "No worker is running. The run goes on when one starts."
    names = run.snapshot.plan.judge_names
    if judge := Judge.objects.filter(name__in=names, resting_until__gt=timezone.now()).first():
        return f"{judge} is rate limited. Calls go on at {judge.resting_until:%H:%M:%S} UTC."
    return ""
