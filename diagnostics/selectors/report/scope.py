"""Which of a study's cases findings are about."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from django.db.models import Q, QuerySet, TextChoices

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
from annotations.selectors.cases import has_flag, has_label, has_metadata
from annotations.selectors.dialogues import is_about
from annotations.selectors.gold import cases_in
from annotations.selectors.visibility import Access
from diagnostics.core.report.rows import DEFAULT_PRECISION, ReportCase
from diagnostics.models import Run

ONLY_THE_CITATION = "Wrong citation"
"""The audit finds the evidence misnumbered, and the reference answer right."""


class Only(TextChoices):
    TRACED = "traced", "cases with a trace"
    SHARED = "shared", "questions that all sets share"
    UNDOUBTED = "undoubted", "references that no audit or annotator doubts"


@dataclass(frozen=True)
class ReportScope:
    study: Study
    trace_set: TraceSet | None = None
    run: Run | None = None
    release: Release | None = None
    viewer: Access | None = None
    """Whose blindness to keep. The command line has nobody's."""
    only: Sequence[Only] = ()
    category: Sequence[str] = ()
    dialogue: Sequence[str] = ()
    metadata: str = ""
    baseline: TraceSet | None = None
    precision: float = DEFAULT_PRECISION

    @property
    def cases(self) -> QuerySet[Case]:
        return cases_in(self.study, self.trace_set)

    @property
    def filters(self) -> tuple[str, ...]:
        """In words."""
        named = (("category", self.category), ("dialogue", self.dialogue))
        listed = (f"{what} {' or '.join(dict.fromkeys(names))}" for what, names in named if names)
        only = dict.fromkeys(each.label for each in self.only)
        return (*only, *listed, *filter(None, [self.metadata]))


def in_scope(scope: ReportScope, cases: list[ReportCase]) -> list[ReportCase]:
    """Those that pass the filters, with their dialogues named."""
    cases, wanted = _with_dialogues(scope, cases), []
    if metadata := scope.metadata:
        wanted.append(set(scope.cases.filter(has_metadata(metadata)).values_list("pk", flat=True)))
    if Only.TRACED in scope.only:
        wanted.append({case.id for case in cases if case.recorded})
    if scope.category:
        wanted.append({case.id for case in cases if case.category in scope.category})
    if Only.SHARED in scope.only:
        wanted.append(_shared(scope.study))
    if Only.UNDOUBTED in scope.only:
        wanted.append({case.id for case in cases} - _doubted(scope))
    if scope.dialogue:
        wanted.append({pk for name in scope.dialogue for pk in _asked_of(scope.study, name)})
    return [case for case in cases if all(case.id in ids for ids in wanted)] if wanted else cases


def _own_names(study: Study, cases: QuerySet[Case]) -> dict[int, str]:
    """Each case's dialogue. Found on reading, because a dataset may be imported after the cases."""
    traces = StoredTrace.objects.filter(source__in=list(study.sources.values_list("pk", flat=True)))
    named = traces.exclude(dialogue="").values_list("case", "dialogue")
    found, others = dict(named), cases.exclude(pk__in=named.values("case"))
    known = DatasetQuestion.objects.filter(study=study, source__published=True)
    places = known.values_list("question_key", "dialogue", "dialogue__key", "position")
    asked = by_key((words, Candidate._make((*place, ""))) for words, *place in places)
    columns = ("pk", "source_key", "category", "question", "source__name")
    for pk, key, category, question, file in others.values_list(*columns):
        name = find_dialogue(key, category, asked.get(question_key(question), ()) if asked else ())
        # Each of MemEval's part files numbers its dialogues from 0.
        found[pk] = f"{name} in {file}" if name.isdecimal() else name
    return found


def _with_dialogues(scope: ReportScope, cases: list[ReportCase]) -> list[ReportCase]:
    """A dialogue takes the name under which an earlier set asked the same questions."""
    seen = {(case.trace_set, case.dialogue) for case in cases}
    if all(name for _, name in seen) and not _differ(seen):
        return cases
    names, first = {case.id: case.dialogue for case in cases}, dict[int, str]()
    if not all(names.values()):
        names |= _own_names(scope.study, scope.cases)
    differ = _differ((case.trace_set, names[case.id]) for case in cases)
    for own in questions_by_set(scope.study, scope.cases).values() if differ else ():
        ours = {question: name for question, pk in own.items() if (name := names.get(pk))}
        sizes, shared = Counter(ours.values()), Counter((ours[q], first.get(q)) for q in ours)
        # Most questions, or five, must be shared. The best fit comes last, and so wins.
        fits = [pair for pair, n in shared.most_common()[::-1] if n > min(sizes[pair[0]] / 2, 4)]
        same = {new: old for old, new in {b: a for a, b in fits if b and b not in sizes}.items()}
        names |= {own[question]: same.get(name, name) for question, name in ours.items()}
        first = {question: names[own[question]] for question in ours} | first
    return [c if c.dialogue == names[c.id] else replace(c, dialogue=names[c.id]) for c in cases]


def _differ(sets_and_dialogues: Iterable[tuple[str, str]]) -> bool:
    return len({*map(frozenset, by_key(sets_and_dialogues).values())}) > 1


def dialogue_names(study: Study) -> list[str]:
    """As the study's datasets name them, and as its traces and ids do."""
    imported = Dialogue.objects.filter(study=study, source__published=True)
    named = _own_names(study, study.cases.all()).values()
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
    cases = scope.cases.only("question", "reference_answer", "source_key", "study", "trace_set")
    for case in cases.iterator() if audited else ():
        if any(is_about(doubt, case) for doubt in audited.get(question_key(case.question), ())):
            doubted.add(case.pk)
    return doubted


def _asked_of(study: Study, dialogue: str) -> set[int]:
    """In a set that does not know the dialogue by this name, its questions tell its cases."""
    own = {pk for pk, name in _own_names(study, study.cases.all()).items() if name == dialogue}
    rows = study.cases.values_list("pk", "trace_set", "question")
    asked = DatasetQuestion.objects.filter(study=study, dialogue__key=dialogue)
    keys = {*asked.values_list("question_key", flat=True)}
    keys |= {question_key(text) for pk, _, text in rows if pk in own}
    knowing = {at for pk, at, _ in rows if pk in own}
    return own | {pk for pk, at, text in rows if at not in knowing and question_key(text) in keys}
