from typing import Any, TypeVar

from django.contrib import admin
from django.db.models import Field, Model, QuerySet
from django.http import HttpRequest

from annotations.models import Role
from annotations.selectors.visibility import is_researcher, studies_of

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

    def get_queryset(self, request: HttpRequest) -> QuerySet[M]:
        own = studies_of(request.user, Role.RESEARCHER)
        return super().get_queryset(request).filter(**{f"{self.study_path}__in": own})

    def has_module_permission(self, request: HttpRequest) -> bool:
        return is_researcher(request.user)

    def has_view_permission(self, request: HttpRequest, obj: M | None = None) -> bool:
        return is_researcher(request.user)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: M | None = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: M | None = None) -> bool:
        return False
