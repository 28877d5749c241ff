"""The cases behind a figure, with what experts and evaluator said of each."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from annotations.models import Case, Gold, Label
from diagnostics.core.report.statistics.cases import (
    STAGE_OF,
    Outcomes,
    Selection,
    is_right,
    rated_outcomes,
    unplaced,
)
from diagnostics.core.report.statistics.comparisons import change_between, shared_cases
from diagnostics.core.report.statistics.replay import (
    UNANSWERABLE,
    differing_from_gold,
    is_unanswerable,
)
from diagnostics.models import Verdict
from diagnostics.selectors.report.analysis import Analysis

Entry = tuple[int, ...]
"""A case, after its counterpart in another set where two are compared."""


@dataclass(frozen=True)
class Reasons:
    case: Case
    gold: str
    """From the release, where one was chosen."""
    settled: Gold | None
    labels: list[Label]
    verdict: Verdict | None


def select_cases(analysis: Analysis, selection: Selection) -> list[Entry]:
    gold, *others = analysis.bases.values()
    verdicts = others[0] if others else {}
    if selection.unlike:
        return _disputed(analysis, selection.unlike)
    if selection.figure:
        return [(pk,) for pk in _replayed(analysis, selection)]
    if selection.change:
        return _changed(analysis, selection, verdicts if selection.by_run else gold)
    return sorted(
        (case.id,)
        for case in analysis.cases
        if selection.in_set in (None, case.trace_set)
        and selection.category in (None, case.category)
        and _fits(selection.gold, gold.get(case.id))
        and _fits(selection.verdict, verdicts.get(case.id))
    )


def reasons_for(analysis: Analysis, entries: Sequence[Entry]) -> list[list[Reasons]]:
    ids = [pk for entry in entries for pk in entry]
    cases = Case.objects.select_related("trace_set").in_bulk(ids)
    gold = {case.id: case.gold for case in analysis.all_cases}
    settled = Gold.objects.select_related("decision__adjudicator").in_bulk(ids)
    labels = defaultdict(list)
    for label in Label.objects.filter(case__in=ids).select_related("annotator").order_by("pk"):
        labels[label.case_id].append(label)
    said = Verdict.objects.filter(run=analysis.scope.run, case__in=ids).prefetch_related("votes")
    verdicts = {verdict.case_id: verdict for verdict in said}
    return [
        [Reasons(cases[pk], gold[pk], settled.get(pk), labels[pk], verdicts.get(pk)) for pk in each]
        for each in entries
    ]


def _fits(wanted: str | None, outcome: str | None) -> bool:
    return wanted is None or (
        outcome is not None and wanted in (outcome, STAGE_OF.get(outcome), unplaced(outcome))
    )


def _changed(analysis: Analysis, selection: Selection, outcomes: Outcomes) -> list[Entry]:
    first, second = (
        analysis.questions.get(name or "", {}) for name in (selection.against, selection.in_set)
    )
    return sorted(
        (before, after)
        for before, after in shared_cases(first, second, outcomes)
        if change_between(outcomes[before], outcomes[after]) is selection.change
    )


def _disputed(analysis: Analysis, other: str) -> list[Entry]:
    reference = analysis.run or next(iter(analysis.runs), None)
    theirs = next((run for run in analysis.runs if run.name == other), None)
    if not (reference and theirs):
        return []
    ours, others = (
        rated_outcomes(analysis.cases, analysis.verdicts(run)) for run in (reference, theirs)
    )
    return sorted(
        (pk,) for pk in ours.keys() & others.keys() if is_right(ours[pk]) != is_right(others[pk])
    )


def _replayed(analysis: Analysis, selection: Selection) -> list[int]:
    _, *others = analysis.bases.values()
    cases, steps = analysis.sets.get(selection.in_set or "", ()), analysis.replays or {}
    if selection.figure == UNANSWERABLE:
        return sorted(case.id for case in cases if is_unanswerable(steps.get(case.id, ())))
    return sorted(differing_from_gold(cases, others[0] if others else {}))
