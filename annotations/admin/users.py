"""Accounts. Roles and passwords have their own pages, whose rules this one must not undercut."""

from collections.abc import Sequence

from django import forms
from django.contrib import admin, messages
from django.contrib.auth import admin as _stock_pages  # noqa: F401
from django.contrib.auth.models import Group, User
from django.db.models import QuerySet
from django.http import HttpRequest

from annotations.selectors.team import blindness_warnings, studies_run_only_by

# Importing the stock pages has registered them.
admin.site.unregister([Group, User])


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
