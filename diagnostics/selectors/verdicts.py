from typing import TypeVar

from django.contrib.auth.models import AnonymousUser, User
from django.db.models import Exists, OuterRef, QuerySet

from annotations.models import Case, Role
from annotations.selectors.visibility import hidden_from, studies_of
from diagnostics.models import Call, Run, Verdict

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
