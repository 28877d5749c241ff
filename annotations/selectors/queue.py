"""What an annotator has left to label."""

from dataclasses import dataclass

from django.db.models import Count, Exists, OuterRef, Q, QuerySet, Sum
from django.utils import timezone

from annotations.core.settlement import Status
from annotations.models import Case, Label, Seat, Skip, Study, Tally, TraceSet, Unblinding
from annotations.selectors.visibility import Access


@dataclass(frozen=True)
class Progress:
    done: int
    left: int
    """Queued cases that still want a label and have none from this annotator."""

    @property
    def total(self) -> int:
        return self.done + self.left


def _unqueued(study: Study, path: str = "") -> Q:
    sets = TraceSet.objects.filter(study=study, queued=False)
    return Q(**{f"{path}trace_set__in": sets}) | Q(
        **{f"{path}category__in": study.excluded_categories}
    )


def queued_cases(study: Study) -> QuerySet[Case]:
    cases = Case.objects.filter(study=study, status=Status.OPEN)
    return cases.exclude(_unqueued(study)).order_by("queue_position")


def is_queued(case: Case) -> bool:
    return queued_cases(case.study).filter(pk=case.pk).exists()


def held_seats(access: Access) -> QuerySet[Seat]:
    """Seats on lease to this person. One that expired is theirs until somebody takes it."""
    in_study = Case.objects.filter(pk=OuterRef("case"), study=access.study)
    return Seat.objects.filter(
        Exists(in_study), annotator=access.user, lease_expires_at__isnull=False
    )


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
    study = access.study
    tallies = Tally.objects.filter(trace_set__study=study).exclude(_unqueued(study))
    waiting = Q(case__status=Status.OPEN) & ~_unqueued(study, "case__")
    mine = Label.objects.filter(annotator=access.user, case__study=study).aggregate(
        done=Count("pk"), waiting=Count("pk", filter=waiting)
    )
    own_label = Label.objects.filter(case=OuterRef("case"), annotator=access.user)
    barred = Unblinding.objects.filter(
        waiting, ~Exists(own_label), user=access.user, case__study=study
    )
    open_cases = tallies.aggregate(cases=Sum("open", default=0))["cases"]
    return Progress(done=mine["done"], left=open_cases - mine["waiting"] - barred.count())
