"""The narrow reads that findings are computed from."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple

from django.db.models import F, QuerySet, TextField
from django.db.models.functions import Cast, Length
from django.db.models.lookups import Regex

from annotations.core.labelling.assessment import Flag
from annotations.core.labelling.settlement import Resolution, Status
from annotations.core.same_question import number_questions
from annotations.models import Case, Label, Release, StoredTrace, Study, TraceSet
from annotations.selectors.exports import release_rows
from annotations.selectors.gold import cases_in
from annotations.selectors.visibility import Access, hidden_from
from diagnostics.core.diagnosis import ReplayStep
from diagnostics.core.report.statistics.cases import NamedCase, Outcomes, ReportCase, with_failures
from diagnostics.core.report.statistics.comparisons import CasesByQuestion
from diagnostics.models import Run, Vote


class Only(StrEnum):
    TRACED = "traced"
    SHARED = "shared"
    UNDOUBTED = "undoubted"

    @property
    def display(self) -> str:
        return {
            "traced": "cases with a trace",
            "shared": "questions that all sets share",
            "undoubted": "references that no audit or annotator doubts",
        }[self]


@dataclass(frozen=True)
class Filters:
    only: tuple[Only, ...] = ()
    categories: tuple[str, ...] = ()
    dialogues: tuple[str, ...] = ()

    def in_words(self) -> tuple[str, ...]:
        named = (("category", self.categories), ("dialogue", self.dialogues))
        listed = (f"{what} {' or '.join(names)}" for what, names in named if names)
        return (*(each.display for each in self.only), *listed)


class TraceOutline(NamedTuple):
    source: int
    recorded: int
    dialogue: str


@dataclass(frozen=True)
class ReportScope:
    study: Study
    trace_set: TraceSet | None = None
    run: Run | None = None
    release: Release | None = None
    viewer: Access | None = None
    """Whose blindness to keep. The command line has nobody's."""
    filters: Filters = Filters()
    baseline: TraceSet | None = None

    @property
    def cases(self) -> QuerySet[Case]:
        return cases_in(self.study, self.trace_set)


def trace_outlines(study: Study) -> dict[int, TraceOutline]:
    sources = list(study.sources.filter(published=True).values_list("pk", flat=True))
    traces = StoredTrace.objects.filter(source__in=sources)
    return {
        row[0]: TraceOutline._make(row[1:])
        for row in traces.values_list("case", *TraceOutline._fields)
    }


def case_rows(scope: ReportScope, traces: Mapping[int, TraceOutline]) -> list[ReportCase]:
    """In shuffled order. A release records no disputes: there, a case without gold is open."""
    names = dict(scope.study.trace_sets.values_list("pk", "name"))
    cases = scope.cases.order_by("shuffle_rank", "pk")
    lengths = Length("reference_answer"), Length("response")
    own = ("pk", "trace_set", "category", *lengths, Regex(F("response"), r"\S"))
    rows: list[tuple[Any, ...]]
    if scope.release:
        frozen = {
            row.case_id: (row.label, row.resolution, row.flags)
            for row in release_rows(scope.release)
        }
        rows = [
            (*case, None, *frozen.get(public_id, (None, None, None)))
            for public_id, *case in cases.values_list("public_id", *own)
        ]
    else:
        gold = ("gold__outcome", "gold__resolution", Cast("gold__flags", TextField()))
        rows = list(cases.values_list(*own, "status", *gold))
    disputed, imported, by_model = Status.DISPUTED, Resolution.IMPORTED, Flag.MODEL_LABELLED
    found = [
        ReportCase(
            pk,
            names[owner],
            category,
            outcome or "",
            status == disputed,
            how == imported,
            by_model in (flags or ""),
            traces[pk].recorded if pk in traces else 0,
            (reference, response),
            answered,
        )
        for pk, owner, category, reference, response, answered, status, outcome, how, flags in rows
    ]
    return with_failures(found)


def verdicts_of(run: Run) -> Outcomes:
    rows = run.verdicts.values_list("case", "outcome", "standing")
    return {case: outcome or standing for case, outcome, standing in rows}


def scores_of(run: Run) -> dict[int, float]:
    rows = run.verdicts.filter(score__isnull=False).values_list("case", "score")
    return {case: score for case, score in rows if score is not None}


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


def replay_steps(run: Run) -> dict[int, list[ReplayStep]]:
    rows = run.verdicts.filter(steps__isnull=False).values_list("case", "steps")
    return {case: [ReplayStep.model_validate(step) for step in steps or ()] for case, steps in rows}


def questions_by_set(study: Study, cases: QuerySet[Case]) -> dict[str, CasesByQuestion]:
    columns = ("trace_set", "question", "reference_answer", "source_key", "pk")
    sets = number_questions(cases.order_by("pk").values_list(*columns))
    return {name: sets[pk] for pk, name in study.trace_sets.values_list("pk", "name")}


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
