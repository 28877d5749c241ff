"""A run as findings need it: its verdicts, how they were made, and what must be said of them."""

import json
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, partial
from itertools import dropwhile
from math import inf
from sys import intern

from django.db.models import Case, Q, Value, When
from django.db.models.functions import Coalesce, NullIf

from annotations.core.importing.labels import PUBLISHED_LABELS
from annotations.core.records import ADVERSARIAL
from diagnostics.core.diagnosis import HARNESS, TRACER, ReplayStep, Standing
from diagnostics.core.evaluators.registry import STRATEGIES
from diagnostics.core.evaluators.replay import REPLAY
from diagnostics.core.report.layout import counted, listing
from diagnostics.core.report.rows import Checker, Outcomes, ReportRun
from diagnostics.core.report.statistics.reviews import UNNAMED
from diagnostics.models import Run, Vote
from diagnostics.selectors.report.facts import packed
from diagnostics.selectors.runs import failed_calls, failures_in_words, planned_cases, runs_of
from diagnostics.selectors.verdicts import decided_after_reading

LOW_CONFIDENCE = 0.6


def report_run(run: Run) -> ReportRun:
    read = cache(partial(_verdicts_and_doubts, run))
    return ReportRun(
        name=run.name,
        strategy=run.strategy,
        method=_method_of(run),
        checked_by=_checker_of(run),
        verdicts=lambda: read()[0],
        made_here=not run.imported,
        places_faults=run.strategy != HARNESS,
        cancelled=run.state == Run.State.CANCELLED,
        trace_set=run.trace_set.name if run.trace_set else None,
        calls=None if run.imported else run.sent_calls + run.reused_calls,
        cost=run.spent,
        caveats=tuple(_caveats(run)),
        evaluators=cache(partial(_evaluators_in, run)),
        doubts=lambda: read()[1],
        votes=partial(_votes_of, run),
        scores=cache(partial(_scores_of, run)),
        replays=cache(partial(_replay_steps, run)) if run.strategy == REPLAY else None,
        gaps=cache(lambda: _gaps_in(run, read()[0])),
    )


def _verdicts_and_doubts(run: Run) -> tuple[Outcomes, dict[int, tuple[bool, float]]]:
    """In one reading, since the reasoning makes the table long."""
    said = Coalesce(NullIf("outcome", Value("")), "standing")
    unsure = Q(split=True) | Q(confidence__lt=LOW_CONFIDENCE) | ~Q(flaw="")
    doubt = Case(When(unsure, then=packed("split", "confidence")))

    @cache
    def order(text: str) -> tuple[bool, float]:
        split, confidence = json.loads(text)
        return not split, inf if confidence is None else confidence

    verdicts, doubts = {}, {}
    for case, outcome, text in run.verdicts.values_list("case", said, doubt).iterator():
        verdicts[case] = intern(outcome)
        if text:
            doubts[case] = order(text)
    return verdicts, doubts


def _evaluators_in(run: Run) -> frozenset[str]:
    """An imported run whose file names no model is an evaluator of its own."""
    if run.imported:
        votes = Vote.objects.filter(verdict__run=run).exclude(judge__startswith="judge ")
        names = list(votes.order_by().values_list("judge", flat=True).distinct())
    else:
        names = [judge.model.name for judge in run.snapshot.judges]
        names += [TRACER] if run.snapshot.tracer_version else []
    return frozenset(map(str.casefold, names or [f"{UNNAMED}{run.pk}"]))


def _gaps_in(run: Run, judged: Outcomes) -> set[int]:
    """What a run has not reached yet is a random part of its cases. These are not."""
    if run.imported:
        return set()
    planned = planned_cases(run.study, run.trace_set, run.snapshot)
    if run.state != Run.State.FINISHED or run.snapshot.plan.limit:
        planned = list(dropwhile(lambda case: case not in judged, reversed(planned)))
    return set(planned).difference(judged)


def _scores_of(run: Run) -> dict[int, float]:
    harness = _checking_run(run)
    rows = harness.verdicts.exclude(score=None).values_list("case", "score")
    return {case: score for case, score in rows if score is not None} if harness.imported else {}


def _votes_of(run: Run) -> dict[str, Outcomes]:
    """By judge. One who sits twice on the panel is numbered."""
    judges: defaultdict[str, dict[int, str]] = defaultdict(dict)
    votes = Vote.objects.filter(verdict__run=run).order_by("verdict__case", "position")
    for judge, case, outcome, standing in votes.values_list(
        "judge", "verdict__case", "outcome", "standing"
    ):
        name, turn = judge, 1
        while case in judges[name]:
            turn += 1
            name = f"{judge} ({turn})"
        judges[name][case] = outcome or standing
    return dict(judges)


def _replay_steps(run: Run) -> dict[int, list[ReplayStep]]:
    rows = run.verdicts.filter(steps__isnull=False).values_list("case", "steps")
    return {case: [ReplayStep.model_validate(step) for step in steps or ()] for case, steps in rows}


def _checking_run(run: Run) -> Run:
    """The run that said which responses are right: this one, or the one that it takes them from."""
    name = None if run.imported else run.snapshot.plan.answers_from
    source = name and runs_of(run.study).filter(name=name, pk__lt=run.pk).first()
    return _checking_run(source) if source else run


def _checker_of(run: Run) -> Checker:
    run = _checking_run(run)
    if run.imported:
        return {HARNESS: Checker.HARNESS, TRACER: Checker.TRACER}.get(run.strategy, Checker.JUDGE)
    plan = run.snapshot.plan
    by_model = plan.checker if run.strategy == REPLAY else plan.judge_names
    return Checker.JUDGE if by_model else Checker.TRACER


def _method_of(run: Run) -> str:
    if run.imported:
        by_harness = run.strategy == HARNESS
        return Checker.HARNESS.display if by_harness else f"an imported {run.strategy} run"
    snapshot = run.snapshot
    plan = snapshot.plan
    options = {name: getattr(plan, name) for name in STRATEGIES[plan.strategy].options}
    settings = [
        " and ".join(judge.model.name for judge in snapshot.judges),
        *(f"{name.replace('_', ' ')} {value}" for name, value in options.items() if value),
        snapshot.prompt_version and f"prompts {snapshot.prompt_version}",
        snapshot.tracer_version and f"tracer version {snapshot.tracer_version}",
    ]
    return f"the {plan.strategy} strategy ({'; '.join(filter(None, settings))})"


def _caveats(run: Run) -> Iterator[str]:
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
            "adjudicator made after seeing its verdict."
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
    yield from _other_model(run)


def dropped_parameters(run: Run) -> Iterator[str]:
    for judge, parameters in run.dropped_parameters.items():
        yield (
            f"In run {run}, the server of {judge} refused {' and '.join(parameters)}, so the "
            "calls went without."
        )


def starting_caveats(run: Run) -> Iterator[str]:
    yield from _other_model(run)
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


def _other_model(run: Run) -> Iterator[str]:
    """For a replay, whose judge answers the questions."""
    if run.strategy != REPLAY:
        return
    reader = run.snapshot.judge(run.snapshot.plan.panel[0]).model.name
    sets = [run.trace_set] if run.trace_set else list(run.study.trace_sets.all())
    if run.state == Run.State.FINISHED:
        sets = [each for each in sets if run.verdicts.filter(case__trace_set=each).exists()]
    others = [each for each in sets if each.base_model.casefold() != reader.casefold()]
    answers, so = f"Run {run} answers with {reader}", "so the results may not apply to your model"
    if known := [f"{each} ({each.base_model})" for each in others if each.base_model]:
        yield f"{answers}, which is not the base model of {listing(known)}, {so}."
    if unknown := [each.name for each in others if not each.base_model]:
        yield f"{answers}, and the base model of {listing(unknown)} is not recorded, {so}."
