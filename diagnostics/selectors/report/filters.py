"""Narrowing findings to some of the cases."""

from collections import defaultdict
from collections.abc import Mapping

from django.db.models import Q

from annotations.core.labelling.assessment import Flag
from annotations.core.same_question import question_key
from annotations.core.taxonomy import UnjudgeableReason
from annotations.models import Case, DatasetQuestion, Dialogue, Doubt, StoredTrace, Study
from annotations.selectors.cases import has_flag, has_label
from annotations.selectors.dialogues import is_about
from diagnostics.core.report.statistics.cases import ReportCase
from diagnostics.selectors.report.rows import Only, ReportScope, TraceOutline, questions_by_set

ONLY_THE_CITATION = "Wrong citation"
"""The audit finds the evidence misnumbered, and the reference answer right."""


def filtered(
    scope: ReportScope, cases: list[ReportCase], traces: Mapping[int, TraceOutline]
) -> list[ReportCase]:
    only, categories, dialogues = (
        scope.filters.only,
        scope.filters.categories,
        scope.filters.dialogues,
    )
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


def dialogue_names(study: Study) -> list[str]:
    """As the study's datasets name them, and as its traces do."""
    imported = Dialogue.objects.filter(study=study, source__published=True)
    traces = StoredTrace.objects.filter(source__in=list(study.sources.values_list("pk", flat=True)))
    named = traces.order_by().values_list("dialogue", flat=True).distinct()
    return sorted({*imported.values_list("key", flat=True), *named} - {""})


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
    audited = defaultdict(list)
    doubts = Doubt.objects.filter(study=scope.study, source__published=True)
    for doubt in doubts.exclude(kind=ONLY_THE_CITATION):
        audited[doubt.question_key].append(doubt)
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
