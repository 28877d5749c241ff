"""Creating cases, and holding one still while it changes."""

from collections.abc import Iterable, Mapping

from django.db import connection, transaction
from django.db.models import QuerySet

from annotations.core.errors import Conflict
from annotations.core.identity import RANKS, case_id, draw
from annotations.core.records import CaseRecord
from annotations.core.same_question import wording
from annotations.models import Case, Seat, Source, Study, TraceSet
from annotations.models.cases import metadata_column
from annotations.selectors.prepared import Prepared
from annotations.services.bulk import insert_rows
from annotations.services.tallies import count_import

_TOGETHER = 2**16


def required_labels(study: Study, public_id: str, in_round: bool | None = None) -> int:
    """A new case is in the open round, unless that is limited.

    The draw for the overlap is independent of the shuffle, and raising it only ever adds cases.
    """
    if study.round_labels and (not study.round_cases if in_round is None else in_round):
        return study.round_labels
    seed, overlap = study.shuffle_seed, study.overlap
    drawn = overlap == 100 or draw("overlap", seed, public_id) * 100 < overlap * RANKS
    return study.labels_per_case if drawn else 1


def shuffle_rank(study: Study, public_id: str, question: str) -> int:
    """In paired order, a question's cases in all sets come together."""
    rank = draw("rank", study.shuffle_seed, public_id)
    if not study.paired_order:
        return rank
    place = draw("question", study.shuffle_seed, wording(question))
    return place - place % _TOGETHER + rank % _TOGETHER


def public_id_of(trace_set: TraceSet, record: CaseRecord) -> str:
    return case_id(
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
        rank = shuffle_rank(study, public_id, record.question)
        rows.append(
            {
                "public_id": public_id,
                "study": study.pk,
                "trace_set": trace_set.pk,
                "source": source.pk,
                "source_key": record.id,
                "category": record.category,
                "question": record.question,
                "reference_answer": record.standard,
                "response": record.response,
                "biased_answer": record.biased_answer,
                "metadata": metadata_column(record.metadata_texts),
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


@transaction.atomic
def publish_source(*, source: Source) -> None:
    source.published = True
    source.save()
    count_import(source)
    if Case.objects.filter(source=source).exclude(biased_answer="").exists():
        note_probes(source.study)


def note_probes(study: Study) -> None:
    study.has_probes = True
    Study.objects.filter(pk=study.pk, has_probes=False).update(has_probes=True)


def hold_round(study: Study) -> int:
    """The open round's number. It cannot close until the transaction ends."""
    # The ORM has no shared lock, and SQLite needs none.
    lock = "" if connection.vendor == "sqlite" else "FOR KEY SHARE"
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT round FROM {Study._meta.db_table} WHERE id = %s {lock}", [study.pk])
        return max((number for (number,) in cursor.fetchall()), default=study.round)


def lock_cases(keys: Iterable[int]) -> QuerySet[Case]:
    """Reading them locks them, always in one order, so that two writers cannot deadlock."""
    return Case.with_hidden.filter(pk__in=keys).order_by("pk").select_for_update()


def lock_case(case: Case) -> None:
    """Make every other writer to this case wait for the transaction, and read it afresh."""
    if not (found := _locked.first(case=case.pk)):
        raise Conflict("This case has just been deleted.")
    case.status, case.required_labels = found


@Prepared
def _locked(*, case: int) -> QuerySet[Case, tuple[str, int]]:
    cases = Case.with_hidden.select_for_update().filter(pk=case)
    return cases.values_list("status", "required_labels")
