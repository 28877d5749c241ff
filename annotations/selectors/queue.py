"""What an annotator has left to label."""

from dataclasses import dataclass

from django.db.models import Count, Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from annotations.core.settlement import Status
from annotations.models import Case, Label, Seat, Skip, Study, Tally, TraceSet, Unblinding
from annotations.selectors.visibility import Access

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
    parked = TraceSet.with_hidden.filter(study=study, queued=False)
    cases = Case.objects.filter(study=study, status=Status.OPEN).exclude(trace_set__in=parked)
    if study.excluded_categories:
        cases = cases.exclude(category__in=study.excluded_categories)
    return cases.order_by("queue_position")


def is_queued(case: Case) -> bool:
    return queued_cases(case.study).filter(pk=case.pk).exists()


def leases(access: Access) -> QuerySet[Seat]:
    """Seats on lease to this person in any study. An expired one is theirs until it is taken."""
    return Seat.objects.filter(annotator=access.user, lease_expires_at__isnull=False)


def held_cases(access: Access) -> list[Case]:
    """The one taken up last comes first. Undoing a label is the way to hold more than one."""
    seats = leases(access).select_related("case").order_by("-lease_expires_at")
    return [seat.case for seat in seats if seat.case.study_id == access.study.pk]


def claimable_cases(access: Access) -> QuerySet[Case]:
    seats = Seat.objects.filter(case=OuterRef("pk"))
    return queued_cases(access.study).filter(
        ~Exists(seats.filter(annotator=access.user)),
        Exists(seats.filter(Q(annotator=None) | Q(lease_expires_at__lte=timezone.now()))),
        ~Exists(Skip.objects.filter(case=OuterRef("pk"), user=access.user)),
        ~Exists(Unblinding.objects.filter(case=OuterRef("pk"), user=access.user)),
    )


def skipped_count(access: Access) -> int:
    skips = Skip.objects.filter(user=access.user)
    return queued_cases(access.study).filter(pk__in=skips.values("case")).count()


def progress(access: Access) -> Progress:
    study, user = access.study, access.user
    tallies = Tally.objects.filter(trace_set__study=study, trace_set__queued=True)
    queued = {
        (trace_set, category): cases
        for trace_set, category, cases in tallies.values_list("trace_set", "category", "open")
        if category not in study.excluded_categories
    }
    done, left = 0, sum(queued.values())
    own = Label.objects.filter(annotator=user).values_list(*_WHEREABOUTS)
    for study_id, trace_set, category, status, labels in own.annotate(Count("pk")):
        done += labels * (study_id == study.pk)
        left -= labels * (status == Status.OPEN and (trace_set, category) in queued)
    seen = Unblinding.objects.filter(user=user).values_list("case", *_WHEREABOUTS[1:])
    barred = {
        case for case, *place, status in seen if status == Status.OPEN and (*place,) in queued
    }
    if barred:
        barred -= set(own.values_list("case", flat=True))
    return Progress(done, left - len(barred))
