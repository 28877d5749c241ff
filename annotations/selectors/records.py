"""The one way to load traces."""

from collections.abc import Sequence

from annotations.core.records import ADVERSARIAL, CaseRecord, Expected
from annotations.models import Case, StoredTrace


def load_records(cases: Sequence[Case]) -> list[CaseRecord]:
    """The cases' records, in the same order. A case without a trace has nothing recorded."""
    traces = StoredTrace.objects.filter(case__in=cases, source__published=True)
    stored = dict(traces.values_list("case", "record"))
    return [
        CaseRecord.model_validate_json(stored[case.pk]) if case.pk in stored else bare_record(case)
        for case in cases
    ]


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
        expected=Expected.ABSTENTION if abstain else Expected.ANSWER,
    )
