from collections import Counter
from itertools import count

from django.utils import timezone

from annotations.models import Study, TraceSet
from annotations.services.imports.harness import HarnessVerdicts, harness_run_name
from diagnostics.core.diagnosis import Standing
from diagnostics.core.evaluators.harness import HARNESS, harness_judgement
from diagnostics.models import Run
from diagnostics.selectors.runs import runs_of
from diagnostics.services.verdict_claims import claim_verdicts
from diagnostics.services.verdicts import record_verdicts


class WriteHarnessVerdicts(HarnessVerdicts):
    """Only a failed call's verdict is ever replaced."""

    def apply(self, study: Study) -> Counter[str]:
        run = _run_of(study.trace_sets.get(pk=self.trace_set))
        cases = study.cases.filter(public_id__in=self.verdicts).values_list("pk", "public_id")
        arriving = {pk: harness_judgement(self.verdicts[public_id]) for pk, public_id in cases}
        held = run.verdicts.filter(case__in=arriving)
        held.filter(standing=Standing.UNSCORED).delete()
        standings = dict(held.values_list("case", "standing"))
        new = {pk: each for pk, each in arriving.items() if pk not in standings}
        record_verdicts(run=run, judgements=new)
        claim_verdicts(run=run, source=self.source, judgements=arriving, written=new)
        Run.objects.filter(pk=run.pk).update(case_count=run.verdicts.count())
        return Counter(
            kept=sum(arriving[pk].diagnosis.standing != was for pk, was in standings.items())
        )


def _run_of(trace_set: TraceSet) -> Run:
    runs, name = runs_of(trace_set.study), harness_run_name(trace_set.name)
    if run := runs.filter(trace_set=trace_set, strategy=HARNESS).first():
        return run
    names = (name if number == 1 else f"{name[:95]}-{number}" for number in count(1))
    return runs.create(
        study=trace_set.study,
        name=next(each for each in names if not runs.filter(name=each).exists()),
        strategy=HARNESS,
        trace_set=trace_set,
        state=Run.State.FINISHED,
        finished_at=timezone.now(),
    )
