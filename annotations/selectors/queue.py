"""What an annotator has left to label."""

from datetime import datetime, timedelta
from enum import Enum, auto
from functools import partial
from itertools import product
from operator import attrgetter
from typing import Any, NamedTuple

from django.db.models import Count, Exists, F, Func, OuterRef, Q, QuerySet
from django.utils import timezone

from annotations.core.labelling.quality import CheckSchedule
from annotations.core.labelling.settlement import Resolution, Status
from annotations.core.taxonomy import Outcome
from annotations.models import (
    Case,
    Check,
    Gold,
    HistoryEntry,
    Label,
    Membership,
    Role,
    Seat,
    Sight,
    Skip,
    Study,
    Tally,
    TraceSet,
    Unblinding,
)
from annotations.selectors.cases import study_labels
from annotations.selectors.prepared import Prepared
from annotations.selectors.visibility import Access, hidden_from, labelled_by, unblinded

# Selected and not filtered on, so that the database starts from the person's rows, not the study's.
_WHEREABOUTS = ("case__study", "case__trace_set", "case__category", "case__status")
_PUBLISHED = Q(case__source__published=True, case__trace_set__published=True)
_LEASED = Q(lease_expires_at__isnull=False) & _PUBLISHED


class Progress(NamedTuple):
    done: int
    left: int
    """Queued cases that still want a label and have none from this annotator."""

    @property
    def total(self) -> int:
        return self.done + self.left


def queued_cases(study: Study) -> QuerySet[Case]:
    among = Q(pk__in=study.round_cases) if study.round_cases else None
    return offered_cases(study.pk, study.excluded_categories, among).filter(status=Status.OPEN)


def own_queue(access: Access) -> QuerySet[Case]:
    study = access.study
    return queued_cases(study).filter(_in_sets(study.pk, access.user.pk, access.terms.sets))


def _in_sets(study: int, user: int, sets: list[int]) -> Q:
    unlimited = Membership.objects.filter(study=study, user=user, role=Role.ANNOTATOR, sets=[])
    return Q(trace_set__in=sets) | Q(Exists(unlimited))


def below_quota(*, study: int, user: int) -> QuerySet[Membership]:
    """The person's role as an annotator, unless they have labelled as many cases as they may."""
    role = Membership.objects.filter(study=study, user=user, role=Role.ANNOTATOR)
    return role.filter(Q(quota=None) | Q(quota__gt=_label_count.build(study=study, user=user)))


def offered_cases(study: int, excluded: list[str], among: Q | None = None) -> QuerySet[Case]:
    """Those whose set and category are in the queue, in its order."""
    parked = TraceSet.with_hidden.filter(Q(queued=False) | Q(published=False), study=study)
    # Naming the study as well would have SQLite walk its whole queue.
    cases = Case.objects.filter(among or Q(study=study)).exclude(trace_set__in=parked)
    return cases.exclude(category__in=excluded).order_by("queue_position")


def freshly_held_case(access: Access) -> Case | None:
    """The case that a claim would return, if its lease is too fresh to need renewing."""
    seat = next(iter(held_seats(access)), None)
    fresh_until = timezone.now() + timedelta(minutes=access.study.lease_minutes / 2)
    if seat and seat.lease_expires_at and seat.lease_expires_at > fresh_until:
        return seat.case if wants_label(seat) else None
    return None


def wants_label(seat: Seat | Check) -> bool:
    return isinstance(seat, Check) or seat.case.status == Status.OPEN


def held_seats(access: Access) -> list[Seat | Check]:
    """The one taken up last comes first. Undoing a label is the way to hold more than one."""
    user = access.user.pk
    held = [*_leased(user=user), *(_leased_checks(user=user) if access.study.check_rate else ())]
    held.sort(key=attrgetter("lease_expires_at"), reverse=True)
    return [seat for seat in held if seat.case.study_id == access.study.pk]


@Prepared
def _leased(*, user: int) -> QuerySet[Seat]:
    """In any study. An expired lease is the person's until somebody takes the seat."""
    return Seat.objects.filter(_LEASED, annotator=user).select_related("case")


@Prepared
def _leased_checks(*, user: int) -> QuerySet[Check]:
    return Check.objects.filter(_LEASED, user=user).select_related("case")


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
    study, first, sets = access.study, access.study.round_cases, access.terms.sets
    given = {"excluded": study.excluded_categories, "now": timezone.now() + wait, "first": first}
    for blind in (True, False):
        query = _CLAIMABLE[locking, bool(first), blind]
        if case := query.first(study=study.pk, user=access.user.pk, sets=sets, **given):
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
    sets: list[int],
    user: int,
    now: datetime,
) -> QuerySet[Case]:
    seats = Seat.objects.filter(case=OuterRef("pk"))
    cases = offered_cases(study, excluded, Q(pk__in=first) if limited else None).filter(
        ~Exists(seats.filter(annotator=user)),
        Exists(seats.filter(Q(annotator=None) | Q(lease_expires_at__lte=now))),
        ~Exists(Skip.objects.filter(case=OuterRef("pk"), user=user)),
        ~unblinded(user),
        ~Exists(Sight.objects.filter(case=OuterRef("pk"), user=user)) if blind else Q(),
        _in_sets(study, user, sets),
        status=Status.OPEN,
    )
    if locking is not Locking.NONE:
        cases = cases.select_for_update(skip_locked=locking is Locking.SKIP_LOCKED)
    return cases[:1]


_CLAIMABLE = {
    how: Prepared(partial(_claimable, *how))
    for how in product(Locking, (True, False), (True, False))
}


def due_check(access: Access, ahead: int = 0) -> Check | None:
    """Unsaved, where a check is due after `ahead` more labels and a case is fit to be one."""
    if not (schedule := _schedule(access)):
        return None
    study, user = access.study, access.user
    place = _label_count(study=study.pk, user=user.pk)[0] + ahead
    if not schedule.is_due(place):
        return None
    # A skipped check, or a label that is undone and saved again, must not bring another.
    if (last := Check.objects.filter(user=user, case__study=study).last()) and last.place == place:
        return None
    case = _fit_for_check.first(
        study=study.pk, excluded=study.excluded_categories, user=user.pk, sets=access.terms.sets
    )
    return Check(case=case, user=user, place=place) if case else None


def _schedule(access: Access) -> CheckSchedule | None:
    """A researcher can look gold up, so a check would say nothing about them."""
    if not access.study.check_rate or access.researcher:
        return None
    return CheckSchedule(f"{access.study.shuffle_seed}:{access.user.pk}", access.study.check_rate)


@Prepared
def _label_count(*, study: int, user: int) -> QuerySet[Label, int]:
    labels = study_labels(study, Label.with_checks).filter(annotator=user)
    return labels.values_list(Func("pk", function="COUNT"), flat=True)


@Prepared
def _fit_for_check(
    *, study: int, excluded: list[str], user: int, sets: list[int]
) -> QuerySet[Case]:
    """Gold that the person has had no part in, and that neither practice nor a precedent shows."""
    case = OuterRef("pk")
    # Filtering on the actor itself would have SQLite read all of a person's history for each case.
    entries = HistoryEntry.objects.alias(by=F("actor") + 0)
    unfit = Q(resolution=Resolution.SINGLE) | Q(outcome=Outcome.UNJUDGEABLE)
    return offered_cases(study, excluded).filter(
        ~Exists(entries.filter(case=case, by=user)),
        ~Exists(Gold.objects.filter(unfit | Q(decision__precedent__gt=""), case=case)),
        *(~Exists(seen.objects.filter(case=case, user=user)) for seen in (Skip, Sight)),
        ~hidden_from(user) & ~unblinded(user),
        _in_sets(study, user, sets),
        status=Status.GOLD,
        practice=False,
    )[:1]


def others_hold_work(access: Access) -> bool:
    """Whether the annotator would get a case if every lease ran out."""
    may_go_on = below_quota(study=access.study.pk, user=access.user.pk).exists()
    return may_go_on and next_claimable(access, wait=timedelta(days=365)) is not None


def has_free_seat(access: Access, case: Case) -> bool:
    if Check.objects.filter(case=case, user=access.user).exists():
        return True
    now = timezone.now()
    return sum(not seat.is_free(now) for seat in case.seats.all()) < case.required_labels


def queued_counts(study: Study) -> dict[tuple[int, str], int]:
    """How many cases are in the queue, by trace set and category."""
    rows = _open_tallies(study=study.pk, excluded=study.excluded_categories)
    return {(trace_set, category): cases for trace_set, category, cases in rows}


def progress(access: Access) -> Progress:
    user, sets, quota = access.user.pk, access.terms.sets, access.terms.quota
    labelled = _label_counts(user=user)
    done = sum(cases for study, *_, cases in labelled if study == access.study.pk)
    if access.study.round_cases:
        left = own_queue(access).exclude(labelled_by(user)).exclude(unblinded(user)).count()
    else:
        queued = queued_counts(access.study)
        for _, trace_set, category, status, cases in labelled + _barred_counts(user=user):
            if status == Status.OPEN and (trace_set, category) in queued:
                queued[trace_set, category] -= cases
        left = sum(n for (trace_set, _), n in queued.items() if not sets or trace_set in sets)
    if schedule := _schedule(access):
        left = schedule.with_checks(done, left)
    if quota is not None:
        left = min(left, max(quota - done, 0))
    return Progress(done, left)


@Prepared
def _open_tallies(*, study: int, excluded: list[str]) -> QuerySet[Tally, tuple[int, str, int]]:
    tallies = Tally.objects.filter(trace_set__study=study, trace_set__queued=True)
    return tallies.exclude(category__in=excluded).values_list("trace_set", "category", "open")


@Prepared
def _label_counts(*, user: int) -> QuerySet[Label, Any]:
    labels = Label.with_checks.filter(annotator=user)
    return labels.values_list(*_WHEREABOUTS).annotate(Count("pk"))


@Prepared
def _barred_counts(*, user: int) -> QuerySet[Unblinding, Any]:
    """Cases that the person has seen others' labels of without giving one."""
    labelled = Label.objects.filter(case=OuterRef("case"), annotator=user)
    seen = Unblinding.objects.filter(~Exists(labelled), user=user)
    return seen.values_list(*_WHEREABOUTS).annotate(Count("pk"))
