from typing import TypeVar

from django.contrib.auth.models import AnonymousUser, User
from django.db.models import Exists, F, OuterRef, QuerySet

from annotations.models import Case, Role
from annotations.selectors.visibility import Access, hidden_from, studies_of
from diagnostics.models import Call, Run, Verdict, VerdictReading

Said = TypeVar("Said", bound=Verdict | Call)


def researched_runs(user: User | AnonymousUser) -> QuerySet[Run]:
    return Run.objects.filter(study__in=studies_of(user, Role.RESEARCHER))


def visible_to(user: User | AnonymousUser, rows: QuerySet[Said]) -> QuerySet[Said]:
    """Researchers see their studies' verdicts, but never on a case they could still label."""
    rows = rows.filter(run__in=list(researched_runs(user).values_list("pk", flat=True)))
    annotating = list(studies_of(user, Role.ANNOTATOR))
    if not (annotating and user.pk):
        return rows
    hidden = Case.with_hidden.filter(hidden_from(user.pk), study__in=annotating)
    return rows.exclude(Exists(hidden.filter(pk=OuterRef("case"))))


def decided_after_reading(readings: QuerySet[VerdictReading]) -> QuerySet[VerdictReading]:
    """Those after which their reader made the decision that is now the case's gold."""
    return readings.filter(
        case__gold__decision__adjudicator=F("user"),
        case__gold__decision__entry__created_at__gte=F("created_at"),
    )


def replays_of(access: Access, case: Case) -> QuerySet[Verdict]:
    """For adjudicators, and like any verdict never on a case that they could still label."""
    replays = Verdict.objects.filter(case=case, steps__isnull=False).select_related("run")
    if not access.adjudicator:
        return replays.none()
    blind = Case.objects.filter(hidden_from(access.user.pk), pk=case.pk)
    return replays.none() if access.annotator and blind.exists() else replays.order_by("-run")
