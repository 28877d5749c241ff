from collections.abc import Sequence
from typing import Any, TypeVar

from django.contrib import admin
from django.db import connection
from django.db.models import Field, Model, QuerySet
from django.http import HttpRequest

from annotations.admin.paging import NearPaginator
from annotations.models import Role
from annotations.selectors.visibility import studies_of

M = TypeVar("M", bound=Model)


class OwnStudyFilter(admin.RelatedFieldListFilter):
    """A filter on a study that lists only the researcher's own."""

    def field_choices(
        self, field: "Field[Any, Any]", request: HttpRequest, model_admin: admin.ModelAdmin[Any]
    ) -> list[tuple[str, Any]]:
        return [(str(study.pk), study.name) for study in studies_of(request.user, Role.RESEARCHER)]


class StudyScopedAdmin(admin.ModelAdmin[M]):
    """Read-only, and limited to the researcher's own studies. Writes go through services."""

    study_path = "study"
    show_full_result_count = False
    sqlite_ordering: Sequence[Any] = ()
    """That of the index by which SQLite finds the rows. For any other, it would sort them all."""

    def get_queryset(self, request: HttpRequest) -> QuerySet[M]:
        # A list, so that the planner knows how many rows the studies have.
        own = list(studies_of(request.user, Role.RESEARCHER).values_list("pk", flat=True))
        return super().get_queryset(request).filter(**{f"{self.study_path}__in": own})

    def get_ordering(self, request: HttpRequest) -> list[Any]:
        return list(self.sqlite_ordering) if connection.vendor == "sqlite" else []

    def get_paginator(
        self, request: HttpRequest, queryset: QuerySet[M], per_page: int, *arguments: Any, **_: Any
    ) -> NearPaginator:
        return NearPaginator(request, queryset, per_page)

    def has_module_permission(self, request: HttpRequest) -> bool:
        return self.admin_site.has_permission(request)

    def has_view_permission(self, request: HttpRequest, obj: M | None = None) -> bool:
        return self.admin_site.has_permission(request)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: M | None = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: M | None = None) -> bool:
        return False
