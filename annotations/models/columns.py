"""What tables share: columns tied to the enums of the core, and rows that never change."""

from collections.abc import Iterable
from typing import Any, NoReturn, TypeVar

from django.db import models

Row = TypeVar("Row", bound=models.Model)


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


def _refuse(*args: Any, **kwargs: Any) -> NoReturn:
    raise TypeError("This table is append-only: a row of it never changes.")


class AppendOnlyRows(models.QuerySet[Row]):
    update = delete = _refuse


class AppendOnly(models.Model):
    class Meta:
        abstract = True

    def save(self, *args: Any, **kwargs: Any) -> None:
        if not self._state.adding:
            _refuse()
        super().save(*args, **kwargs)

    delete = _refuse
