"""Fitting cases to a new number of labels."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from django.db.models import Count

from annotations.core.errors import Conflict
from annotations.core.labelling.settlement import Status
from annotations.models import Case, Label, Seat, Study
from annotations.services.cases import required_labels
from annotations.services.gold import settle_cases

BATCH = 2000


@dataclass(frozen=True)
class Reseating:
    """How many cases a change moved."""

    gold_now_open: int = 0
    disputed_now_open: int = 0
    now_gold: int = 0
    now_disputed: int = 0


def reseat_cases(study: Study) -> Reseating:
    """Give every case the seats that the settings ask for, inside the caller's transaction."""
    if study.sources.filter(published=False).exists():
        # It would go on making cases with the settings that it started with.
        raise Conflict(
            "The number of labels cannot change during an import. Wait for it to end, or run it "
            "again if it was interrupted."
        )
    # All are locked before any tally is, or this could deadlock with somebody saving a label.
    cases = Case.objects.filter(study=study).order_by("pk").select_for_update()
    resized = defaultdict(list)
    for pk, public_id, present in cases.values_list("pk", "public_id", "required_labels"):
        if (required := required_labels(study, public_id)) != present:
            resized[required].append(pk)
    moves: Counter[tuple[str, str]] = Counter()
    for required, pks in resized.items():
        for start in range(0, len(pks), BATCH):
            batch = pks[start : start + BATCH]
            Case.objects.filter(pk__in=batch).update(required_labels=required)
            _fit_seats(batch, required)
            moves.update(_settle(batch, required))
    return Reseating(
        gold_now_open=moves[Status.GOLD, Status.OPEN],
        disputed_now_open=moves[Status.DISPUTED, Status.OPEN],
        now_gold=moves[Status.OPEN, Status.GOLD],
        now_disputed=moves[Status.OPEN, Status.DISPUTED],
    )


def _fit_seats(case_ids: list[int], required: int) -> None:
    seats = defaultdict(list)
    rows = Seat.objects.filter(case__in=case_ids).order_by("case", "-number")
    for seat in rows.values_list("pk", "case_id", "number", "annotator_id", named=True):
        seats[seat.case_id].append(seat)
    added, surplus = [], []
    for case_id in case_ids:
        present = seats[case_id]
        missing = required - len(present)
        last = present[0].number if present else 0
        added += [Seat(case_id=case_id, number=last + step + 1) for step in range(missing)]
        # An expired lease stays as well, since its holder may be just about to save.
        unheld = [seat.pk for seat in present if seat.annotator_id is None]
        surplus += unheld[: max(-missing, 0)]
    Seat.objects.bulk_create(added)
    Seat.objects.filter(pk__in=surplus).delete()


def _settle(case_ids: list[int], required: int) -> list[tuple[str, str]]:
    """Settle the cases whose labels became enough or too few. Returns status before and after."""
    labels = Label.objects.filter(case__in=case_ids).values_list("case").annotate(Count("pk"))
    counts = dict(labels)
    cases = [
        case
        for case in Case.objects.filter(pk__in=counts)
        if (counts[case.pk] >= required) == (case.status == Status.OPEN)
    ]
    before = [case.status for case in cases]
    settle_cases(cases)
    return [(status, case.status) for status, case in zip(before, cases, strict=True)]
