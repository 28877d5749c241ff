"""What an annotator has left to label."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import Enum, auto
from functools import partial
from itertools import product
from typing import Any

from django.db.models import Count, Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from annotations.core.labelling.settlement import Status
from annotations.models import Case, Label, Seat, Sight, Skip, Study, Tally, TraceSet, Unblinding
from annotations.selectors.prepared import Prepared
from annotations.selectors.visibility import Access, labelled_by, unblinded

# Selected and not filtered on, so that the database starts from the person's rows, not the study's.
_WHEREABOUTS = ("case__study", "case__trace_set", "case__category", "case__status")


@dataclass(frozen=True)
class Progress:
    done: int
    left: int
    """Queued cases that still want a label and have none from this annotator."""

    @property
    def total(self) -> int:
        return self.done + self.left


def queued_cases(study: Study) -> QuerySet[Case]:
    cases = offered_cases(study.pk, study.excluded_categories).filter(status=Status.OPEN)
    return cases.filter(pk__in=study.round_cases) if study.round_cases else cases


def offered_cases(study: int, excluded: list[str]) -> QuerySet[Case]:
    """Those whose set and category are in the queue, in its order."""
    parked = TraceSet.with_hidden.filter(Q(queued=False) | Q(published=False), study=study)
    cases = Case.objects.filter(study=study).exclude(trace_set__in=parked)
    return cases.exclude(category__in=excluded).order_by("queue_position")


def leases(user: int) -> QuerySet[Seat]:
    """Seats on lease to this person in any study. An expired one is theirs until it is taken."""
    return Seat.objects.filter(annotator=user, lease_expires_at__isnull=False)


def held_cases(access: Access) -> list[Case]:
    """The one taken up last comes first. Undoing a label is the way to hold more than one."""
    return [seat.case for seat in _held_seats(access)]


def freshly_held_case(access: Access) -> Case | None:
    """The case that a claim would return, if its lease is too fresh to need renewing."""
    seat = next(iter(_held_seats(access)), None)
    fresh_until = timezone.now() + timedelta(minutes=access.study.lease_minutes / 2)
    if seat and seat.lease_expires_at and seat.lease_expires_at > fresh_until:
        return seat.case if seat.case.status == Status.OPEN else None
    return None


def _held_seats(access: Access) -> list[Seat]:
    return [seat for seat in _leased(user=access.user.pk) if seat.case.study_id == access.study.pk]


@Prepared
def _leased(*, user: int) -> QuerySet[Seat]:
    shown = leases(user).filter(case__source__published=True, case__trace_set__published=True)
    return shown.select_related("case").order_by("-lease_expires_at")


class Locking(Enum):
    """What to do about the row of the case that is found."""

    NONE = auto()
    SKIP_LOCKED = auto()
    WAIT = auto()


def next_claimable(
    access: Access, locking: Locking = Locking.NONE, wait: timedelta = timedelta(0)
) -> Case | None:
    """The first case in the queue that has a seat for this annotator, or will after a `wait`.

    One that they could not label blind comes after all the others.
    """
    study, first = access.study, access.study.round_cases
    given = {"excluded": study.excluded_categories, "now": timezone.now() + wait, "first": first}
    for blind in (True, False):
        query = _CLAIMABLE[locking, bool(first), blind]
        if case := query.first(study=study.pk, user=access.user.pk, **given):
            return case
    return None


def _claimable(
    locking: Locking,
    limited: bool,
    blind: bool,
    *,
    study: int,
    excluded: list[str],
    first: list[int],
    user: int,
    now: datetime,
) -> QuerySet[Case]:
    seats = Seat.objects.filter(case=OuterRef("pk"))
    cases = offered_cases(study, excluded).filter(
        ~Exists(seats.filter(annotator=user)),
        Exists(seats.filter(Q(annotator=None) | Q(lease_expires_at__lte=now))),
        ~Exists(Skip.objects.filter(case=OuterRef("pk"), user=user)),
        ~unblinded(user),
        ~Exists(Sight.objects.filter(case=OuterRef("pk"), user=user)) if blind else Q(),
        Q(pk__in=first) if limited else Q(),
        status=Status.OPEN,
    )
    if locking is not Locking.NONE:
        cases = cases.select_for_update(skip_locked=locking is Locking.SKIP_LOCKED)
    return cases[:1]


_CLAIMABLE = {
    how: Prepared(partial(_claimable, *how))
    for how in product(Locking, (True, False), (True, False))
}


def others_hold_work(access: Access) -> bool:
    """Whether the annotator would get a case if every lease ran out."""
    return next_claimable(access, wait=timedelta(days=365)) is not None


def has_free_seat(case: Case) -> bool:
    now = timezone.now()
    return sum(not seat.is_free(now) for seat in case.seats.all()) < case.required_labels


def queued_counts(study: Study) -> dict[tuple[int, str], int]:
    """How many cases are in the queue, by trace set and category."""
    return {
        (trace_set, category): cases
        for trace_set, category, cases in _open_tallies(study=study.pk)
        if category not in study.excluded_categories
    }


def progress(access: Access) -> Progress:
    queued, labelled = queued_counts(access.study), _label_counts(user=access.user.pk)
    done = sum(cases for study, *_, cases in labelled if study == access.study.pk)
    if access.study.round_cases:
        theirs = queued_cases(access.study).exclude(labelled_by(access.user.pk))
        return Progress(done, left=theirs.exclude(unblinded(access.user.pk)).count())
    not_theirs = sum(
        cases
        for _, trace_set, category, status, cases in labelled + _barred_counts(user=access.user.pk)
        if status == Status.OPEN and (trace_set, category) in queued
    )
    return Progress(done, left=sum(queued.values()) - not_theirs)


@Prepared
def _open_tallies(*, study: int) -> QuerySet[Tally, tuple[int, str, int]]:
    tallies = Tally.objects.filter(trace_set__study=study, trace_set__queued=True)
    return tallies.values_list("trace_set", "category", "open")


@Prepared
def _label_counts(*, user: int) -> QuerySet[Label, Any]:
    labels = Label.objects.filter(annotator=user)
    return labels.values_list(*_WHEREABOUTS).annotate(Count("pk"))


@Prepared
def _barred_counts(*, user: int) -> QuerySet[Unblinding, Any]:
    """Cases that the person has seen others' labels of without giving one."""
    labelled = Label.objects.filter(case=OuterRef("case"), annotator=user)
    seen = Unblinding.objects.filter(~Exists(labelled), user=user)
    return seen.values_list(*_WHEREABOUTS).annotate(Count("pk"))
