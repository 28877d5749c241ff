"""The narrow reads that findings are computed from."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast

from annotations.core.labelling.assessment import Flag
from annotations.core.labelling.settlement import Resolution, Status
from annotations.models import Case, Label, Release, Study, TraceSet
from annotations.selectors.gold import cases_in
from annotations.selectors.releases import release_rows
from annotations.selectors.visibility import Access, hidden_from
from diagnostics.core.report.statistics.cases import NamedCase, Outcomes, ReportCase
from diagnostics.core.report.statistics.comparisons import CasesByQuestion
from diagnostics.models import Run, Vote


@dataclass(frozen=True)
class ReportScope:
    study: Study
    trace_set: TraceSet | None = None
    run: Run | None = None
    release: Release | None = None
    viewer: Access | None = None
    """Whose blindness to keep. The command line has nobody's."""

    @property
    def cases(self) -> QuerySet[Case]:
        return cases_in(self.study, self.trace_set)


def case_rows(scope: ReportScope) -> list[ReportCase]:
    """In shuffled order. A release records no disputes: there, a case without gold is open."""
    names = dict(scope.study.trace_sets.values_list("pk", "name"))
    cases = scope.cases.order_by("shuffle_rank", "pk")
    rows: list[tuple[Any, ...]]
    if scope.release:
        frozen = {
            row.case_id: (row.label, row.resolution, row.flags)
            for row in release_rows(scope.release)
        }
        rows = [
            (*case, None, *frozen.get(public_id, (None, None, None)))
            for public_id, *case in cases.values_list("public_id", "pk", "trace_set", "category")
        ]
    else:
        gold = ("gold__outcome", "gold__resolution", Cast("gold__flags", TextField()))
        rows = list(cases.values_list("pk", "trace_set", "category", "status", *gold))
    disputed, imported, by_model = Status.DISPUTED, Resolution.IMPORTED, Flag.MODEL_LABELLED
    return [
        ReportCase(
            pk,
            names[trace_set],
            category,
            outcome or "",
            status == disputed,
            resolution == imported,
            by_model in (flags or ""),
        )
        for pk, trace_set, category, status, outcome, resolution, flags in rows
    ]


def verdicts_of(run: Run) -> Outcomes:
    rows = run.verdicts.values_list("case", "outcome", "standing")
    return {case: outcome or standing for case, outcome, standing in rows}


def votes_of(run: Run) -> dict[str, Outcomes]:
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


def reading_aids(scope: ReportScope) -> dict[int, str]:
    """Whether each case's annotators had the aids on, where that was recorded."""
    cases = Label.objects.filter(case__study=scope.study).values_list("case", flat=True)
    on, off = set(cases.filter(aids=True)), set(cases.filter(aids=False))
    return dict.fromkeys(on, "on") | dict.fromkeys(off, "off") | dict.fromkeys(on & off, "mixed")


def questions_by_set(scope: ReportScope) -> dict[str, CasesByQuestion]:
    """Formats number their questions differently, so a source key only tells repeats apart."""
    rows = [
        (trace_set, (question.strip(), reference.strip()), key, pk)
        for trace_set, question, reference, key, pk in scope.cases.values_list(
            "trace_set", "question", "reference_answer", "source_key", "pk"
        )
    ]
    repeated = {text for (_, text), count in Counter(row[:2] for row in rows).items() if count > 1}
    numbers: dict[Hashable, int] = {}
    sets: defaultdict[int, dict[int, int]] = defaultdict(dict)
    for trace_set, text, key, pk in rows:
        identity = (text, key) if text in repeated else text
        sets[trace_set][numbers.setdefault(identity, len(numbers))] = pk
    return {name: sets[pk] for pk, name in scope.study.trace_sets.values_list("pk", "name")}


def hidden_cases(scope: ReportScope) -> set[int]:
    """Cases that the viewer could still label blind, and so must not meet under an outcome."""
    if not (scope.viewer and scope.viewer.annotator):
        return set()
    blind = scope.cases.filter(hidden_from(scope.viewer.user.pk))
    return set(blind.values_list("pk", flat=True))


def named_cases(ids: Sequence[int]) -> tuple[NamedCase, ...]:
    cases = Case.objects.in_bulk(ids)
    return tuple(
        NamedCase(case_id=case.public_id, source_key=case.source_key, question=case.question)
        for case in (cases[pk] for pk in ids)
    )
