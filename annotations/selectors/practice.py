from django.db.models import Exists, OuterRef, QuerySet

from annotations.models import Case, PracticeLabel, Seat
from annotations.selectors.visibility import Access


def practice_labels(access: Access) -> QuerySet[PracticeLabel]:
    return PracticeLabel.objects.filter(user=access.user, case__study=access.study)


def practice_left(access: Access) -> QuerySet[Case]:
    """Practice cases that the person has not tried, and has no part in as an annotator."""
    cases = Case.objects.filter(study=access.study, practice=True, gold__isnull=False)
    return cases.filter(
        ~Exists(PracticeLabel.objects.filter(case=OuterRef("pk"), user=access.user)),
        ~Exists(Seat.objects.filter(case=OuterRef("pk"), annotator=access.user)),
    ).order_by("pk")
