from functools import cached_property
from typing import Any

from django.contrib.admin.views.main import PAGE_VAR
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpRequest

PAGES_AHEAD = 10
SHOW_COUNTS = "_facets"


class NearPaginator(Paginator[Any]):
    """Counts only a few pages past the one on show, so that it costs the same at any length.

    The admin's "Show counts" link has it count them all.
    """

    def __init__(self, request: HttpRequest, rows: QuerySet[Any], per_page: int) -> None:
        super().__init__(rows, per_page)
        asked = request.GET.get(PAGE_VAR, "")
        number = max(int(asked[:9]), 1) if asked.isdecimal() else 1
        self._rows = rows.order_by().values("pk")
        self._most = None if SHOW_COUNTS in request.GET else (number - 1 + PAGES_AHEAD) * per_page

    @cached_property
    def count(self) -> int:
        return self._found - self.goes_on

    @property
    def goes_on(self) -> bool:
        """Whether there are more rows than `count`."""
        return self._most is not None and self._found > self._most

    @cached_property
    def _found(self) -> int:
        return (self._rows if self._most is None else self._rows[: self._most + 1]).count()
