"""How much more labelling would give each set's stage shares a useful precision."""

from dataclasses import dataclass

from django.db.models import Count

from annotations.core.labelling.settlement import Status
from annotations.models import Label, Study
from annotations.selectors.dashboard import seconds_a_label
from diagnostics.models import Run
from diagnostics.selectors.report.rows import findings_of
from diagnostics.selectors.report.scope import ReportScope
from diagnostics.selectors.runs import runs_of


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
