"""Which of a study's cases findings are about."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from django.db.models import Q, QuerySet

from annotations.core.batches import by_key
from annotations.core.importing.dialogues.evidence import Candidate, find_dialogue
from annotations.core.labelling.assessment import Flag
from annotations.core.same_question import number_questions, question_key
from annotations.core.taxonomy import UnjudgeableReason
from annotations.models import (
    Case,
    DatasetQuestion,
    Dialogue,
    Doubt,
    Release,
    StoredTrace,
    Study,
    TraceSet,
)
from annotations.selectors.cases import has_flag, has_label
from annotations.selectors.dialogues import is_about
from annotations.selectors.gold import cases_in
from annotations.selectors.visibility import Access
from diagnostics.core.report.statistics.rows import DEFAULT_PRECISION, ReportCase
from diagnostics.models import Run

ONLY_THE_CITATION = "Wrong citation"
"""The audit finds the evidence misnumbered, and the reference answer right."""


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


class Filters(NamedTuple):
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
    filters: Filters = field(default_factory=Filters)
    baseline: TraceSet | None = None
    precision: float = DEFAULT_PRECISION

    @property
    def cases(self) -> QuerySet[Case]:
        return cases_in(self.study, self.trace_set)


def filtered(
    scope: ReportScope, cases: list[ReportCase], traces: Mapping[int, TraceOutline]
) -> list[ReportCase]:
    only, categories, dialogues = scope.filters
    if Only.TRACED in only:
        cases = [case for case in cases if case.recorded]
    if categories:
        cases = [case for case in cases if case.category in categories]
    if Only.SHARED in only:
        shared = _shared(scope.study)
        cases = [case for case in cases if case.id in shared]
    if Only.UNDOUBTED in only:
        doubted = _doubted(scope)
        cases = [case for case in cases if case.id not in doubted]
    if dialogues:
        own = {case for case, trace in traces.items() if trace.dialogue in dialogues}
        own |= _asked_of(scope, dialogues, own)
        cases = [case for case in cases if case.id in own]
    return cases


def with_dialogues(scope: ReportScope, cases: list[ReportCase]) -> list[ReportCase]:
    """Found on reading, because a dataset may be imported after the cases."""
    if all(case.dialogue for case in cases):
        return cases
    asked, found = defaultdict(list), {}
    known = DatasetQuestion.objects.filter(study=scope.study, source__published=True)
    for words, *place in known.values_list("question_key", "dialogue", "dialogue__key", "position"):
        asked[words].append(Candidate._make((*place, "")))
    columns = ("pk", "source_key", "category", "question", "source__name")
    for pk, key, category, question, file in scope.cases.values_list(*columns):
        name = find_dialogue(key, category, asked[question_key(question)] if asked else ())
        # Each of MemEval's part files numbers its dialogues from 0.
        found[pk] = f"{name} in {file}" if name.isdecimal() else name
    return [case if case.dialogue else case._replace(dialogue=found[case.id]) for case in cases]


def dialogue_names(study: Study) -> list[str]:
    """As the study's datasets name them, and as its traces do."""
    imported = Dialogue.objects.filter(study=study, source__published=True)
    traces = StoredTrace.objects.filter(source__in=list(study.sources.values_list("pk", flat=True)))
    named = traces.order_by().values_list("dialogue", flat=True).distinct()
    return sorted({*imported.values_list("key", flat=True), *named} - {""})


def questions_by_set(study: Study, cases: QuerySet[Case]) -> dict[str, Mapping[int, int]]:
    columns = ("trace_set", "question", "reference_answer", "source_key", "pk")
    sets = number_questions(cases.order_by("pk").values_list(*columns))
    return {name: sets[pk] for pk, name in study.trace_sets.values_list("pk", "name")}


def _shared(study: Study) -> set[int]:
    sets = list(questions_by_set(study, study.cases.all()).values())
    everywhere = set.intersection(*(set(each) for each in sets)) if sets else set()
    return {each[question] for each in sets for question in everywhere}


def _doubted(scope: ReportScope) -> set[int]:
    wrong = UnjudgeableReason.WRONG_REFERENCE.value
    by_people = (
        has_flag(Flag.DOUBTFUL_REFERENCE)
        | Q(gold__unjudgeable_reason=wrong)
        | Q(has_label(unjudgeable_reason=wrong))
    )
    doubted = set(scope.cases.filter(by_people).values_list("pk", flat=True))
    doubts = Doubt.objects.filter(study=scope.study, source__published=True)
    audited = by_key((each.question_key, each) for each in doubts.exclude(kind=ONLY_THE_CITATION))
    cases = scope.cases if audited else Case.objects.none()
    for case in cases.only(
        "question", "reference_answer", "source_key", "study", "trace_set"
    ).iterator():
        if any(is_about(doubt, case) for doubt in audited.get(question_key(case.question), ())):
            doubted.add(case.pk)
    return doubted


def _asked_of(scope: ReportScope, dialogues: tuple[str, ...], named: set[int]) -> set[int]:
    """Formats name one dialogue differently, so its questions tell its cases in the other sets."""
    asked = DatasetQuestion.objects.filter(study=scope.study, dialogue__key__in=dialogues)
    questions = {
        pk: question_key(text) for pk, text in scope.study.cases.values_list("pk", "question")
    }
    keys = {*asked.values_list("question_key", flat=True), *(questions.get(pk) for pk in named)}
    return {pk for pk, key in questions.items() if key in keys}
