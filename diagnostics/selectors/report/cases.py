"""The cases behind a figure, with what experts and evaluator said of each."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import Prefetch

from annotations.models import Case, Label
from diagnostics.core.report.rows import Outcomes, Selection, fits, is_right, rated_outcomes
from diagnostics.core.report.statistics.comparisons import change_between
from diagnostics.core.report.statistics.findings import Findings
from diagnostics.core.report.statistics.profiles import (
    UNANSWERABLE,
    differing_from_gold,
    is_unanswerable,
)
from diagnostics.core.report.statistics.set_findings import SetFindings
from diagnostics.models import Verdict

Entry = tuple[int, ...]
"""A case, after its counterpart in another set where two are compared."""


@dataclass(frozen=True)
class Reasons:
    case: Case
    gold: str
    """From the release, where one was chosen."""
    verdict: Verdict | None


def select_cases(findings: Findings, selection: Selection) -> list[Entry]:
    gold, *others = findings.outcomes_by_source.values()
    verdicts = others[0] if others else {}
    own = findings.sets.get(selection.in_set or "")
    if selection.unlike:
        return _disputed(findings, selection.unlike)
    if selection.pattern or selection.figure:
        behind = _of_pattern if selection.pattern else _replayed
        return [(pk,) for pk in sorted(behind(own, selection))] if own else []
    if selection.change:
        return _changed(findings, selection, verdicts if selection.by_run else gold)
    if selection.gold and selection.verdict:
        gold = {case.id: case.gold for case in findings.before_looks if case.judged}
    facts = (own.facts if own and selection.missed_step else None) or {}
    return sorted(
        (case.id,)
        for case in findings.cases
        if selection.in_set in (None, case.trace_set)
        and selection.category in (None, case.category)
        and selection.admits(case.dialogue, facts.get(case.id))
        and fits(selection.gold, gold.get(case.id))
        and fits(selection.verdict, verdicts.get(case.id))
    )


def reasons_for(findings: Findings, entries: Sequence[Entry]) -> list[list[Reasons]]:
    ids = [pk for entry in entries for pk in entry]
    labels = Prefetch("labels", Label.objects.select_related("annotator").order_by("pk"))
    related = Case.objects.select_related("trace_set", "gold__decision__adjudicator")
    cases = related.prefetch_related(labels).in_bulk(ids)
    gold = {case.id: case.gold for case in findings.rows.cases}
    run = findings.run.name if findings.run else None
    said = Verdict.objects.filter(run__name=run, case__in=ids).prefetch_related("votes")
    verdicts = {verdict.case_id: verdict for verdict in said}
    return [[Reasons(cases[pk], gold[pk], verdicts.get(pk)) for pk in each] for each in entries]


def _changed(findings: Findings, selection: Selection, outcomes: Outcomes) -> list[Entry]:
    first, second = (
        findings.questions.get(name or "", {}) for name in (selection.against, selection.in_set)
    )
    shared = ((first[asked].id, second[asked].id) for asked in first.keys() & second.keys())
    return sorted(
        (before, after)
        for before, after in shared
        if before in outcomes and after in outcomes
        if change_between(outcomes[before], outcomes[after]) is selection.change
    )


def _disputed(findings: Findings, other: str) -> list[Entry]:
    reference = findings.run or next(iter(findings.runs), None)
    theirs = next((run for run in findings.runs if run.name == other), None)
    if not (reference and theirs):
        return []
    ours, others = (
        rated_outcomes(findings.cases, findings.verdicts(run)) for run in (reference, theirs)
    )
    return sorted(
        (pk,) for pk in ours.keys() & others.keys() if is_right(ours[pk]) != is_right(others[pk])
    )


def _of_pattern(own: SetFindings, selection: Selection) -> list[int]:
    profiles = (each for each in own.profiles if bool(each.run) == bool(selection.verdict))
    patterns = (pattern for each in profiles for pattern in own.full_profile(each).patterns)
    wanted = selection.pattern, selection.verdict or selection.gold
    return [pk for each in patterns if (each.subject, each.stage) == wanted for pk in each.lost]


def _replayed(own: SetFindings, selection: Selection) -> list[int]:
    if selection.figure != UNANSWERABLE:
        return differing_from_gold(own.cases, own.rated[own.run.name]) if own.run else []
    steps = own.run.replays() if own.run and own.run.replays else {}
    return [case.id for case in own.cases if is_unanswerable(steps.get(case.id, ()))]
