"""Deleting a set, an import, a run or a study, and taking that back. Verdicts go with cases."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping

from django.contrib.auth.models import User
from django.db.models import Exists, OuterRef, Q, QuerySet

from annotations.core.batches import batches
from annotations.core.errors import Conflict, Refused
from annotations.models import Deletion, Job, Source, Study, TraceSet
from annotations.selectors.studies import find_import, find_trace_set
from annotations.services.deletion.holding import purge_expired
from annotations.services.deletion.imports import plan_for_import
from annotations.services.deletion.plans import (
    DeleteRows,
    DeletionPlan,
    RemoveEmpty,
    plan_for_set,
    plan_for_study,
)
from annotations.services.deletion.undeleting import commit_deletion, take_back
from annotations.services.steps import ROWS_A_STEP, ChangeStep, large_change
from diagnostics.models import Call, Run, Verdict, VerdictClaim
from diagnostics.selectors.runs import find_run, planned_cases, runs_of
from diagnostics.services.verdict_import import WithdrawVerdicts

Target = Study | TraceSet | Source | Run
Finder = Callable[[Study, str], Target]
FINDERS: dict[str, Finder] = {"set": find_trace_set, "run": find_run, "import": find_import}
UNFINISHED = (Run.State.RUNNING, Run.State.PAUSED)


def plan_deletion(target: Target, user: User | None = None) -> DeletionPlan:
    """What would go. It changes nothing, and refuses what cannot be deleted."""
    if isinstance(target, Run):
        plan = DeletionPlan(target.study, f"the run {target.name!r}", target.name)
    elif isinstance(target, Source):
        plan = plan_for_import(target, user.username if user else "the command line")
    else:
        plan = plan_for_study(target) if isinstance(target, Study) else plan_for_set(target)
    lost = _plan_verdicts(plan, target) if isinstance(target, Source) else Counter()
    going = [target] if isinstance(target, Run) else _emptied_runs(plan, lost)
    taking = Q(state__in=UNFINISHED, configuration__plan__answers_from__in=[r.name for r in going])
    if waiting := [run for run in runs_of(plan.study).filter(taking) if run not in going]:
        raise Conflict(
            f"This would delete a run, and these unfinished runs take their answers from it: "
            f"{_names(waiting)}. Let them finish, or cancel them."
        )
    verdicts, calls = (
        model.objects.filter(Q(run__in=going) | Q(case__in=plan.cases), run__study=plan.study)
        for model in (Verdict, Call)
    )
    plan.counts.update({"verdict": verdicts.count(), "stored model call": calls.count()})
    plan.counts["verdict"] += lost.total() - sum(lost[run.pk] for run in going)
    if going and going != [target]:
        plan.notes.append(f"These runs have no other case, and go too: {_names(going)}.")
    if thinned := [r for r in runs_of(plan.study) if lost[r.pk] and not (r.imported or r in going)]:
        plan.exceptions.append(f"Resume these runs to judge the changed cases: {_names(thinned)}.")
        plan.notes.append(plan.exceptions[-1])
    if running := _stopped_runs(plan, target):
        plan.notes.append(f"These runs are in progress, and are stopped first: {_names(running)}.")
    if plan.cases.exists() and not plan.whole_study and plan.study.releases.exists():
        plan.notes.append("Releases stay as they were made.")
    runs = Run.objects.filter(pk__in=[run.pk for run in going])
    plan.steps[:0] = DeleteRows.of(calls, 200) + DeleteRows.of(verdicts, 200) + DeleteRows.of(runs)
    if not plan.whole_study:
        plan.steps += [RemoveEmpty()] if going == [target] else [RemoveEmpty(), RecountRuns()]
    return plan


def delete(*, target: Target, user: User | None = None, seen: int | None = None) -> DeletionPlan:
    """`seen` is the extent of the plan that the person was shown."""
    study = target if isinstance(target, Study) else target.study
    with large_change(study):
        if not type(target)._default_manager.filter(pk=target.pk).exists():
            raise Conflict("This has been deleted already.")
        plan = plan_deletion(target, user)
        if seen is not None and plan.extent > seen:
            raise Conflict("More was imported or labelled since you saw what would go. Look again.")
        with commit_deletion(plan, user) as counts:
            # A worker that loses its job can store no further verdict.
            runs = _stopped_runs(plan, target)
            jobs = Job.unfinished(handler=Run.JOB_HANDLER, subject_id__in=runs.values("pk"))
            jobs.update(state=Job.State.DONE)
            cause = f"It was stopped to delete {plan.what}. Resume it to judge the rest."
            runs.update(state=Run.State.PAUSED, cause=cause)
    purge_expired()
    plan.notes = list(plan.exceptions)
    if kept := counts["kept"]:
        plan.notes.insert(0, f"People built on {kept:,} of its labels meanwhile, so those stay.")
    return plan


def undelete(*, deletion: Deletion) -> list[str]:
    """Returns what to tell the person, in sentences."""
    notes = take_back(deletion, then=[RecountRuns()])
    return [f"Brought back {deletion.what}.", *notes]


class RecountRuns(ChangeStep):
    def apply(self, study: Study) -> None:
        for run in runs_of(study):
            count = run.verdicts.count()
            if not run.imported and run.state != Run.State.FINISHED:
                count = len(planned_cases(study, run.trace_set, run.snapshot))
            Run.objects.filter(pk=run.pk).update(case_count=count)


def _emptied_runs(plan: DeletionPlan, lost: Counter[int]) -> list[Run]:
    def emptied(run: Run) -> bool:
        if plan.whole_study or run.trace_set in plan.sets:
            return True
        rest = run.verdicts.exclude(case__in=plan.cases).count() - lost[run.pk]
        return run.state not in UNFINISHED and run.verdicts.exists() and not rest

    return list(filter(emptied, runs_of(plan.study)))


def _stopped_runs(plan: DeletionPlan, target: Target) -> QuerySet[Run]:
    running = runs_of(plan.study).filter(state=Run.State.RUNNING)
    if isinstance(target, Run):
        return running.filter(pk=target.pk)
    if plan.changed:
        return running
    if not plan.cases.exists():
        return running.none()
    return running.filter(Q(trace_set=None) | Q(trace_set__in=plan.cases.values("trace_set")))


def _names(runs: Iterable[Run]) -> str:
    return ", ".join(run.name for run in runs)


def _plan_verdicts(plan: DeletionPlan, source: Source) -> Counter[int]:
    """Plan for the verdicts on the cases that stay. Returns how many each run loses."""
    same = VerdictClaim.objects.filter(run=OuterRef("run"), case=OuterRef("case"))
    others = same.exclude(source=source)
    own = VerdictClaim.objects.filter(source=source).exclude(case__in=plan.cases)
    own = own.exclude(case__in=plan.kept)
    lost = Counter(own.filter(~Exists(others), written=True).values_list("run", flat=True))
    for run in runs_of(plan.study).filter(configuration__isnull=False):
        given = own.filter(run__name=run.snapshot.plan.answers_from, written=True)
        outdated = plan.changed | set(given.values_list("case", flat=True))
        for model in (Call, Verdict):
            since = model.objects.filter(run=run, created_at__gte=source.created_at)
            keys = [pk for pk, case in since.values_list("pk", "case") if case in outdated]
            label = model._meta.label
            plan.steps[:0] = [DeleteRows(model=label, rows=each) for each in batches(keys, 200)]
            lost[run.pk] += len(keys) if model is Verdict else 0
    cases = sorted(plan.staying | set(own.values_list("case", flat=True)))
    plan.steps[:0] = [
        WithdrawVerdicts(source=source.pk, cases=c) for c in batches(cases, ROWS_A_STEP)
    ]
    return +lost


def find_target(study: Study, given: Mapping[str, object]) -> Target:
    """`given` has a value for exactly one of `set`, `run`, `import` and `all`."""
    if len(named := [kind for kind in (*FINDERS, "all") if given.get(kind)]) != 1:
        raise Refused("Name one thing to delete: a set, a run, an import, or all of the study.")
    return study if given.get("all") else FINDERS[named[0]](study, str(given[named[0]]))
