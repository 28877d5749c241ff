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
    previous: str | None
    next: str | None
    """Query strings."""


def page_of(
    request: HttpRequest,
    rows: QuerySet[Any, Row] | list[Row],
    parameter: str = "page",
    size: int = PAGE_SIZE,
) -> Page[Row]:
    """Each list on a page needs a `parameter` of its own."""

    def address(number: int) -> str:
        query = request.GET.copy()
        query[parameter] = str(number)
        return f"?{query.urlencode()}"

    asked = request.GET.get(parameter, "")
    number = max(int(asked[:7]), 1) if asked.isdecimal() else 1
    found = list(rows[(number - 1) * size : number * size + 1])
    previous = address(number - 1) if number > 1 else None
    following = address(number + 1) if len(found) > size else None
    return Page(found[:size], number, previous, following)
