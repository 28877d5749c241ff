"""Fitting cases to a new number of labels."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from django.db.models import Count

from annotations.core.batches import batches
from annotations.core.labelling.settlement import Status
from annotations.models import Case, Label, Seat, Study
from annotations.services.cases import required_labels
from annotations.services.gold import settle_cases
from annotations.services.steps import ChangeStep, stage_step

BATCH = 500


@dataclass(frozen=True)
class Reseating:
    """How many cases a change moved."""

    gold_now_open: int = 0
    disputed_now_open: int = 0
    now_gold: int = 0
    now_disputed: int = 0


MOVES: dict[tuple[str, str], str] = {
    (Status.GOLD, Status.OPEN): "gold_now_open",
    (Status.DISPUTED, Status.OPEN): "disputed_now_open",
    (Status.OPEN, Status.GOLD): "now_gold",
    (Status.OPEN, Status.DISPUTED): "now_disputed",
}


class FitSeats(ChangeStep):
    """Gives cases the seats that the study's settings ask for. It counts a `Reseating`."""

    kind = "seats"
    cases: list[int]

    def apply(self, study: Study) -> Counter[str]:
        # All are locked before any tally is, or this could deadlock with somebody saving a label.
        cases = Case.objects.filter(pk__in=self.cases).order_by("pk").select_for_update()
        resized = defaultdict(list)
        for pk, public_id, present in cases.values_list("pk", "public_id", "required_labels"):
            if (required := required_labels(study, public_id)) != present:
                resized[required].append(pk)
        for required, pks in resized.items():
            Case.objects.filter(pk__in=pks).update(required_labels=required)
            _fit_seats(pks, required)
        moves = _settle([pk for pks in resized.values() for pk in pks])
        return Counter(MOVES[move] for move in moves if move in MOVES)


def stage_reseating(study: Study) -> None:
    cases = list(study.cases.order_by("pk").values_list("pk", flat=True))
    for batch in batches(cases, BATCH):
        stage_step(study, FitSeats(cases=batch))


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


def _settle(case_ids: list[int]) -> list[tuple[str, str]]:
    """Settle the cases whose labels became enough or too few. Returns status before and after."""
    labels = Label.objects.filter(case__in=case_ids).values_list("case").annotate(Count("pk"))
    counts = dict(labels)
    cases = [
        case
        for case in Case.objects.filter(pk__in=counts)
        if (counts[case.pk] >= case.required_labels) == (case.status == Status.OPEN)
    ]
    before = [case.status for case in cases]
    settle_cases(cases, "A change of the study's settings asks for more labels.")
    return [(status, case.status) for status, case in zip(before, cases, strict=True)]
