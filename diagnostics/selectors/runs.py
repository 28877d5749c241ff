"""What a run would do if it began now, and how far one has come."""

from collections import Counter
from datetime import timedelta
from itertools import chain, islice

from django.db.models import Count, Q, QuerySet
from django.utils import timezone

from annotations.core.batches import by_key
from annotations.core.errors import Conflict, Refused
from annotations.core.importing.files import storable
from annotations.core.labelling.settlement import Status
from annotations.models import Case, Job, Study, TraceSet, Worker
from annotations.selectors.gold import cases_in
from annotations.selectors.records import load_records
from diagnostics.core.diagnosis import HARNESS, TRACER, Standing
from diagnostics.core.evaluators import tracer
from diagnostics.core.evaluators.plan import JudgeSettings, Plan, RunEstimate, Snapshot, estimate
from diagnostics.core.evaluators.prompts import prompt_version
from diagnostics.core.evaluators.registry import STRATEGIES
from diagnostics.core.report.layout import counted
from diagnostics.core.report.statistics.accounting import is_a_handful
from diagnostics.core.report.statistics.comparisons import ENOUGH_SHARED
from diagnostics.models import Call, Judge, Run, Verdict
from diagnostics.selectors.report.scope import questions_by_set

ESTIMATE_SAMPLE = 50
_VERDICTS_TO_ESTIMATE_TIME = 5
_LONG_SILENCE = timedelta(seconds=20)


def runs_of(study: Study) -> QuerySet[Run]:
    """Newest first."""
    return Run.objects.filter(study=study)


def find_run(study: Study, name: str) -> Run:
    if run := runs_of(study).filter(name=storable(name)).first():
        return run
    known = ", ".join(runs_of(study).values_list("name", flat=True)) or "none"
    raise Refused(f"The study {study.slug!r} has no run {name!r}. Its runs: {known}.")


def planned_cases(study: Study, trace_set: TraceSet | None, snapshot: Snapshot) -> list[int]:
    """In the study's shuffled order, so that any part of a run is a random sample."""
    answered = _shuffled(study, trace_set).exclude(status=Status.FAILED)
    ids = answered.filter(source__in=snapshot.sources).values_list("pk", flat=True)
    if snapshot.cases is None:
        return list(ids[: snapshot.plan.limit])
    left = set(ids)
    return [pk for pk in snapshot.cases if pk in left]


def _paired_cases(study: Study, limit: int) -> tuple[int, ...] | None:
    """So many cases, with each question in every set that has it. None for a single set."""
    if (sets := study.trace_sets.count()) < 2:
        return None
    places = {pk: n for n, pk in enumerate(_shuffled(study, None).values_list("pk", flat=True))}
    questions = sorted(_questions(study), key=lambda cases: (len(cases) < sets, places[cases[0]]))
    return tuple(islice(chain.from_iterable(questions), limit))


def later_cases(run: Run) -> list[int]:
    """Those that were imported after the run began. Under a limit, those that ask its questions."""
    if run.imported:
        return []
    snapshot = run.snapshot
    sources = run.study.sources.filter(published=True).exclude(pk__in=snapshot.sources)
    later = _shuffled(run.study, run.trace_set).filter(source__in=list(sources))
    ids = list(later.exclude(status=Status.FAILED).values_list("pk", flat=True))
    if run.state == Run.State.FINISHED and not snapshot.plan.limit:
        # These had failed when it ran, and an import has answered them since.
        ids += cases_to_do(run)
    if not (ids and snapshot.plan.limit):
        return ids
    planned = set(planned_cases(run.study, run.trace_set, snapshot))
    alike = {pk for cases in _questions(run.study) if planned.intersection(cases) for pk in cases}
    return [pk for pk in ids if pk in alike]


def cases_to_do(run: Run) -> list[int]:
    done = set(run.verdicts.values_list("case", flat=True))
    return [pk for pk in planned_cases(run.study, run.trace_set, run.snapshot) if pk not in done]


def to_retry(run: Run) -> QuerySet[Verdict]:
    """The verdicts that are unscored, or lack an opinion."""
    return run.verdicts.filter(Q(standing=Standing.UNSCORED) | Q(failures__isnull=False))


def runs_needing(judge: Judge) -> list[Run]:
    runs = Run.objects.filter(configuration__isnull=False).exclude(state=Run.State.CANCELLED)
    own = (
        run for run in runs.select_related("study") if judge.name in run.snapshot.plan.judge_names
    )
    return [run for run in own if run.state != Run.State.FINISHED or to_retry(run).exists()]


def estimate_run(run: Run, *, retry_unscored: bool = False, extend: bool = False) -> RunEstimate:
    """For what starting or resuming it would do, at the judges' present prices."""
    snapshot = run.snapshot.model_copy(update={"judges": current_settings(run.snapshot.plan)})
    ids = cases_to_do(run) if run.pk else planned_cases(run.study, run.trace_set, snapshot)
    if retry_unscored:
        ids += to_retry(run).values_list("case", flat=True)
    if extend:
        ids = list(dict.fromkeys([*ids, *later_cases(run)]))
    sampled = ids[:ESTIMATE_SAMPLE] if snapshot.judges else []
    sample = load_records(list(Case.objects.filter(pk__in=sampled)))
    expected = STRATEGIES[snapshot.plan.strategy].expected_calls
    calls = (call for case in sample for call in expected(case, snapshot))
    return estimate(calls, len(sample), len(ids), snapshot.unpriced)


def _shuffled(study: Study, trace_set: TraceSet | None) -> QuerySet[Case]:
    return cases_in(study, trace_set).order_by("shuffle_rank", "pk")


def _questions(study: Study) -> list[list[int]]:
    """The cases that ask each question."""
    sets = questions_by_set(study, study.cases.all()).values()
    return list(by_key(asked for own in sets for asked in own.items()).values())


class RunProgress:
    def __init__(self, run: Run) -> None:
        counts: dict[str, int] = run.verdicts.aggregate(
            recent=Count("pk", filter=Q(created_at__gte=run.resumed_at)),
            flagged=Count("pk", filter=~Q(flaw="")),
            **{each.value: Count("pk", filter=Q(standing=each)) for each in Standing},
        )
        self.run, self.total, self.flagged = run, run.case_count, counts["flagged"]
        self.scored, self.undetermined, self.unscored = (counts[each] for each in Standing)
        self.done = self.scored + self.undetermined + self.unscored
        self.failed_calls = failed_calls(run)
        self.failures = failures_in_words(self.failed_calls)
        self.retriable = bool(self.unscored or self.failed_calls)
        running = run.status == Run.State.RUNNING
        stopped_by = run.cause or (run.job.error if run.job else "")
        self.cause = _waiting_for(run) if running else stopped_by
        self.time_left = None
        if running and (recent := counts["recent"]) >= _VERDICTS_TO_ESTIMATE_TIME:
            self.time_left = (timezone.now() - run.resumed_at) / recent * (self.total - self.done)
        # Calls in flight are completed after a pause, so the figures can still change.
        jobs = Job.unfinished(handler=Run.JOB_HANDLER, subject_id=run.pk)
        self.working = running or (jobs.exists() and Worker.living().exists())

    def last_failure(self) -> str:
        failed = self.run.calls.filter(case__in=to_retry(self.run).values("case")).exclude(error="")
        call = failed.only("judge_name", "error").last()
        return f"{call.judge_name}: {call.error}" if call else ""


def _waiting_for(run: Run) -> str:
    if not Worker.living().exists():
        return "No worker is running. The run goes on when one starts."
    names = run.snapshot.plan.judge_names
    if judge := Judge.objects.filter(name__in=names, resting_until__gt=timezone.now()).first():
        return f"{judge} is rate limited. Calls go on at {judge.resting_until:%H:%M:%S} UTC."
    waiting = run.calls.filter(status=Call.Status.OPEN, slot__isnull=False)
    for judge_settings in run.snapshot.judges:
        sent = waiting.filter(judge_name=judge_settings.name)
        if silent := sent.filter(created_at__lt=timezone.now() - _LONG_SILENCE).count():
            return (
                f"{judge_settings.name} has left {counted(silent, 'call')} unanswered for over "
                f"{_LONG_SILENCE.seconds} s. A call is given up after "
                f"{judge_settings.timeout_seconds:g} s, and tried again."
            )
    return ""


def default_run(study: Study) -> Run | None:
    """The newest that places faults, or else the newest. Those that say little come last."""
    runs = runs_of(study).exclude(state=Run.State.CANCELLED).select_related("trace_set")
    handful = None
    for run in sorted(runs, key=lambda run: run.strategy == HARNESS):
        if scored := run.verdicts.exclude(standing=Standing.UNSCORED)[:ENOUGH_SHARED].count():
            cases = cases_in(study, run.trace_set)[: 2 * ENOUGH_SHARED].count()
            if not is_a_handful(scored, cases - scored):
                return run
            handful = handful or run
    return handful or runs_of(study).first()


def failed_calls(run: Run) -> Counter[str]:
    """The cases on which a call failed for good, by judge."""
    failures = run.verdicts.filter(failures__isnull=False).values_list("failures", flat=True)
    return Counter(judge for each in failures for judge in each or ())


def failures_in_words(failures: Counter[str]) -> str:
    return " and ".join(f"{judge} failed on {counted(n, 'case')}" for judge, n in failures.items())


def take_snapshot(study: Study, trace_set: TraceSet | None, plan: Plan) -> Snapshot:
    guideline = study.guidelines.latest()
    prompts, rules = _code_versions(plan)
    return Snapshot(
        plan=plan,
        judges=current_settings(plan),
        guideline_version=guideline.version,
        guideline=guideline.text,
        prompt_version=prompts,
        tracer_version=rules,
        sources=tuple(study.sources.filter(published=True).values_list("pk", flat=True)),
        cases=_paired_cases(study, plan.limit) if plan.limit and not trace_set else None,
    )


def check_code_unchanged(snapshot: Snapshot) -> None:
    if _code_versions(snapshot.plan) != (snapshot.prompt_version, snapshot.tracer_version):
        raise Conflict("The prompts or the tracer have changed since it began. Start a new run.")


def _code_versions(plan: Plan) -> tuple[str, str]:
    """Of the prompts and of the tracer, each empty where the plan does not use it."""
    uses_tracer = STRATEGIES[plan.strategy].uses_tracer or TRACER in plan.panel
    return prompt_version() if plan.judge_names else "", tracer.VERSION if uses_tracer else ""


def current_settings(plan: Plan) -> tuple[JudgeSettings, ...]:
    judges = [find_judge(name) for name in plan.judge_names]
    for judge in judges if STRATEGIES[plan.strategy].samples_greedily else ():
        judge.temperature = None
    return tuple(judge.settings for judge in judges)


def find_judge(name: str) -> Judge:
    if judge := Judge.objects.filter(name=storable(name)).first():
        return judge
    known = ", ".join(Judge.objects.values_list("name", flat=True)) or "none (memeval add_judge)"
    raise Refused(f"There is no judge {name!r}. Judges: {known}.")
