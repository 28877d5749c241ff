"""Ties columns to the enums of the core."""

from collections.abc import Iterable

from django.db import models


def choices_of(members: Iterable[str]) -> list[tuple[str, str]]:
    return [
        (str(member), getattr(member, "display", None) or member.replace("_", " ").capitalize())
        for member in members
    ]


def one_of(column: str, members: Iterable[str]) -> models.CheckConstraint:
    return models.CheckConstraint(
        name=f"%(app_label)s_%(class)s_known_{column}",
        condition=models.Q(**{f"{column}__in": [str(member) for member in members]}),
    )
