"""Accounts, their passwords and their API tokens."""

import secrets
from collections.abc import Collection
from dataclasses import dataclass

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction

from annotations.core.errors import Conflict, Refused
from annotations.models import ApiToken, Role, Study
from annotations.models.credentials import new_secret, secret_digest
from annotations.services.studies import grant_roles


@dataclass(frozen=True)
class Account:
    user: User
    created: bool
    generated_password: str | None


@transaction.atomic
def add_user(
    *,
    name: str,
    study: Study | None = None,
    roles: Collection[Role] = (),
    admin: bool = False,
    password: str | None = None,
) -> Account:
    """Create an account or add to one. No role is ever taken away.

    Without `password`, an account keeps the one it has, and gets a generated one if it has none.
    """
    if password == "":
        raise Refused("The password is empty.")
    known = User.objects.filter(username=User.normalize_username(name)).first()
    user = known or account_named(name)
    generated = None
    if password is None and not user.has_usable_password():
        password = generated = secrets.token_hex(10)
    # Hashing the same password afresh would sign the person out everywhere.
    if password and not (user.has_usable_password() and user.check_password(password)):
        user.set_password(password)
        save_password(user)
    if admin:
        user.is_superuser = True
    user.save()
    if study:
        grant_roles(study=study, user=user, roles=roles)
    return Account(user, created=known is None, generated_password=generated)


@transaction.atomic
def save_password(user: User) -> None:
    """Store the password that was set on `user`, which ends the account's sessions.

    A reset link may have been used by its issuer, so the tokens made under its password go too.
    """
    user.save(update_fields=["password"])
    if user.used_resets.filter(password_replaced=False).update(password_replaced=True):
        user.api_tokens.all().delete()


def unsaved_account(*, name: str, password: str | None = None) -> User:
    """A valid new account. Nobody can sign in to one that has no password."""
    user = User(username=User.normalize_username(name))
    user.set_password(password)
    try:
        user.clean_fields()
    except ValidationError:
        raise Refused(
            f"{name!r} cannot be a username. Use up to 150 letters, digits and @ . + - _"
        ) from None
    if twin := User.objects.filter(username__iexact=user.username).first():
        raise Conflict(f"There is already an account called {twin.username!r}.")
    return user


def account_named(name: str) -> User:
    return User.objects.filter(username=name).first() or save_account(unsaved_account(name=name))


def save_account(user: User) -> User:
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
