"""Secrets that let their bearer in: links and API tokens. Only their digests are stored."""

import secrets
from hashlib import sha256

from django.contrib.auth.models import User
from django.db import models

from annotations.models.studies import Study


def new_secret() -> str:
    # Hexadecimal, because chat programs cut a trailing hyphen or underscore off a link.
    return secrets.token_hex(20)


def secret_digest(secret: str) -> str:
    """What is stored in place of a random secret. Being random, it needs no salt or stretching."""
    return sha256(secret.encode(errors="replace")).hexdigest()


class ApiToken(models.Model):
    user = models.ForeignKey(User, models.CASCADE, related_name="api_tokens")
    name = models.CharField(max_length=100)
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.name


class SecretLink(models.Model):
    digest = models.CharField(max_length=64, unique=True)
    issued_by = models.ForeignKey(User, models.CASCADE, related_name="+")
    expires_at = models.DateTimeField()

    class Meta:
        abstract = True


class Invitation(SecretLink):
    study = models.ForeignKey(Study, models.CASCADE, related_name="invitations")
    roles = models.JSONField()
    addressee = models.CharField(max_length=100, blank=True)
    accepted_by = models.ForeignKey(User, models.CASCADE, null=True, related_name="+")
    account = models.ForeignKey(
        User,
        models.CASCADE,
        null=True,
        related_name="+",
        help_text="An account that an import made, which whoever accepts takes as their own.",
    )

    def __str__(self) -> str:
        return f"Invitation to {self.study}"


class PasswordReset(SecretLink):
    user = models.OneToOneField(User, models.CASCADE, related_name="+")
    replaces = models.CharField(
        max_length=64,
        help_text="A digest of the password's hash, so that any change ends the link.",
    )

    def __str__(self) -> str:
        return f"Password reset for {self.user}"


class UsedPasswordReset(models.Model):
    """What the account's owner is shown of a reset link after its use."""

    user = models.ForeignKey(User, models.CASCADE, related_name="used_resets")
    issued_by = models.CharField(max_length=150, help_text="A name, which outlasts its account.")
    used_at = models.DateTimeField(auto_now_add=True)
    password_replaced = models.BooleanField(default=False)

    def __str__(self) -> str:
        return f"Used password reset for {self.user}"
