"""What a researcher can change about a study, and the steps that fit its cases to it."""

from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any

from django.core.exceptions import ValidationError
from django.db import connection, transaction
from django.db.models import Count, Model

from annotations.core.batches import by_key
from annotations.core.errors import Conflict, Refused
from annotations.core.labelling.settlement import Status
from annotations.models import Case, Label, Role, Seat, Study, TraceSet
from annotations.selectors.visibility import Access
from annotations.services.cases import lock_cases, required_labels, shuffle_rank
from annotations.services.gold import settle_cases
from annotations.services.steps import CaseStep, commit_steps, large_change, stage_cases
from annotations.services.studies import lock_study

SETTINGS = [each.name for each in Study._meta.fields if each.editable and not each.unique]
SEATING = ("labels_per_case", "overlap")


class FitSeats(CaseStep):
    """Gives cases the seats that the settings ask for, and counts moves like `gold to open`."""

    cases_a_step = 150

    def apply(self, study: Study) -> Counter[str]:
        # All are locked before any tally is, or this could deadlock with somebody saving a label.
        cases = list(lock_cases(self.cases).values_list("pk", "public_id", "required_labels"))
        labelled = Label.objects.filter(case__in=self.cases, round__lt=study.round)
        in_round = set(study.round_cases or self.cases) - {*labelled.values_list("case", flat=True)}
        resized = {}
        for pk, public_id, present in cases:
            if (required := required_labels(study, public_id, pk in in_round)) != present:
                resized[pk] = required
        resize_cases(resized)
        return _settle(list(resized))


def resize_cases(wanted: Mapping[int, int]) -> None:
    """Give each case that number of seats."""
    for required, keys in by_key((number, pk) for pk, number in wanted.items()).items():
        Case.objects.filter(pk__in=keys).update(required_labels=required)
    ordered = Seat.objects.filter(case__in=wanted).order_by("case", "-number")
    rows = ordered.values_list("pk", "case_id", "number", "annotator_id", named=True)
    seats = by_key((seat.case_id, seat) for seat in rows)
    added, surplus = [], []
    for case_id, required in wanted.items():
        present = seats[case_id]
        missing = required - len(present)
        last = present[0].number if present else 0
        added += [Seat(case_id=case_id, number=last + step + 1) for step in range(missing)]
        # An expired lease stays as well, since its holder may be just about to save.
        unheld = [seat.pk for seat in present if seat.annotator_id is None]
        surplus += unheld[: max(-missing, 0)]
    Seat.objects.bulk_create(added)
    Seat.objects.filter(pk__in=surplus).delete()


def _settle(case_ids: list[int]) -> Counter[str]:
    """Settle the cases whose labels became enough or too few."""
    labels = Label.objects.filter(case__in=case_ids).values_list("case").annotate(Count("pk"))
    counts = dict(labels)
    cases = [
        case
        for case in Case.objects.filter(pk__in=counts)
        if (counts[case.pk] >= case.required_labels) == (case.status == Status.OPEN)
    ]
    before = {case: case.status for case in cases}
    settle_cases(cases, "A change of the study's settings asks for more labels.")
    return Counter(f"{was} to {case.status}" for case, was in before.items() if was != case.status)


class RankCases(CaseStep):
    """A case that was moved to the front stays there."""

    cases_a_step = 2000

    def apply(self, study: Study) -> None:
        rows = []
        for case in lock_cases(self.cases).only("public_id", "question", "queue_position"):
            rank = shuffle_rank(study, case.public_id, case.question)
            rows.append((rank, case.queue_position if case.queue_position < 0 else rank, case.pk))
        # `bulk_update` would hold the write lock for seconds while it builds its statements.
        with connection.cursor() as cursor:
            table = Case._meta.db_table
            cursor.executemany(
                f"UPDATE {table} SET shuffle_rank = %s, queue_position = %s WHERE id = %s", rows
            )


def change_settings(
    *, access: Access, excluded_sets: Collection[TraceSet] | None = None, **changes: Any
) -> Counter[str]:
    """Change the settings given and leave the rest. No label and no held seat is lost."""
    access.require(Role.RESEARCHER)
    study = access.study
    with transaction.atomic():
        lock_study(study)
        if not _differs(study, changes, *SEATING, "paired_order"):
            _save_settings(study, excluded_sets, changes)
            return Counter()
    if study.sources.filter(published=False).exists():
        raise Conflict(
            "The number of labels and the order cannot change during an import. Wait for it to "
            "end, or run it again if it was interrupted."
        )
    with large_change(study):
        study.refresh_from_db()
        if _differs(study, changes, *SEATING):
            stage_cases(study, FitSeats, study.cases.all())
        if _differs(study, changes, "paired_order"):
            stage_cases(study, RankCases, study.cases.all())
        with commit_steps(study) as moves:
            lock_study(study)
            _save_settings(study, excluded_sets, changes)
    return moves


def _differs(study: Study, changes: Mapping[str, Any], *names: str) -> bool:
    return any(changes.get(name) not in (None, getattr(study, name)) for name in names)


def _save_settings(
    study: Study, excluded_sets: Collection[TraceSet] | None, changes: Mapping[str, Any]
) -> None:
    _save(study, **changes)
    if excluded_sets is not None:
        excluded = [each.pk for each in excluded_sets]
        study.trace_sets.filter(pk__in=excluded, queued=True).update(queued=False)
        study.trace_sets.filter(queued=False).exclude(pk__in=excluded).update(queued=True)


def describe_trace_set(*, access: Access, name: str, **changes: Any) -> None:
    access.require(Role.RESEARCHER)
    _save(access.study.trace_sets.get(name=name), **changes)


def mark_practice(*, access: Access, case_ids: Collection[str], practice: bool) -> int:
    """Returns how many of the cases now are as asked. Only one with gold can be marked."""
    access.require(Role.RESEARCHER)
    cases = access.study.cases.filter(public_id__in=case_ids)
    return (cases.filter(status=Status.GOLD) if practice else cases).update(practice=practice)


def _save(row: Model, **changes: object) -> None:
    for column, value in changes.items():
        setattr(row, column, value)
    try:
        row.clean_fields()
    except ValidationError as error:
        row.refresh_from_db()
        column, [cause, *_] = next(iter(error.message_dict.items()))
        raise Refused(f"{column}: {cause}") from None
    row.save(update_fields=changes)
