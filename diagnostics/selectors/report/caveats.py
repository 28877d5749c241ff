"""What must be said of a run wherever its figures stand."""

from collections.abc import Iterator

from annotations.core.importing.labels.reading import PUBLISHED_LABELS
from annotations.core.records import ADVERSARIAL
from diagnostics.core.diagnosis import Standing
from diagnostics.core.evaluators.replay import REPLAY
from diagnostics.core.report.sections.cells import counted, listing
from diagnostics.models import Run
from diagnostics.selectors.runs import failed_calls, failures_in_words, planned_cases, runs_of
from diagnostics.selectors.verdicts import decided_after_reading


def run_caveats(run: Run) -> Iterator[str]:
    if run.status != Run.State.FINISHED:
        yield f"Run {run} is {run.status}, so its figures are incomplete."
    if failures := failed_calls(run):
        yield (
            f"In run {run}, {failures_in_words(failures)}. Those cases are unscored, or were "
            "decided by the remaining opinions."
        )
    if swayed := decided_after_reading(run.readings.all()).count():
        yield (
            f"The Stage Match of run {run} rests on {counted(swayed, 'decision')} that an "
            "adjudicator "
            "made after seeing its verdict."
        )
    if run.imported:
        return
    snapshot = run.snapshot
    if snapshot.tracer_version and run.study.sources.filter(format=PUBLISHED_LABELS).exists():
        yield (
            f"Run {run} uses the tracer, which was tuned on some of MemEval's published labels, "
            "so its scores on those cases are optimistic."
        )
    if source := snapshot.plan.answers_from:
        yield f"Run {run} takes right or wrong from run {source}, and only places the faults."
    yield from dropped_parameters(run)
    yield from other_reader(run)


def dropped_parameters(run: Run) -> Iterator[str]:
    for judge, parameters in run.dropped_parameters.items():
        yield (
            f"In run {run}, the server of {judge} refused {' and '.join(parameters)}, so the "
            "calls went without."
        )


def starting_caveats(run: Run) -> Iterator[str]:
    yield from other_reader(run)
    if missing := missing_answers(run):
        yield missing


def missing_answers(run: Run) -> str:
    """Why a run that takes right or wrong from another leaves cases unscored, if it does."""
    name = "" if run.imported else run.snapshot.plan.answers_from
    if not (source := name and runs_of(run.study).filter(name=name).first()):
        return ""
    planned = set(planned_cases(run.study, run.trace_set, run.snapshot))
    planned -= set(run.study.cases.filter(category=ADVERSARIAL).values_list("pk", flat=True))
    standings = dict(source.verdicts.values_list("case", "standing"))
    causes = {
        "left {} unscored": sum(standings.get(pk) == Standing.UNSCORED for pk in planned),
        "does not cover {}": len(planned - standings.keys()),
    }
    if not (missing := sum(causes.values())):
        return ""
    cause = " and ".join(words.format(f"{n:,}") for words, n in causes.items() if n)
    remedy = "Import verdicts for them" if source.imported else f"Retry or extend {source}"
    if not source.imported and (limit := source.snapshot.plan.limit):
        remedy = f"It was limited to {counted(limit, 'case')}. Give this run the same limit"
    return (
        f"Right or wrong is missing for {missing:,} of {counted(len(planned), 'case')}, which "
        f"stay unscored, because run {source} {cause}. {remedy}, or take answers from another run."
    )


def other_reader(run: Run) -> Iterator[str]:
    """For a replay, whose judge answers the questions."""
    if run.strategy != REPLAY:
        return
    reader = run.snapshot.judge(run.snapshot.plan.panel[0]).model.name
    sets = [run.trace_set] if run.trace_set else list(run.study.trace_sets.all())
    if run.state == Run.State.FINISHED:
        sets = [each for each in sets if run.verdicts.filter(case__trace_set=each).exists()]
    others = [each for each in sets if each.base_model.casefold() != reader.casefold()]
    if known := [f"{each} ({each.base_model})" for each in others if each.base_model]:
        yield (
            f"Run {run} answers with {reader}, which is not the base model of {listing(known)}, "
            "so it speaks of another reader."
        )
    if unknown := [each.name for each in others if not each.base_model]:
        yield (
            f"Run {run} answers with {reader}, and the base model of {listing(unknown)} is not "
            "recorded, so it may speak of another reader."
        )
