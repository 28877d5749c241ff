"""A study's rows, as findings need them. The admin, `report` and the API all come through here."""

import json
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import cache, partial
from sys import intern
from typing import Any
from zlib import crc32

from django.core.cache import caches
from django.db.models import Case as Switch
from django.db.models import F, JSONField, TextField, Value, When
from django.db.models.functions import Cast, Length, NullIf
from django.db.models.lookups import Contains, Regex

from annotations.core.batches import batches, by_key
from annotations.core.importing.dialogues.entries import digest
from annotations.core.labelling.assessment import Flag
from annotations.core.labelling.settlement import Resolution, Status
from annotations.core.records import ADVERSARIAL
from annotations.models import Case, Gold, Label, SecondLook, Source, StoredTrace, Study
from annotations.selectors.agreement import round_agreements
from annotations.selectors.disputes import with_results
from annotations.selectors.exports import release_rows
from annotations.selectors.records import load_records, sets_with_errors
from annotations.selectors.snapshot import wait_for_change
from annotations.selectors.visibility import hidden_from
from diagnostics.core.diagnosis import FactSurvival, Retrieval
from diagnostics.core.evaluators import tracer
from diagnostics.core.evaluators.tracer import survival_in
from diagnostics.core.report.statistics.findings import Findings
from diagnostics.core.report.statistics.rows import (
    STAGE_OF,
    Labelling,
    Look,
    NamedCase,
    ReportCase,
    ReportRun,
    Rows,
    Subject,
    with_failures,
)
from diagnostics.models import StoredFate
from diagnostics.selectors.report.runs import report_run
from diagnostics.selectors.report.scope import (
    ReportScope,
    filtered,
    questions_by_set,
    with_dialogues,
)
from diagnostics.selectors.runs import runs_of

MOST_TRACED_FOR_A_PAGE = 1000
MOST_UNTRACED = 10_000
"""With more cases without a trace, only a run works out the traits of their facts."""
_NO_TRACE = 0, 0, ""
"""A trace's import, what it records, and its dialogue."""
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
    traces = {r[0]: r[1:] for r in stored.values_list("case", "source", "recorded", "dialogue")}
    cases = filtered(scope, _case_rows(scope, traces))
    few_untraced = sum(not case.recorded for case in cases) <= MOST_UNTRACED

    def facts(own: Sequence[ReportCase]) -> Mapping[int, FactSurvival] | None:
        sources = {case.id: traces.get(case.id, _NO_TRACE)[0] for case in own}
        found = _stored_survival(study, own[0].trace_set, sources) if own else {}
        missing = [c for c in own if c.id not in found and (c.recorded or few_untraced)]
        if not may_run_long and sum(bool(c.recorded) for c in missing) > MOST_TRACED_FOR_A_PAGE:
            return None
        return found | _followed(study, {case.id: sources[case.id] for case in missing})

    subject = Subject(
        study=study.slug,
        trace_set=scope.trace_set.name if scope.trace_set else None,
        release=scope.release.name if scope.release else None,
        filters=scope.filters.in_words(),
        illustrative=study.illustrative,
        unqueued_categories=study.excluded_categories,
        baseline=scope.baseline.name if scope.baseline else None,
        precision=scope.precision,
    )
    rows = Rows(
        cases=cases,
        setups={
            each.name: (f"{each.system} {each.version}".strip(), each.base_model, each.dataset)
            for each in study.trace_sets.all()
        },
        run=report_run(scope.run) if scope.run else None,
        runs=partial(_runs, scope),
        questions=partial(questions_by_set, study, scope.cases),
        named=_named_cases,
        facts=facts,
        hidden=cache(partial(_hidden_cases, scope)),
        aids=cache(partial(_reading_aids, scope)),
        blind_stages=cache(partial(_blind_stages, scope)),
        experts=cache(partial(round_agreements, study, scope.trace_set)),
        labelling=partial(_labelling, scope, cases),
        looks=cache(lambda: [_look(each) for each in study.second_looks.order_by("pk")]),
    )
    return Findings(subject, rows)


def _runs(scope: ReportScope) -> list[ReportRun]:
    only = scope.trace_set
    return [
        report_run(run)
        for run in runs_of(scope.study).select_related("trace_set", "job", "study")
        if not only or run.trace_set_id in (None, only.pk) or run == scope.run
    ]


def _case_rows(scope: ReportScope, traces: Mapping[int, tuple[int, int, str]]) -> list[ReportCase]:
    """In shuffled order. A release records no disputes: there, a case without gold is open."""
    names = dict(scope.study.trace_sets.values_list("pk", "name"))
    cases = scope.cases.order_by("shuffle_rank", "pk")
    lengths = Length("reference_answer"), Length("response")
    own = ("pk", "trace_set", "category", *lengths, Regex(F("response"), r"\S"))
    rows: list[tuple[Any, ...]]
    if scope.release:
        frozen = {
            row.case_id: (row.label, row.resolution, row.flags, row.tags and row.tags.split("|"))
            for row in release_rows(scope.release)
        }
        rows = [
            (*case, None, *frozen.get(public_id, (None,) * 4))
            for public_id, *case in cases.values_list("public_id", *own)
        ]
    else:
        # Most lists are empty, and decoding each would slow a large study's findings.
        tagged = NullIf("gold__tags", Value([], JSONField()))
        settled = ("gold__outcome", "gold__resolution", Cast("gold__flags", TextField()), tagged)
        rows = list(cases.values_list(*own, "status", *settled))
    silent = names.keys() - {row[1] for row in rows if row[5]}
    only_errors = sets_with_errors(scope.cases.filter(trace_set__in=silent))
    disputed, imported, by_model = Status.DISPUTED, Resolution.IMPORTED, Flag.MODEL_LABELLED
    # Texts that repeat are interned, because counting them is then several times as fast.
    found = [
        ReportCase(
            pk,
            names[owner],
            intern(category),
            intern(gold or ""),
            status == disputed,
            how == imported,
            by_model in (flags or ""),
            recorded,
            (ref, response),
            answered,
            not answered and owner in only_errors,
            intern(dialogue),
            tuple(tags or ()),
        )
        for pk, owner, category, ref, response, answered, status, gold, how, flags, tags in rows
        for _, recorded, dialogue in [traces.get(pk, _NO_TRACE)]
    ]
    return with_dialogues(scope, with_failures(found))


def _reading_aids(scope: ReportScope) -> dict[int, str]:
    """Whether each case's annotators had the aids on, where that was recorded."""
    labels = Label.objects.filter(case__study=scope.study, aids__isnull=False)
    # Probes never have aids, so they would crowd the cases that were drawn to have none.
    state = When(aids=True, then=Value("on")), When(case__biased_answer="", then=Value("off"))
    states = set(labels.values_list("case", Switch(*state, default=Value("probe"))))
    return {case: own[0] if len(own) == 1 else "mixed" for case, own in by_key(states).items()}


def _blind_stages(scope: ReportScope) -> dict[int, dict[int, str]]:
    labels = Label.objects.filter(case__in=scope.cases, blind=True, blind_outcome__in=STAGE_OF)
    by_people = labels.exclude(Contains(Cast("flags", TextField()), Flag.MODEL_LABELLED.value))
    stages = defaultdict[int, dict[int, str]](dict)
    for case, annotator, outcome in by_people.values_list("case", "annotator", "blind_outcome"):
        stages[case][annotator] = STAGE_OF[outcome]
    return stages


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


def _labelling(scope: ReportScope, shown: Sequence[ReportCase]) -> Labelling:
    cases = {case.id for case in shown}
    rated = {case.id for case in shown if case.judged and case.category != ADVERSARIAL}
    labels = Label.objects.filter(case__in=scope.cases)
    columns = "case", "annotator", "aids", "revision__source", "flags", "guideline_version"
    rows = [row for row in labels.values_list(*columns, "blind", named=True) if row.case in cases]
    by_people = [row for row in rows if Flag.MODEL_LABELLED not in row.flags]
    here = [row for row in by_people if not row.revision__source]
    versions = sorted({row.guideline_version for row in here} - {None})
    gold = Gold.objects.filter(case__in=scope.cases).values_list("case", "resolution")
    settled = Counter(resolution for case, resolution in gold if case in rated)
    return Labelling(
        annotators=len({row.annotator for row in here}),
        made_here=len(here),
        aids=Counter(row.aids for row in here),
        imported=len(by_people) - len(here),
        by_model=len(rows) - len(by_people),
        not_blind=sum(not row.blind for row in here),
        guideline=f"version {' and '.join(map(str, versions))} of the guideline",
        system_shown=scope.study.show_system,
        settled={words: settled[kind] for kind, words in _SETTLED.items() if settled[kind]},
    )


def fate_basis(study: Study) -> int:
    """What a stored `FactSurvival` depends on beside the trace: the rules and the evidence."""
    datasets = study.sources.filter(kind=Source.Kind.DIALOGUES, published=True).order_by("pk")
    basis = [tracer.VERSION, *FactSurvival._fields, *datasets.values_list("pk", flat=True)]
    return crc32(repr(basis).encode()) >> 1


def _stored_survival(
    study: Study, trace_set: str, sources: Mapping[int, int]
) -> dict[int, FactSurvival]:
    """Runs store it. `sources` has the import of each case's trace, or 0 if it has none."""
    stored = StoredFate.objects.filter(
        case__trace_set__in=study.trace_sets.filter(name=trace_set), basis=fate_basis(study)
    )
    columns = "case", "trace_source", *FactSurvival._fields[:-1], Cast("retrieval", TextField())
    rows = list(stored.values_list(*columns))
    # Decoding each row's JSON by itself takes twice as long.
    retrievals = json.loads(f"[{','.join(row[-1] for row in rows)}]")
    return {
        case: FactSurvival._make([*row, Retrieval._make(retrieval)])
        for (case, source, *row, _), retrieval in zip(rows, retrievals, strict=True)
        if sources.get(case) == source
    }


def _followed(study: Study, sources: Mapping[int, int]) -> dict[int, FactSurvival]:
    """What no run has stored is cached, so that the next page loads no trace."""
    key = f"survival:{digest(repr((study.created_at, fate_basis(study), sources)))}"
    if found := dict(caches["default"].get(key, {})):
        return found
    for batch in batches(sorted(sources), 200):
        cases = list(Case.objects.filter(pk__in=batch))
        found |= {
            case.pk: survival_in(each)
            for case, each in zip(cases, load_records(cases), strict=True)
        }
    caches["default"].set(key, found, timeout=None)
    return found
