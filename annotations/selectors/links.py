"""Which invitations and password resets hold. A link is only as good as its issuer's rights."""

from http import HTTPStatus

from django.contrib.auth.models import User
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from annotations.core.errors import Refused
from annotations.models import Invitation, Label, Membership, PasswordReset, Role
from annotations.models.tokens import secret_digest
from annotations.selectors.visibility import studies_of


class DeadLink(Refused):
    status = HTTPStatus.GONE

    def __init__(self) -> None:
        super().__init__(
            "This link has been used, has expired or was withdrawn. If it was you who used it, "
            "sign in. Otherwise ask a researcher of the study for a new one."
        )


def open_invitations() -> QuerySet[Invitation]:
    runs_study = Membership.objects.filter(
        study=OuterRef("study"), user=OuterRef("issued_by"), role=Role.RESEARCHER
    )
    return Invitation.objects.filter(
        Exists(runs_study) | Q(issued_by__is_superuser=True),
        issued_by__is_active=True,
        accepted_by=None,
        expires_at__gt=timezone.now(),
    ).select_related("study", "issued_by")


def find_invitation(secret: str) -> Invitation:
    if invitation := open_invitations().filter(digest=secret_digest(secret)).first():
        return invitation
    raise DeadLink


def find_password_reset(secret: str) -> PasswordReset:
    resets = PasswordReset.objects.filter(expires_at__gt=timezone.now())
    reset = resets.filter(digest=secret_digest(secret)).select_related("user", "issued_by").first()
    if (
        reset is None
        or reset.replaces != secret_digest(reset.user.password)
        or reset_obstacle(issuer=reset.issued_by, user=reset.user)
    ):
        raise DeadLink
    return reset


def reset_obstacle(*, issuer: User, user: User) -> str | None:
    """Why the issuer may not reset this password. Whoever holds the link can become the user."""
    if user == issuer:
        return "Change your own password on your account page."
    if user.is_superuser:
        return "An administrator's password is reset on the server, with `memeval add_user`."
    if not user.is_active:
        return "This account is deactivated."
    run = studies_of(issuer, Role.RESEARCHER)
    if (
        not user.memberships.filter(study__in=run).exists()
        or user.memberships.exclude(study__in=run).exists()
        or Label.objects.filter(annotator=user).exclude(case__study__in=run).exists()
    ):
        return "This account has a part in a study that you do not run. Ask an administrator."
    return None
