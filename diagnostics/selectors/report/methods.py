"""How a study's labels and a run's verdicts were made."""

from collections import Counter
from collections.abc import Set

from annotations.core.labelling.assessment import Flag
from annotations.core.labelling.settlement import Resolution
from annotations.models import Gold, Label
from diagnostics.core.evaluators.harness import HARNESS
from diagnostics.core.evaluators.judgement import TRACER
from diagnostics.core.evaluators.registry import STRATEGIES
from diagnostics.core.evaluators.replay import REPLAY
from diagnostics.core.report.statistics.accounting import Checker
from diagnostics.core.report.statistics.subject import Labelling
from diagnostics.models import Run
from diagnostics.selectors.report.rows import ReportScope
from diagnostics.selectors.runs import runs_of

_SETTLED = {
    Resolution.UNANIMOUS: "were unanimous",
    Resolution.CONSENSUS: "were agreed in discussion",
    Resolution.ADJUDICATED: "were adjudicated",
    Resolution.SINGLE: "rest on one label",
    Resolution.IMPORTED: "were imported",
}


def labelling_of(scope: ReportScope, cases: Set[int], rated: Set[int]) -> Labelling:
    labels = Label.objects.filter(case__in=scope.cases)
    columns = ("case", "annotator", "aids", "revision__source", "flags", "guideline_version")
    rows = [row for row in labels.values_list(*columns, named=True) if row.case in cases]
    by_people = [row for row in rows if Flag.MODEL_LABELLED not in row.flags]
    here = [row for row in by_people if not row.revision__source]
    versions = sorted({row.guideline_version for row in here} - {None})
    gold = Gold.objects.filter(case__in=scope.cases).values_list("case", "resolution")
    settled = Counter(resolution for case, resolution in gold if case in rated)
    return Labelling(
        annotators=len({row.annotator for row in here}),
        made_here=len(here),
        aided=sum(bool(row.aids) for row in here),
        unaided=sum(row.aids is False for row in here),
        imported=len(by_people) - len(here),
        by_model=len(rows) - len(by_people),
        guideline=f"version {' and '.join(map(str, versions))} of the guideline",
        system_shown=scope.study.show_system,
        settled={words: settled[kind] for kind, words in _SETTLED.items() if settled[kind]},
    )


def checking_run(run: Run) -> Run:
    """The run that said which responses are right: this one, or the one that it takes them from."""
    name = None if run.imported else run.snapshot.plan.answers_from
    source = name and runs_of(run.study).filter(name=name, pk__lt=run.pk).first()
    return checking_run(source) if source else run


def checker_of(run: Run) -> Checker:
    run = checking_run(run)
    if run.imported:
        return {HARNESS: Checker.HARNESS, TRACER: Checker.TRACER}.get(run.strategy, Checker.JUDGE)
    plan = run.snapshot.plan
    by_model = plan.checker if run.strategy == REPLAY else plan.judge_names
    return Checker.JUDGE if by_model else Checker.TRACER


def method_of(run: Run) -> str:
    if run.imported:
        return (
            "the harness's own judge"
            if run.strategy == HARNESS
            else f"an imported {run.strategy} run"
        )
    snapshot = run.snapshot
    plan, options = snapshot.plan, STRATEGIES[snapshot.plan.strategy].options
    settings = [
        " and ".join(judge.model.name for judge in snapshot.judges),
        *(
            f"{name.replace('_', ' ')} {value}"
            for name in options
            if (value := getattr(plan, name))
        ),
        snapshot.prompt_version and f"prompts {snapshot.prompt_version}",
        snapshot.tracer_version and f"tracer version {snapshot.tracer_version}",
    ]
    return f"the {plan.strategy} strategy ({'; '.join(filter(None, settings))})"
