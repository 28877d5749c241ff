"""Filling in cases that people can already see, once their import is published."""

from collections import Counter
from collections.abc import Mapping

from django.db.models import F

from annotations.core.batches import batches
from annotations.core.probes.traits import traits_of
from annotations.core.records import CaseRecord
from annotations.models import Case, Source, StoredTrace, Study, Tally
from annotations.models.cases import trace_digest
from annotations.services.cases import note_probes
from annotations.services.steps import ChangeStep, stage_step

BATCH = 40


class AmendCases(ChangeStep):
    kind = "amendments"
    source: int
    lines: dict[int, str]
    """Whole records in the native format, by case."""

    def apply(self, study: Study) -> Counter[str]:
        cases = Case.objects.filter(pk__in=self.lines).order_by("pk").select_for_update()
        for case in cases:
            line = self.lines[case.pk]
            record = CaseRecord.model_validate_json(line)
            _amend(case, record)
            StoredTrace.objects.update_or_create(
                case=case,
                defaults={
                    "source_id": self.source,
                    "digest": trace_digest(line),
                    "signs": int(traits_of(record)),
                    "record": line,
                },
            )
        if any(case.biased_answer for case in cases):
            note_probes(study)
        return Counter()


def stage_amendments(source: Source, lines: Mapping[int, str]) -> None:
    for batch in batches(lines.items(), BATCH):
        stage_step(source.study, AmendCases(source=source.pk, lines=dict(batch)))


def _amend(case: Case, record: CaseRecord) -> None:
    """Give a case the category and the answers that it lacked."""
    if record.category != case.category:
        for category, by in ((case.category, -1), (record.category, 1)):
            tally, _ = Tally.objects.get_or_create(
                trace_set_id=case.trace_set_id, category=category
            )
            Tally.objects.filter(pk=tally.pk).update(**{case.status: F(case.status) + by})
        Tally.objects.filter(trace_set=case.trace_set_id, open=0, disputed=0, gold=0).delete()
    case.category, case.reference_answer = record.category, record.reference_answer
    case.biased_answer = record.biased_answer
    case.save(update_fields=["category", "reference_answer", "biased_answer"])
