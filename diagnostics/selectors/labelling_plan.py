"""How much more labelling a useful precision needs, and which cases a run would put first."""

from dataclasses import dataclass

from django.db.models import Case as Choice
from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet, When

from annotations.core.labelling.settlement import Status
from annotations.core.records import ADVERSARIAL
from annotations.core.taxonomy import Outcome
from annotations.models import Case, Label, Study, TraceSet
from annotations.selectors.dashboard import seconds_a_label
from annotations.selectors.queue import queued_cases
from diagnostics.core.diagnosis import Standing
from diagnostics.models import Run, Verdict
from diagnostics.selectors.report.rows import findings_of
from diagnostics.selectors.report.scope import ReportScope
from diagnostics.selectors.runs import runs_of

LOW_CONFIDENCE = 0.6
HARD_CATEGORIES = ("multi-hop", "open-domain")


@dataclass(frozen=True)
class SetPlan:
    trace_set: str
    run: Run
    cases: int
    labels: int
    hours: float | None
    """None until the team's pace is known."""
    whole_set: bool
    """Only labelling all of it would do."""
    assumed: bool
    """The sample is too small to show how much the run helps, so no help is counted on."""


def labelling_plan(study: Study) -> list[SetPlan]:
    """For each set, from the newest finished run that places its faults."""
    pace = seconds_a_label(study)
    plans: dict[str, SetPlan] = {}
    labels_a_case = 1 + (study.labels_per_case - 1) * study.overlap / 100
    names = list(study.trace_sets.values_list("name", flat=True))
    waiting = Label.objects.filter(case__study=study, case__status=Status.OPEN)
    begun = dict(waiting.order_by().values_list("case__trace_set__name").annotate(Count("pk")))
    for run in runs_of(study).filter(state=Run.State.FINISHED):
        covered = [run.trace_set.name] if run.trace_set else names
        if plans.keys() >= set(covered):
            continue
        findings = findings_of(ReportScope(study, run.trace_set, run))
        for correction in findings.corrections:
            name, need = correction.trace_set, findings.labelling_need(correction)
            if not need:
                continue
            labels = max(round(need.cases * labels_a_case) - begun.get(name, 0), need.cases)
            hours = None if pace is None else labels * pace / 3600
            plan = SetPlan(name, run, need.cases, labels, hours, need.whole_set, need.assumed)
            plans.setdefault(name, plan)
    return [plans[name] for name in names if name in plans]


@dataclass(frozen=True)
class ReviewCounts:
    doubtful: int
    disputed: int
    splits: int
    hard: int
    moved: int


def review_counts(run: Run, trace_set: TraceSet | None = None) -> ReviewCounts:
    counts = doubtful_verdicts(run, trace_set).aggregate(
        doubtful=Count("pk"),
        disputed=Count("pk", filter=_unlike_another_run(run)),
        splits=Count("pk", filter=Q(split=True)),
        hard=Count("pk", filter=Q(case__category__in=HARD_CATEGORIES)),
    )
    return ReviewCounts(moved=moved_cases(run.study).count(), **counts)


def doubtful_verdicts(run: Run, trace_set: TraceSet | None = None) -> QuerySet[Verdict]:
    """On cases that wait in their shuffled place, the most doubtful first."""
    waiting = queued_cases(run.study).filter(queue_position__gte=0).exclude(category=ADVERSARIAL)
    if trace_set:
        waiting = waiting.filter(trace_set=trace_set)
    return run.verdicts.filter(
        _unlike_another_run(run) | Q(split=True) | Q(confidence__lt=LOW_CONFIDENCE) | ~Q(flaw=""),
        case__in=waiting,
    ).order_by(
        Choice(When(_unlike_another_run(run), then=0), default=1),
        Choice(When(case__category__in=HARD_CATEGORIES, then=0), default=1),
        "-split",
        F("confidence").asc(nulls_last=True),
        "case__shuffle_rank",
    )


def moved_cases(study: Study) -> QuerySet[Case]:
    """Those that still wait at the front."""
    return queued_cases(study).filter(queue_position__lt=0)


def _unlike_another_run(run: Run) -> Q:
    """One calls the response right, and the other wrong."""
    right = Q(outcome=Outcome.CORRECT)
    wrong = ~right & ~Q(standing=Standing.UNSCORED)
    runs = list(runs_of(run.study).exclude(pk=run.pk).values_list("pk", flat=True))
    others = Verdict.objects.filter(run__in=runs, case=OuterRef("case"))
    return (right & Q(Exists(others.filter(wrong)))) | (wrong & Q(Exists(others.filter(right))))
