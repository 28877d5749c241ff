from typing import Any

from django.contrib import admin, messages
from django.db.models import JSONField
from django.forms import ModelForm, Textarea
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern, path
from django.views.decorators.http import require_POST

from annotations.core.errors import Forbidden, Refused
from annotations.forms.editing import EditForm
from diagnostics.models import Judge
from diagnostics.selectors.runs import runs_needing
from diagnostics.services.judges import check_judge, save_judge


class JudgeForm(EditForm, ModelForm[Judge]):
    pass


@admin.register(Judge)
class JudgeAdmin(admin.ModelAdmin[Judge]):
    """Researchers look. A judge decides where a key is sent, so only site administrators edit."""

    list_display = ["name", "provider", "model", "concurrency", "prompt_price", "completion_price"]
    actions = None
    form = JudgeForm
    formfield_overrides = {JSONField: {"widget": Textarea({"rows": 3})}}
    fieldsets = [
        (None, {"fields": ["name", "provider", "model", "base_url", "key_env"]}),
        (
            "Prices per million tokens",
            {
                "fields": ["prompt_price", "completion_price", "cached_price", "cache_write_price"],
                "description": "Estimates, spend and spending caps need the first two. "
                "Use one currency for all judges.",
            },
        ),
        (
            "Limits",
            {"fields": ["context_tokens", "reply_tokens", "concurrency", "timeout_seconds"]},
        ),
        ("Sampling", {"fields": ["temperature", "extra_body"]}),
    ]

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(require_POST(self.test_view))
        return [path("<int:pk>/test/", view, name="diagnostics_judge_test"), *super().get_urls()]

    def test_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        if not self.has_change_permission(request):
            raise Forbidden("Only site administrators can test a judge.")
        judge = get_object_or_404(Judge, pk=pk)
        try:
            seconds = check_judge(judge=judge)
        except Refused as refusal:
            messages.error(request, f"The test failed. {refusal}")
        else:
            messages.success(request, f"The judge {judge} gave a valid reply in {seconds:.1f} s.")
        return redirect("admin:diagnostics_judge_change", pk)

    def changelist_view(
        self, request: HttpRequest, extra_context: dict[str, Any] | None = None
    ) -> HttpResponse:
        why = "Ask a site administrator to add or change a judge: it decides where a key is sent."
        note = {} if self.has_add_permission(request) else {"subtitle": why}
        return super().changelist_view(request, note)

    def render_delete_form(self, request: HttpRequest, context: dict[str, Any]) -> HttpResponse:
        if runs := runs_needing(context["object"]):
            named = ", ".join(f"{run} ({run.study})" for run in runs)
            messages.warning(
                request, f"Without this judge, these runs cannot be resumed or retried: {named}."
            )
        return super().render_delete_form(request, context)

    def save_model(
        self, request: HttpRequest, obj: Judge, form: ModelForm[Judge], change: bool
    ) -> None:
        save_judge(judge=obj)

    def get_fieldsets(self, request: HttpRequest, obj: Judge | None = None) -> Any:
        seen = [(None, {"fields": ["seen"], "classes": ["hidden"]})]
        return [*self.fieldsets, *seen] if self.has_change_permission(request) else self.fieldsets

    def get_readonly_fields(self, request: HttpRequest, obj: Judge | None = None) -> list[str]:
        # Runs refer to a judge by its name.
        return ["name"] if obj else []

    def has_view_permission(self, request: HttpRequest, obj: Judge | None = None) -> bool:
        return self.admin_site.has_permission(request)

    def has_change_permission(self, request: HttpRequest, obj: Judge | None = None) -> bool:
        return request.user.is_superuser

    has_module_permission = has_view_permission
    has_add_permission = has_delete_permission = has_change_permission
