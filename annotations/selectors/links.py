"""Which invitations and password resets hold. A link is only as good as its issuer's rights."""

from http import HTTPStatus

from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.contrib.auth.models import User
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from annotations.core.errors import Refused
from annotations.models import HistoryEntry, Invitation, Label, Membership, PasswordReset, Role
from annotations.models.credentials import secret_digest
from annotations.selectors.team import annotators
from annotations.selectors.visibility import Access, studies_of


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
    ).select_related("study", "issued_by", "account")


def find_invitation(secret: str) -> Invitation:
    invitation = open_invitations().filter(digest=secret_digest(secret)).first()
    if invitation is None:
        raise DeadLink
    issuer = Access(invitation.issued_by, invitation.study)
    if invitation.account and not unclaimed_accounts(issuer).contains(invitation.account):
        raise DeadLink
    return invitation


def unclaimed_accounts(access: Access) -> QuerySet[User]:
    """Accounts that an import made for the study's labels, and this researcher may hand over."""
    run = studies_of(access.user, Role.RESEARCHER)
    return annotators(access.study).filter(
        ~Exists(Membership.objects.filter(user=OuterRef("pk"))),
        ~Exists(Label.of_all_rounds.filter(annotator=OuterRef("pk")).exclude(case__study__in=run)),
        password__startswith=UNUSABLE_PASSWORD_PREFIX,
        last_login=None,
        is_active=True,
        is_superuser=False,
    )


def find_password_reset(secret: str) -> PasswordReset:
    if reset := pending_password_reset(digest=secret_digest(secret)):
        return reset
    raise DeadLink


def pending_password_reset(**which: object) -> PasswordReset | None:
    resets = PasswordReset.objects.filter(**which, expires_at__gt=timezone.now())
    reset = resets.select_related("user", "issued_by").first()
    if (
        reset is None
        or reset.replaces != secret_digest(reset.user.password)
        or reset_obstacle(issuer=reset.issued_by, user=reset.user)
    ):
        return None
    return reset


def reset_obstacle(*, issuer: User, user: User) -> str | None:
    """Why the issuer may not reset this password. Whoever holds the link can become the user."""
    if user == issuer:
        return "Change your own password on your account page."
    if user.is_superuser:
        return "An administrator's password can be reset only by whoever runs the server."
    if not user.is_active:
        return "This account is deactivated."
    run = studies_of(issuer, Role.RESEARCHER)
    work = HistoryEntry.objects.filter(actor=user)
    if user.has_usable_password():
        # Any researcher can import labels in any name, so those say nothing about its owner.
        work = work.filter(source=None).exclude(details__has_key="source")
    if (
        not user.memberships.filter(study__in=run).exists()
        or user.memberships.exclude(study__in=run).exists()
        or work.exclude(case__study__in=run).exists()
    ):
        return "This account has a part in a study that you do not run. Ask an administrator."
    return None
