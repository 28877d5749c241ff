"""A study's rows, as findings need them. The admin, `report` and the API all come through here."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from sys import intern
from typing import Any

from django.db.models import Case as Switch
from django.db.models import F, TextField, Value, When
from django.db.models.functions import Cast, Length, Ord
from django.db.models.lookups import Contains, Range, Regex

from annotations.core.batches import batches, by_key
from annotations.core.exporting.rows import ExportedGold
from annotations.core.labelling.agreement import Pattern, StudyAgreement
from annotations.core.labelling.assessment import Flag
from annotations.core.labelling.settlement import Resolution, Status
from annotations.core.records import ADVERSARIAL
from annotations.models import Case, CasePattern, Gold, Label, SecondLook, StoredTrace
from annotations.selectors.agreement import label_counts, round_agreements
from annotations.selectors.disputes import with_results
from annotations.selectors.exports import release_rows
from annotations.selectors.records import sets_with_errors
from annotations.selectors.snapshot import wait_for_change
from annotations.selectors.visibility import hidden_from
from diagnostics.core.report.layout import Measure, Unit, counted, listing
from diagnostics.core.report.rows import (
    STAGE_OF,
    Look,
    NamedCase,
    ReportCase,
    ReportRun,
    Rows,
    Said,
    Subject,
)
from diagnostics.core.report.statistics.findings import Findings
from diagnostics.selectors.report.facts import NO_TRACE, FactReader, Traces, packed
from diagnostics.selectors.report.runs import report_run
from diagnostics.selectors.report.scope import ReportScope, in_scope, questions_by_set
from diagnostics.selectors.runs import runs_of

_AIDS = {True: "on", False: "off", None: "not recorded"}
_SETTLED = {
    Resolution.UNANIMOUS: "were unanimous",
    Resolution.CONSENSUS: "were agreed in discussion",
    Resolution.ADJUDICATED: "were adjudicated",
    Resolution.SINGLE: "rest on one label",
    Resolution.IMPORTED: "were imported",
}


def findings_of(scope: ReportScope, *, may_run_long: bool = False) -> Findings:
    """With `may_run_long`, it follows every fact even of a large set, which can take minutes."""
    study = scope.study
    wait_for_change(study)
    published = list(study.sources.filter(published=True).values_list("pk", flat=True))
    stored = StoredTrace.objects.filter(source__in=published)
    outlines, alike = stored.values_list("case", "source", "recorded", "dialogue"), cache(tuple)
    traces = {row[0]: alike(row[1:]) for row in outlines.iterator()}
    released = list(release_rows(scope.release)) if scope.release else []
    unfiltered = _case_rows(scope, traces, released)
    cases = in_scope(scope, unfiltered)
    subject = Subject(
        study=study.slug,
        trace_set=scope.trace_set.name if scope.trace_set else None,
        release=scope.release.name if scope.release else None,
        filters=scope.filters,
        illustrative=study.illustrative,
    )
    chosen = report_run(scope.run) if scope.run else None
    experts = cache(partial(round_agreements, study, scope.trace_set))
    rows = Rows(
        cases=cases,
        setups={
            each.name: (f"{each.system} {each.version}".strip(), each.base_model, each.dataset)
            for each in study.trace_sets.all()
        },
        run=chosen,
        runs=partial(_runs, scope, chosen),
        questions=partial(questions_by_set, study, scope.cases),
        named=_named_cases,
        facts=FactReader(study, traces, cases, may_run_long),
        unqueued_categories=study.excluded_categories,
        baseline=scope.baseline.name if scope.baseline else None,
        precision=scope.precision,
        caveats=list(_deleted_since(scope, released, unfiltered)) if released else (),
        hidden=cache(partial(_hidden_cases, scope)),
        aids=cache(partial(_reading_aids, scope)),
        label_counts=cache(partial(label_counts, study)),
        blind_stages=cache(partial(_blind_stages, scope)),
        experts=experts,
        labelling=partial(_labelling, scope, cases, experts),
        looks=cache(lambda: [_look(each) for each in study.second_looks.order_by("pk")]),
    )
    return Findings(subject, rows)


def _runs(scope: ReportScope, chosen: ReportRun | None) -> list[ReportRun]:
    only = scope.trace_set
    return [
        chosen if chosen and run == scope.run else report_run(run)
        for run in runs_of(scope.study).select_related("trace_set", "job", "study")
        if not only or run.trace_set_id in (None, only.pk) or run == scope.run
    ]


class _Length(Length):
    def get_db_converters(self, connection: object) -> list[Any]:
        """Django would rebuild every row, to make an integer of what is one already."""
        return []


def _case_rows(
    scope: ReportScope, traces: Traces, released: list[ExportedGold]
) -> list[ReportCase]:
    """In shuffled order. A release records no disputes: there, a case without gold is open."""
    names = dict(scope.study.trace_sets.values_list("pk", "name"))
    cases = scope.cases.order_by("shuffle_rank", "pk")
    own = "pk", _Length("reference_answer"), _Length("response")
    # SQLite leaves a regular expression to Python, and the first character mostly settles it.
    plain = Range(Ord("response"), (ord("!"), ord("~")))
    answered = Switch(When(plain, then=True), default=Regex(F("response"), r"\S"))
    rows: Iterable[tuple[Any, ...]]
    if scope.release:
        frozen = {
            row.case_id: (row.label, row.resolution, row.flags, json.dumps(_tags(row.tags)))
            for row in released
        }
        rows = (
            (*row[1:4], json.dumps([*row[4:], None, *frozen.get(row[0], (None,) * 4)]))
            for row in cases.values_list("public_id", *own, "trace_set", "category", answered)
        )
    else:
        lists = Cast("gold__flags", TextField()), Cast("gold__tags", TextField())
        settled = "status", "gold__outcome", "gold__resolution", *lists
        rows = cases.values_list(
            *own, packed("trace_set", "category", answered, *settled)
        ).iterator()
    answering = set()

    @cache
    def shared(text: str, trace: tuple[int, int, str]) -> tuple[Any, ...]:
        """The fields between id and lengths. Interned texts are several times as quick to count."""
        owner, category, has_answer, status, gold, how, flags, tags = json.loads(text)
        answering.update([owner] if has_answer else [])
        return (
            names[owner],
            intern(category),
            intern(gold or ""),
            status == Status.DISPUTED,
            how == Resolution.IMPORTED,
            Flag.MODEL_LABELLED in (flags or ""),
            trace[1],
            bool(has_answer),
            not has_answer,
            intern(trace[2]),
            tuple(json.loads(tags or "[]")),
        )

    found = [
        ReportCase(pk, *shared(text, traces.get(pk, NO_TRACE)), reference, response)  # type: ignore[call-arg]
        for pk, reference, response, text in rows
    ]
    silent = names.keys() - answering
    silent -= sets_with_errors(scope.cases.filter(trace_set__in=silent))
    if unasked := {names[owner] for owner in silent}:
        return [replace(c, failed=False) if c.trace_set in unasked else c for c in found]
    return found


def _deleted_since(
    scope: ReportScope, released: list[ExportedGold], cases: list[ReportCase]
) -> Iterator[str]:
    only = scope.trace_set
    frozen = sum(not only or row.trace_set == only.name for row in released)
    if (gone := frozen - sum(bool(case.gold) for case in cases)) > 0:
        yield (
            f"Of the release's {counted(frozen, 'case')}, the figures leave out {gone:,} that the "
            "study has deleted since, so they are not those of the whole release."
        )


def _tags(text: str) -> list[str]:
    return text.split("|") if text else []


def _reading_aids(scope: ReportScope) -> dict[int, str]:
    """Whether each case's annotators had the aids on, where that was recorded."""
    # Imported labels seldom record it, and reading the table through is quicker than the join.
    if not Label.of_all_rounds.filter(aids__isnull=False).exists():
        return {}
    labels = Label.objects.filter(case__study=scope.study, aids__isnull=False)
    # Probes never have aids, so they would crowd the cases that were drawn to have none.
    state = When(aids=True, then=Value("on")), When(case__biased_answer="", then=Value("off"))
    states = set(labels.values_list("case", Switch(*state, default=Value("probe"))))
    return {case: own[0] if len(own) == 1 else "mixed" for case, own in by_key(states).items()}


def _blind_stages(scope: ReportScope) -> dict[int, Said]:
    """From the cases' patterns, which are quicker to read than their labels."""
    sets = [scope.trace_set] if scope.trace_set else scope.study.trace_sets.all()
    texts = dict(
        CasePattern.objects.filter(case__trace_set__in=sets).values_list("case", "pattern")
    )
    patterns = {text: Pattern.read(text) for text in set(texts.values()) if text}
    stages = {
        text: frozenset((by, STAGE_OF[said]) for by, said in pattern.labels if said in STAGE_OF)
        for text, pattern in patterns.items()
    }
    found = {case: stages[text] for case, text in texts.items() if text}
    if any(pattern.by_model for pattern in patterns.values()):
        flagged = Contains(Cast("flags", TextField()), Flag.MODEL_LABELLED.value)
        by_model = Label.objects.filter(flagged, case__in=scope.cases)
        for case, model in by_model.values_list("case", "annotator"):
            found[case] = frozenset(label for label in found.get(case, ()) if label[0] != model)
    return found


def _hidden_cases(scope: ReportScope) -> set[int]:
    """Cases that the viewer could still label blind, and so must not meet under an outcome."""
    if not (scope.viewer and scope.viewer.annotator):
        return set()
    blind = scope.cases.filter(hidden_from(scope.viewer.user.pk))
    return set(blind.values_list("pk", flat=True))


def _look(look: SecondLook) -> Look:
    gold = {int(case): outcome for case, outcome in look.gold.items()}
    reviews = with_results(look.reviews.exclude(choice=None))
    results = dict(reviews.exclude(result=None).values_list("case", "result"))
    undecided = reviews.filter(result=None, case__gold__isnull=False).values_list("case", flat=True)
    return Look(str(look), look.runs, gold, set(look.suspects), results, set(undecided))


def _named_cases(ids: Sequence[int]) -> list[NamedCase]:
    rows = Case.objects.values_list("pk", "public_id", "source_key", "question")
    found = {
        pk: NamedCase(case_id=case_id, source_key=key, question=question)
        for batch in batches(ids, 900)
        for pk, case_id, key, question in rows.filter(pk__in=batch)
    }
    return [found[pk] for pk in ids]


def _labelling(
    scope: ReportScope,
    shown: Sequence[ReportCase],
    experts: Callable[[], dict[str, StudyAgreement]],
) -> Iterator[str]:
    cases = {case.id for case in shown}
    rated = {case.id: case for case in shown if case.judged and case.category != ADVERSARIAL}
    labels = Label.objects.filter(case__in=scope.cases)
    columns = "case", "annotator", "aids", "revision__source", "flags", "guideline_version"
    rows = [row for row in labels.values_list(*columns, "blind", named=True) if row.case in cases]
    by_people = [row for row in rows if Flag.MODEL_LABELLED not in row.flags]
    if here := [row for row in by_people if not row.revision__source]:
        people = counted(len({row.annotator for row in here}), "annotator")
        versions = map(str, sorted({row.guideline_version for row in here} - {None}))
        yield (
            f"{people} gave {counted(len(here), 'label')} in the workbench, blind to each other "
            f"and to all verdicts, under version {' and '.join(versions)} of the guideline. "
            f"The system's name was {'shown' if scope.study.show_system else 'hidden'}."
        )
        if not_blind := sum(not row.blind for row in here):
            yield f"Agreement leaves out {not_blind:,} of those labels, as not blind."
        aids = Counter(row.aids for row in here)
        states = listing([f"{name} for {aids[on]:,}" for on, name in _AIDS.items() if aids[on]])
        yield f"Reading aids that share the tracer's rules were {states} of the labels."
    if imported := len(by_people) - len(here):
        yield f"{counted(imported, 'label')} came from files, and their blindness is not recorded."
    by_model, its_gold = len(rows) - len(by_people), sum(c.model_labelled for c in rated.values())
    if by_model or its_gold:
        yield (
            f"Model-labelled were {counted(by_model, 'label')} and "
            f"{counted(its_gold, 'gold case')}."
        )
    for name, agreement in experts().items():
        when = f"In round {name}, before" if name else "Before"
        raw, kappa = agreement.by_stage.raw, Measure(agreement.by_stage.fleiss, Unit.COEFFICIENT)
        if agreement.cases:
            yield (
                f"{when} any discussion, agreement on the stage was {Measure(raw)}, "
                f"and Fleiss' κ {kappa}."
            )
    gold = Gold.objects.filter(case__in=scope.cases).values_list("case", "resolution")
    if scope.release:
        yield f"Gold is that of release {scope.release}."
    elif settled := Counter(resolution for case, resolution in gold if case in rated):
        ways = [f"{settled[kind]:,} {how}" for kind, how in _SETTLED.items() if settled[kind]]
        yield f"Of the gold labels that count, {listing(ways, len(ways))}."
