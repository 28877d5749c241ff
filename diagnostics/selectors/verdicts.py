from typing import TypeVar

from django.contrib.auth.models import AnonymousUser, User
from django.db.models import Exists, OuterRef, Q, QuerySet

from annotations.core.labelling.settlement import Status
from annotations.models import Role, Seat, Unblinding
from annotations.selectors.visibility import studies_of
from diagnostics.models import Call, Run, Verdict

Said = TypeVar("Said", bound=Verdict | Call)


def researched_runs(user: User | AnonymousUser) -> QuerySet[Run]:
    return Run.objects.filter(study__in=studies_of(user, Role.RESEARCHER))


def visible_to(user: User | AnonymousUser, rows: QuerySet[Said]) -> QuerySet[Said]:
    """Researchers see their studies' verdicts, but never on a case they could still label."""
    rows = rows.filter(run__in=list(researched_runs(user).values_list("pk", flat=True)))
    annotating = list(studies_of(user, Role.ANNOTATOR))
    if not annotating:
        return rows
    unblinded = Exists(Unblinding.objects.filter(case=OuterRef("case"), user=user.pk))
    seated = Exists(Seat.objects.filter(case=OuterRef("case"), annotator=user.pk))
    closed_to_them = ~Q(case__status=Status.OPEN) & ~seated
    return rows.filter(~Q(run__study__in=annotating) | unblinded | closed_to_them)
