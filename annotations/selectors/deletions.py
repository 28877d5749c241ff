"""Deletions that can still be taken back."""

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.utils import timezone

from annotations.core.errors import Refused
from annotations.core.importing.files import storable
from annotations.models import Deletion
from annotations.models.deletions import HELD_FOR


def held_deletions() -> QuerySet[Deletion]:
    """The latest comes first."""
    held = Deletion.objects.filter(state=Deletion.State.HELD)
    return held.filter(created_at__gt=timezone.now() - HELD_FOR).order_by("-pk")


def held_under(slug: str) -> QuerySet[Deletion]:
    if held := held_deletions().filter(study_slug=storable(slug)):
        return held
    raise Refused(
        f"Nothing that was deleted from {slug!r} is held. Deletions are held for 30 days."
    )


def deleted_studies(user: User) -> QuerySet[Deletion]:
    """Those that the person ran."""
    whole = held_deletions().filter(context__whole_study=True)
    return whole if user.is_superuser else whole.filter(researchers=user)
