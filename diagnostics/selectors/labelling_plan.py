"""How much more labelling a useful precision needs, and which cases a run would put first."""

from typing import NamedTuple

from django.db.models import Count, QuerySet

from annotations.core.labelling.settlement import Status
from annotations.models import Case, Label, Study, TraceSet
from annotations.selectors.dashboard import seconds_a_label
from annotations.selectors.queue import queued_cases
from diagnostics.core.report.rows import ReportCase
from diagnostics.core.report.statistics.correction import LabellingNeed, labelling_need
from diagnostics.core.report.statistics.reviews import HARD_CATEGORIES
from diagnostics.models import Run
from diagnostics.selectors.report.rows import findings_of
from diagnostics.selectors.report.scope import ReportScope
from diagnostics.selectors.runs import runs_of


class SetPlan(NamedTuple):
    trace_set: str
    run: Run
    need: LabellingNeed
    labels: int
    hours: float | None
    """None until the team's pace is known."""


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
            name, own = correction.trace_set, findings.sets[correction.trace_set]
            if not (need := labelling_need(correction, own.placed_sample, own.verdicts)):
                continue
            labels = max(round(need.cases * labels_a_case) - begun.get(name, 0), need.cases)
            hours = None if pace is None else labels * pace / 3600
            plans.setdefault(name, SetPlan(name, run, need, labels, hours))
    return [plans[name] for name in names if name in plans]


def review_counts(run: Run, trace_set: TraceSet | None = None) -> dict[str, int]:
    findings = findings_of(ReportScope(run.study, trace_set, run))
    doubtful = still_waiting(run.study, findings.doubtful)
    split = set(run.verdicts.filter(split=True).values_list("case", flat=True))
    return {
        "doubtful": len(doubtful),
        "disputed": sum(case.id in findings.disagreements for case in doubtful),
        "splits": sum(case.id in split for case in doubtful),
        "hard": sum(case.category in HARD_CATEGORIES for case in doubtful),
        "moved": moved_cases(run.study).count(),
    }


def still_waiting(study: Study, cases: list[ReportCase]) -> list[ReportCase]:
    """Those that are open, and in their shuffled place."""
    waiting = set(queued_cases(study).filter(queue_position__gte=0).values_list("pk", flat=True))
    return [case for case in cases if case.id in waiting]


def moved_cases(study: Study) -> QuerySet[Case]:
    """Those that still wait at the front."""
    return queued_cases(study).filter(queue_position__lt=0)
