"""The one way to load traces."""

from collections.abc import Sequence

from django.db.models import QuerySet

from annotations.core.importing.dialogues.evidence import with_evidence
from annotations.core.records import ADVERSARIAL, CaseRecord, Expected, Setup
from annotations.models import Case, StoredTrace, TraceSet
from annotations.selectors.dataset_questions import candidates_of
from annotations.selectors.prepared import Prepared


def load_records(cases: Sequence[Case]) -> list[CaseRecord]:
    """The cases' records in the same order, with evidence filled in from datasets."""
    records = list(map(with_evidence, stored_records(cases), candidates_of(cases)))
    return _with_answer_prompts(cases, records)


def _with_answer_prompts(cases: Sequence[Case], records: list[CaseRecord]) -> list[CaseRecord]:
    """A probe is judged with its answer prompt, which may be known only for its set."""
    lacking = [
        place
        for place, record in enumerate(records)
        if record.biased_answer and not (record.setup and record.setup.answer_prompt)
    ]
    if not lacking:
        return records
    sets = TraceSet.with_hidden.in_bulk({cases[place].trace_set_id for place in lacking})
    for place in lacking:
        if not (prompt := sets[cases[place].trace_set_id].answer_prompt):
            continue
        setup = (records[place].setup or Setup()).model_copy(update={"answer_prompt": prompt})
        records[place] = records[place].model_copy(update={"setup": setup})
    return records


def stored_records(cases: Sequence[Case]) -> list[CaseRecord]:
    """The records exactly as they were imported. A case without a trace has nothing recorded."""
    stored = dict(_traces(cases=[case.pk for case in cases]))
    return [
        CaseRecord.model_validate_json(stored[case.pk]) if case.pk in stored else bare_record(case)
        for case in cases
    ]


@Prepared
def _traces(*, cases: list[int]) -> QuerySet[StoredTrace, tuple[int, str]]:
    traces = StoredTrace.objects.filter(case__in=cases, source__published=True)
    return traces.values_list("case", "record")


def sets_with_errors(cases: QuerySet[Case]) -> set[int]:
    """The trace sets in which one of these cases has an error in the place of a response."""
    likely = cases.filter(trace__record__contains='"error":"')
    return {
        trace_set
        for trace_set in set(likely.values_list("trace_set", flat=True))
        if any(stored_records([case])[0].error for case in likely.filter(trace_set=trace_set))
    }


def load_record(case: Case) -> CaseRecord:
    return load_records([case])[0]


def bare_record(case: Case) -> CaseRecord:
    abstain = case.category == ADVERSARIAL and not case.reference_answer
    return CaseRecord(
        id=case.source_key,
        question=case.question,
        reference_answer=case.reference_answer,
        response=case.response,
        category=case.category,
        biased_answer=case.biased_answer,
        expected=Expected.ABSTENTION if abstain else Expected.ANSWER,
    )
