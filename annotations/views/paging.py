"""Pages of a list that is never counted, so that the first costs the same at any length."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from django.db.models import QuerySet
from django.http import HttpRequest

Row = TypeVar("Row")

PAGE_SIZE = 50


@dataclass(frozen=True)
class Page(Generic[Row]):
    rows: list[Row]
    number: int
    previous: int | None
    next: int | None


def page_of(request: HttpRequest, rows: QuerySet[Any, Row] | list[Row]) -> Page[Row]:
    asked = request.GET.get("page", "")
    number = max(int(asked[:7]), 1) if asked.isdecimal() else 1
    found = list(rows[(number - 1) * PAGE_SIZE : number * PAGE_SIZE + 1])
    more = len(found) > PAGE_SIZE
    return Page(found[:PAGE_SIZE], number, number - 1 or None, number + 1 if more else None)
