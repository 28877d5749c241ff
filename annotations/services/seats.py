"""Handing out and taking back seats. A seat changes only while its case is locked."""

from contextlib import suppress
from datetime import datetime, timedelta

from django.db import IntegrityError, transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from annotations.core.errors import Conflict, Forbidden
from annotations.core.labelling.settlement import Status
from annotations.models import Case, Check, Membership, Role, Seat, Skip, Study
from annotations.selectors import queue
from annotations.selectors.own_work import held_by_practice
from annotations.selectors.prepared import Prepared
from annotations.selectors.visibility import Access, holds, unblinded
from annotations.services.cases import lock_case


def lease_end(study: Study) -> datetime:
    return timezone.now() + timedelta(minutes=study.lease_minutes)


def claim_next_case(*, access: Access) -> Case | None:
    """The case that the annotator holds, else the first in the queue with a seat free."""
    access.require(Role.ANNOTATOR)
    _require_pass(access)
    # Passing over locked cases keeps annotators from queueing behind each other. Waiting for
    # them afterwards keeps the last free seat from being missed.
    while True:
        with suppress(Conflict, IntegrityError):
            return _claim(access, queue.Locking.SKIP_LOCKED) or _claim(access, queue.Locking.WAIT)


def _require_pass(access: Access) -> None:
    if held_by_practice(access):
        raise Forbidden("You have not reached the pass mark in practice. See the labelling page.")


def _claim(access: Access, locking: queue.Locking) -> Case | None:
    with transaction.atomic():
        # Two tabs asking at once take turns here, and so get the same case.
        if not _lock_annotator(study=access.study.pk, user=access.user.pk):
            return None
        if case := _resume(access):
            return case
        case = queue.next_claimable(access, locking)
        if case and access.study.pass_mark and not access.terms.passed:
            # From their first case on, their practice need not be read again.
            Membership.objects.filter(pk=access.terms.pk).update(passed=True)
        if case and (check := queue.due_check(access)):
            lock_case(check.case)
            if check.case.status == Status.GOLD:
                check.lease_expires_at = lease_end(access.study)
                check.save()
                return check.case
        elif case is None or _occupy(case, access, lease_end(access.study)):
            return case
    raise Conflict("The seat went to somebody else.")


@Prepared
def _lock_annotator(*, study: int, user: int) -> QuerySet[Membership, tuple[int]]:
    return queue.below_quota(study=study, user=user).select_for_update().values_list("pk")


def _resume(access: Access) -> Case | None:
    for seat in queue.held_seats(access):
        lock_case(seat.case)
        if queue.wants_label(seat) and _move_lease(access, seat.case, lease_end(access.study)):
            return seat.case
        release_seat(access=access, case=seat.case)
    return None


def take_seat(*, access: Access, case: Case, until: datetime | None) -> bool:
    """Seat the annotator on a locked case: on a lease, or for good where `until` is None.

    Returns whether the case is a check for them.
    """
    if Seat.objects.filter(case=case.pk, annotator=access.user.pk).update(lease_expires_at=until):
        return False
    if holds(unblinded(access.user.pk), case):
        raise Conflict("You have seen what others said about this case, so you cannot label it.")
    is_check = Check.objects.filter(case=case, user=access.user).update(lease_expires_at=until) > 0
    if not is_check and not queue.below_quota(study=access.study.pk, user=access.user.pk):
        raise Conflict("You have reached your quota. A researcher can raise it.")
    _require_pass(access)
    if not (is_check or (queue.own_queue(access).contains(case) and _occupy(case, access, until))):
        raise Conflict(
            "This case has no seat for you: others hold or have filled them, or it has left the "
            "queue. If you had one, its lease ran out. Save again if one comes free, or skip it."
        )
    Skip.objects.filter(case=case, user=access.user).delete()
    return is_check


def _occupy(case: Case, access: Access, until: datetime | None) -> bool:
    now = timezone.now()
    seats = _seats(case=case.pk)
    free = [seat for seat in seats if seat.is_free(now)]
    if len(seats) - len(free) >= case.required_labels:
        # Any free seat here outlived a lowering of the study's labels per case.
        Seat.objects.filter(pk__in=[seat.pk for seat in free]).delete()
        return False
    # An expired lease is taken last, since its holder may be just about to save.
    seat = min(free, key=lambda seat: (seat.annotator_id is not None, seat.number))
    seat.annotator, seat.lease_expires_at = access.user, until
    seat.save(update_fields=["annotator", "lease_expires_at"])
    return True


@Prepared
def _seats(*, case: int) -> QuerySet[Seat]:
    return Seat.objects.filter(case=case)


def _move_lease(access: Access, case: Case, until: datetime | None) -> bool:
    """Extend the annotator's lease, or with None end it. Returns whether they had one."""
    leased, user = Q(case=case, lease_expires_at__isnull=False), access.user
    seat = Seat.objects.filter(leased, annotator=user)
    if seat.update(annotator=user if until else None, lease_expires_at=until):
        return True
    return Check.objects.filter(leased, user=user).update(lease_expires_at=until) > 0


@transaction.atomic
def keep_seat(*, access: Access, case: Case) -> bool:
    """Extend the lease of an annotator who is still reading."""
    lock_case(case)
    return _move_lease(access, case, lease_end(access.study))


def release_seat(*, access: Access, case: Case) -> bool:
    return _move_lease(access, case, None)


@transaction.atomic
def skip_case(*, access: Access, case: Case) -> None:
    access.require(Role.ANNOTATOR)
    lock_case(case)
    if release_seat(access=access, case=case):
        Skip.objects.get_or_create(case=case, user=access.user)


def restore_skipped(*, access: Access) -> None:
    skips = Skip.objects.filter(user=access.user, case__study=access.study)
    skipped = Check.objects.filter(user=access.user, case__in=skips.values("case"))
    skipped.update(lease_expires_at=timezone.now())
    skips.delete()
