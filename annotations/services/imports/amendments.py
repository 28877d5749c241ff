"""Filling in cases that people can already see, once their import is published."""

from collections import Counter
from collections.abc import Mapping
from copy import copy

from annotations.core.batches import batches
from annotations.core.labelling.settlement import Status
from annotations.core.records import CaseRecord
from annotations.models import Case, Source, StoredTrace, Study, Tally
from annotations.models.cases import trace_columns
from annotations.services.cases import note_probes, public_id_of
from annotations.services.citations import keeping_citations
from annotations.services.gold import tally_cases
from annotations.services.imports.claims import detach_claims
from annotations.services.steps import ChangeStep, stage_step

BATCH = 40


class AmendCases(ChangeStep):
    kind = "amendments"
    source: int
    lines: dict[int, str]
    """Whole records in the native format, by case."""

    def apply(self, study: Study) -> Counter[str]:
        cases = list(Case.objects.filter(pk__in=self.lines).order_by("pk").select_for_update())
        detach_claims(cases)
        with keeping_citations(cases):
            for case in cases:
                record = CaseRecord.model_validate_json(self.lines[case.pk])
                replace_record(case, self.source, record)
        if any(case.biased_answer for case in cases):
            note_probes(study)
        return Counter()


def stage_amendments(source: Source, lines: Mapping[int, str]) -> None:
    for batch in batches(lines.items(), BATCH):
        stage_step(source.study, AmendCases(source=source.pk, lines=dict(batch)))


def replace_record(case: Case, source_id: int | None, record: CaseRecord) -> None:
    """Give a locked case this record, with its category and answers. No source means no trace."""
    if source_id:
        columns = trace_columns(record) | {"source_id": source_id}
        StoredTrace.objects.update_or_create(case=case, defaults=columns)
    else:
        StoredTrace.objects.filter(case=case).delete()
    before = copy(case)
    if case.response != record.response and case.status in (Status.OPEN, Status.FAILED):
        case.status = (Status.OPEN if record.answered else Status.FAILED).value
    if (case.source_key, case.question) != (record.id, record.question):
        # A failure was known by less than its answer is.
        case.source_key, case.question = record.id, record.question
        case.public_id = public_id_of(case.trace_set, record)
    case.category, case.reference_answer = record.category, record.reference_answer
    case.biased_answer, case.response = record.biased_answer, record.response
    case.save()
    if (before.category, before.status) != (case.category, case.status):
        tally_cases([before], -1)
        tally_cases([case], 1)
        Tally.objects.filter(trace_set=case.trace_set_id, **dict.fromkeys(Status, 0)).delete()
