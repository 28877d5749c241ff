"""Accounts, passwords, API tokens, invitations and password resets.

Issuing a link returns its secret, which is not stored.
"""

from collections.abc import Collection
from datetime import timedelta

from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.utils import timezone

from annotations.core.errors import Conflict, Forbidden, Refused
from annotations.models import ApiToken, Invitation, PasswordReset, Role
from annotations.models.credentials import new_secret, secret_digest
from annotations.selectors import links
from annotations.selectors.visibility import Access
from annotations.services.studies import grant_roles

INVITATION_DAYS = 7
RESET_HOURS = 24


@transaction.atomic
def add_user(*, name: str, admin: bool = False, password: str | None = None) -> User:
    """Create an account or add to one. Without `password`, it keeps any that it has."""
    if password == "":
        raise Refused("The password is empty.")
    user = account_named(name)
    # Hashing the same password afresh would sign the person out everywhere.
    if password and not (user.has_usable_password() and user.check_password(password)):
        user.set_password(password)
        save_password(user)
    user.is_superuser |= admin
    user.save()
    return user


@transaction.atomic
def save_password(user: User) -> None:
    """Store the password that was set on `user`, which ends the account's sessions.

    A reset link may have been used by its issuer, so the tokens made under its password go too.
    """
    user.save(update_fields=["password"])
    if user.used_resets.filter(password_replaced=False).update(password_replaced=True):
        user.api_tokens.all().delete()


def unsaved_account(*, name: str) -> User:
    """A valid new account. Nobody can sign in to it until it has a password."""
    user = User(username=User.normalize_username(name), password=make_password(None))
    try:
        user.clean_fields()
    except ValidationError:
        raise Refused(
            f"{name!r} cannot be a username. Use up to 150 letters, digits and @ . + - _"
        ) from None
    if twin := User.objects.filter(username__iexact=user.username).first():
        raise Conflict(f"There is already an account called {twin.username!r}.")
    return user


def find_account(name: str) -> User | None:
    return User.objects.filter(username=User.normalize_username(name)).first()


def account_named(name: str) -> User:
    return find_account(name) or _new_account(name)


def _new_account(name: str) -> User:
    user = unsaved_account(name=name)
    try:
        user.save()
    except IntegrityError:
        raise Conflict(f"There is already an account called {user.username!r}.") from None
    return user


def create_token(*, user: User, name: str) -> str:
    """Returns the token itself, which is not stored and cannot be shown again."""
    token = new_secret()
    ApiToken.objects.create(user=user, name=name, digest=secret_digest(token))
    return token


def revoke_token(*, user: User, token_id: int) -> None:
    user.api_tokens.filter(pk=token_id).delete()


def invite(
    *, access: Access, roles: Collection[Role], addressee: str = "", account: User | None = None
) -> str:
    access.require(Role.RESEARCHER)
    if not roles:
        raise Refused("An invitation needs at least one role.")
    if account and not links.unclaimed_accounts(access).contains(account):
        raise Forbidden(f"The account {account} is not yours to hand over.")
    secret = new_secret()
    Invitation.objects.create(
        study=access.study,
        roles=[role for role in Role.values if role in roles],
        addressee=addressee,
        account=account,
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
    invitation = links.find_invitation(secret)
    if invitation.account not in (None, user):
        raise Forbidden(f"This invitation is for {invitation.account}.")
    held = invitation.study.memberships.filter(user=user).values_list("role", flat=True)
    if set(invitation.roles) <= set(held):
        raise Conflict("You have these roles already, so the link is still good for somebody else.")
    if not Invitation.objects.filter(pk=invitation.pk, accepted_by=None).update(accepted_by=user):
        raise links.DeadLink
    grant_roles(study=invitation.study, user=user, roles=invitation.roles)


def sign_up(*, secret: str, name: str, password: str) -> User:
    """Accept an invitation with the account that it hands over, or else a new one of that name."""
    # Hashing takes a while, and a transaction on SQLite keeps every annotator waiting.
    hashed = make_password(password)
    with transaction.atomic():
        user = links.find_invitation(secret).account or _new_account(name)
        accept_invitation(secret=secret, user=user)
        # Of two invitations to one account that are accepted at once, only the first holds.
        if not User.objects.filter(pk=user.pk, password=user.password).update(password=hashed):
            raise links.DeadLink
    user.password = hashed
    return user


def issue_password_reset(*, issuer: User, user: User) -> str:
    """The link replaces any earlier one. The present password works until it is used."""
    if obstacle := links.reset_obstacle(issuer=issuer, user=user):
        raise Forbidden(obstacle)
    secret = new_secret()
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
    """Whoever had the account before is left with no session and no token."""
    reset = links.find_password_reset(secret)
    reset.user.set_password(password)
    with transaction.atomic():
        spent, _ = PasswordReset.objects.filter(digest=reset.digest).delete()
        if not spent:
            raise links.DeadLink
        save_password(reset.user)
        reset.user.api_tokens.all().delete()
        reset.user.used_resets.create(issued_by=reset.issued_by.username)
    return reset.user
