"""The admin's accounts and read-only lists, and what the lists of both apps share."""

from collections.abc import Sequence
from typing import Any, TypeVar

from django import forms
from django.contrib import admin, messages
from django.contrib.admin.views.main import PAGE_VAR
from django.contrib.auth import admin as _stock_pages  # noqa: F401
from django.contrib.auth.models import Group, User
from django.core.paginator import Paginator
from django.db import connection
from django.db.models import Field, Model, QuerySet
from django.db.models.expressions import RawSQL
from django.http import HttpRequest

from annotations.models import Case, Deletion, Gold, Label, PracticeLabel, Role, Study, TraceSet
from annotations.selectors.team import blindness_warnings, studies_run_only_by
from annotations.selectors.visibility import studies_of

PAGES_AHEAD = 10
SHOW_COUNTS = "_facets"
M = TypeVar("M", bound=Model)

# Importing the stock pages has registered them.
admin.site.unregister([Group, User])


class NearPaginator(Paginator[Any]):
    """Counts only a few pages past the one on show, so that it costs the same at any length.

    The admin's "Show counts" link has it count them all.
    """

    def __init__(self, request: HttpRequest, rows: QuerySet[Any], per_page: int) -> None:
        super().__init__(rows, per_page)
        asked = request.GET.get(PAGE_VAR, "")
        number = max(int(asked[:9]), 1) if asked.isdecimal() else 1
        keys, most = rows.order_by().values("pk"), (number - 1 + PAGES_AHEAD) * per_page
        all_asked = SHOW_COUNTS in request.GET
        found = (keys if all_asked else keys[: most + 1]).count()
        self.goes_on = found > most and not all_asked
        self.count = most if self.goes_on else found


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

    def has_view_permission(self, request: HttpRequest, obj: M | None = None) -> bool:
        return self.admin_site.has_permission(request)

    def has_change_permission(self, request: HttpRequest, obj: M | None = None) -> bool:
        return False

    has_module_permission = has_view_permission
    has_add_permission = has_delete_permission = has_change_permission


@admin.register(Study)
class StudyAdmin(StudyScopedAdmin[Study]):
    study_path = "pk"
    list_display = ["name", "slug", "labels_per_case", "created_at"]


@admin.register(TraceSet)
class TraceSetAdmin(StudyScopedAdmin[TraceSet]):
    list_display = ["name", "study", "system", "base_model", "dataset", "queued"]
    list_filter = [("study", OwnStudyFilter)]


@admin.register(Case)
class CaseAdmin(StudyScopedAdmin[Case]):
    list_display = ["source_key", "question", "trace_set", "category", "status"]
    list_filter = [("study", OwnStudyFilter), "status"]
    search_fields = ["=public_id", "question"]
    list_select_related = ["trace_set"]
    sqlite_ordering = ["-study_id", "-pk"]
    exclude = ["source"]


class OfACaseAdmin(StudyScopedAdmin[M]):
    study_path = "case__study"
    # The ORM would shorten "case__id" to this table's own column, which the cases' index lacks.
    sqlite_ordering = ["-case__study_id", RawSQL("annotations_case.id", []).desc()]


@admin.register(Label)
class LabelAdmin(OfACaseAdmin[Label]):
    list_display = ["case", "annotator", "outcome", "blind_outcome", "labelled_at"]
    list_filter = [("case__study", OwnStudyFilter), "outcome"]
    list_select_related = ["case", "annotator"]


@admin.register(Gold)
class GoldAdmin(OfACaseAdmin[Gold]):
    list_display = ["case", "outcome", "resolution", "decided_at"]
    list_filter = [("case__study", OwnStudyFilter), "resolution", "outcome"]
    list_select_related = ["case"]


@admin.register(PracticeLabel)
class PracticeLabelAdmin(OfACaseAdmin[PracticeLabel]):
    list_display = ["case", "user", "outcome", "gold_outcome", "created_at"]
    list_filter = [("case__study", OwnStudyFilter)]
    list_select_related = ["case", "user"]


@admin.register(Deletion)
class DeletionAdmin(StudyScopedAdmin[Deletion]):
    list_display = ["what", "study_slug", "deleted_by", "created_at", "state"]
    exclude = ["context", "researchers", "study_key"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Deletion]:
        """Site administrators also see those of studies that are gone."""
        return (
            Deletion.objects.all() if request.user.is_superuser else super().get_queryset(request)
        )


class AccountForm(forms.ModelForm[User]):
    is_active = forms.BooleanField(
        label="Active",
        required=False,
        help_text="A deactivated account keeps its labels, and cannot sign in or use its tokens.",
    )
    is_superuser = forms.BooleanField(
        label="Site administrator",
        required=False,
        help_text="Manages accounts, and is a researcher in every study.",
    )

    def clean_is_active(self) -> bool:
        active: bool = self.cleaned_data["is_active"]
        if not active and (study := studies_run_only_by(self.instance).first()):
            raise forms.ValidationError(
                f"This is the only researcher of {study}. Make somebody else one first."
            )
        return active


@admin.register(User)
class AccountAdmin(admin.ModelAdmin[User]):
    """Roles and passwords have their own pages, whose rules this one must not undercut."""

    form = AccountForm
    fields = ["username", "roles", "is_active", "is_superuser", "date_joined", "last_login"]
    readonly_fields = ["username", "roles", "date_joined", "last_login"]
    list_display = ["username", "roles", "is_active", "is_superuser", "last_login"]
    search_fields = ["username"]
    ordering = ["username"]
    actions = None

    def get_queryset(self, request: HttpRequest) -> QuerySet[User]:
        # Django's history page looks the row up first, and so would tell who exists.
        accounts = super().get_queryset(request).prefetch_related("memberships__study")
        return accounts if request.user.is_superuser else accounts.none()

    def roles(self, user: User) -> str:
        return ", ".join(f"{each.role} in {each.study}" for each in user.memberships.all())

    def has_view_permission(self, request: HttpRequest, obj: User | None = None) -> bool:
        return request.user.is_superuser

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: User | None = None) -> bool:
        """Never their own account, so that the site keeps an administrator."""
        return request.user.is_superuser and obj != request.user

    has_module_permission = has_view_permission
    has_delete_permission = has_change_permission

    def save_model(self, request: HttpRequest, obj: User, form: AccountForm, change: bool) -> None:
        obj.save(update_fields=form.changed_data)
        for warning in blindness_warnings(obj):
            messages.warning(request, warning)

    def get_deleted_objects(
        self, objs: Sequence[User] | QuerySet[User], request: HttpRequest
    ) -> tuple[list[str], dict[str, int], set[str], list[str]]:
        """Counts what protects an account, where Django would list every label."""
        [user] = objs
        rows, counts, needed, protected = super().get_deleted_objects(objs, request)
        ties = [
            f"The role of {each.role} in {each.study}, which its Team page can take away"
            for each in user.memberships.all()
        ]
        if protected:
            ties.append(
                f"Labels, decisions or other work ({len(protected):,} records), which always "
                "stay. Deactivate the account instead."
            )
        return rows, counts, set() if ties else needed, ties
