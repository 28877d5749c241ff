"""Invitations and password resets. Issuing one returns its secret, which is not stored."""

import secrets
from collections.abc import Collection
from datetime import timedelta

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from annotations.core.errors import Conflict, Forbidden, Refused
from annotations.models import Invitation, PasswordReset, Role
from annotations.models.tokens import secret_digest
from annotations.selectors.links import (
    DeadLink,
    find_invitation,
    find_password_reset,
    reset_obstacle,
)
from annotations.selectors.visibility import Access
from annotations.services.accounts import save_account, unsaved_account
from annotations.services.team import grant_roles

INVITATION_DAYS = 7
RESET_HOURS = 24


def invite(*, access: Access, roles: Collection[Role], addressee: str = "") -> str:
    access.require(Role.RESEARCHER)
    if not roles:
        raise Refused("An invitation needs at least one role.")
    secret = _new_secret()
    Invitation.objects.create(
        study=access.study,
        roles=[role for role in Role.values if role in roles],
        addressee=addressee,
        digest=secret_digest(secret),
        issued_by=access.user,
        expires_at=timezone.now() + timedelta(days=INVITATION_DAYS),
    )
    return secret


@transaction.atomic
def revoke_invitation(*, access: Access, invitation_id: int) -> None:
    access.require(Role.RESEARCHER)
    invitations = access.study.invitations.filter(pk=invitation_id)
    invitations.filter(accepted_by=None).delete()
    if used := invitations.first():
        raise Conflict(f"{used.accepted_by} has accepted this invitation. You can remove them.")


@transaction.atomic
def accept_invitation(*, secret: str, user: User) -> None:
    invitation = find_invitation(secret)
    held = invitation.study.memberships.filter(user=user).values_list("role", flat=True)
    if set(invitation.roles) <= set(held):
        raise Conflict("You have these roles already, so the link is still good for somebody else.")
    if not Invitation.objects.filter(pk=invitation.pk, accepted_by=None).update(accepted_by=user):
        raise DeadLink
    grant_roles(study=invitation.study, user=user, roles=invitation.roles)


def sign_up(*, secret: str, name: str, password: str) -> User:
    """Accept an invitation with a new account, which is not kept if the link is dead."""
    # Hashing takes a while, and a transaction on SQLite keeps every annotator waiting.
    user = unsaved_account(name=name, password=password)
    with transaction.atomic():
        accept_invitation(secret=secret, user=save_account(user))
    return user


def issue_password_reset(*, issuer: User, user: User) -> str:
    """The link replaces any earlier one. The present password works until it is used."""
    if obstacle := reset_obstacle(issuer=issuer, user=user):
        raise Forbidden(obstacle)
    secret = _new_secret()
    PasswordReset.objects.update_or_create(
        user=user,
        defaults={
            "digest": secret_digest(secret),
            "replaces": secret_digest(user.password),
            "issued_by": issuer,
            "expires_at": timezone.now() + timedelta(hours=RESET_HOURS),
        },
    )
    return secret


def reset_password(*, secret: str, password: str) -> User:
    reset = find_password_reset(secret)
    reset.user.set_password(password)
    with transaction.atomic():
        spent, _ = PasswordReset.objects.filter(digest=reset.digest).delete()
        if not spent:
            raise DeadLink
        reset.user.save(update_fields=["password"])
    return reset.user


def _new_secret() -> str:
    # Hexadecimal, because chat programs cut a trailing hyphen or underscore off a link.
    return secrets.token_hex(20)
