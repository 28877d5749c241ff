"""Creating cases, and holding one still while it changes."""

from collections.abc import Mapping, Sequence

from django.db import transaction
from django.db.models import Count, F, Q, QuerySet

from annotations.core import identity
from annotations.core.labelling.settlement import Status
from annotations.core.records import CaseRecord
from annotations.models import Case, Seat, Source, Study, Tally, TraceSet
from annotations.selectors.prepared import Prepared
from annotations.services.bulk import insert_rows


def required_labels(study: Study, public_id: str) -> int:
    return identity.required_labels(
        seed=study.shuffle_seed,
        public_id=public_id,
        labels_per_case=study.labels_per_case,
        overlap=study.overlap,
    )


def public_id_of(trace_set: TraceSet, record: CaseRecord) -> str:
    return identity.case_id(
        study=trace_set.study.slug,
        trace_set=trace_set.name,
        source_key=record.id,
        question=record.question,
    )


@transaction.atomic
def insert_cases(
    *, trace_set: TraceSet, source: Source, records: Mapping[str, CaseRecord]
) -> dict[str, int]:
    """Add cases with their seats and without their traces, hidden until the source is published.

    The records, at most a few thousand, come by their `public_id_of`. So do the returned keys.
    """
    study = trace_set.study
    seats = {public_id: required_labels(study, public_id) for public_id in records}
    rows = []
    for public_id, record in records.items():
        rank = identity.shuffle_rank(seed=study.shuffle_seed, public_id=public_id)
        rows.append(
            {
                "public_id": public_id,
                "study": study.pk,
                "trace_set": trace_set.pk,
                "source": source.pk,
                "source_key": record.id,
                "category": record.category,
                "question": record.question,
                "reference_answer": record.reference_answer,
                "response": record.response,
                "biased_answer": record.biased_answer,
                "shuffle_rank": rank,
                "queue_position": rank,
                "required_labels": seats[public_id],
            }
        )
    insert_rows(Case, rows)
    keys = dict(Case.with_hidden.filter(public_id__in=records).values_list("public_id", "pk"))
    insert_rows(
        Seat,
        [
            {"case": keys[public_id], "number": number}
            for public_id, count in seats.items()
            for number in range(1, count + 1)
        ],
    )
    return keys


def create_cases(
    *, trace_set: TraceSet, source: Source, records: Sequence[CaseRecord]
) -> list[Case]:
    """As `insert_cases`, for a caller that goes on to work with the cases."""
    by_id = {public_id_of(trace_set, record): record for record in records}
    keys = insert_cases(trace_set=trace_set, source=source, records=by_id)
    return list(Case.with_hidden.filter(pk__in=keys.values()).order_by("pk"))


@transaction.atomic
def publish_source(*, source: Source) -> None:
    source.published = True
    source.save()
    added = Case.objects.filter(source=source).values("trace_set", "category").order_by()
    for row in added.annotate(cases=Count("pk", filter=Q(status=Status.OPEN))):
        tally, _ = Tally.objects.select_for_update().get_or_create(
            trace_set_id=row["trace_set"], category=row["category"]
        )
        tally.open += row["cases"]
        tally.save(update_fields=["open"])
    if Case.objects.filter(source=source).exclude(biased_answer="").exists():
        _note_probes(source.study)


def _note_probes(study: Study) -> None:
    study.has_probes = True
    Study.objects.filter(pk=study.pk, has_probes=False).update(has_probes=True)


def amend_case(*, case_id: int, record: CaseRecord) -> None:
    """Give a case the category and the answers that it lacked, inside a transaction."""
    case = Case.with_hidden.select_for_update().get(pk=case_id)
    if record.category != case.category and case.source.published:
        for category, by in ((case.category, -1), (record.category, 1)):
            tally, _ = Tally.objects.get_or_create(
                trace_set_id=case.trace_set_id, category=category
            )
            Tally.objects.filter(pk=tally.pk).update(**{case.status: F(case.status) + by})
        Tally.objects.filter(trace_set=case.trace_set_id, open=0, disputed=0, gold=0).delete()
    case.category, case.reference_answer = record.category, record.reference_answer
    case.biased_answer = record.biased_answer
    case.save(update_fields=["category", "reference_answer", "biased_answer"])
    if case.biased_answer:
        _note_probes(case.study)


def lock_case(case: Case) -> None:
    """Make every other writer to this case wait for the transaction, and read it afresh."""
    [(case.status, case.required_labels)] = _locked(case=case.pk)


@Prepared
def _locked(*, case: int) -> QuerySet[Case, tuple[str, int]]:
    cases = Case.with_hidden.select_for_update().filter(pk=case)
    return cases.values_list("status", "required_labels")
