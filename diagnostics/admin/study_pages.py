"""What findings and the audit share: a list of studies that leads to pages of their own."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern, path, reverse
from django.utils.html import format_html

from annotations.admin.scoped import StudyScopedAdmin
from annotations.models import Study

S = TypeVar("S", bound=Study)
Route = tuple[str, Callable[..., Any], str]


class StudyPagesAdmin(StudyScopedAdmin[S]):
    list_title: str
    routes: Sequence[Route]
    """Path below the study, view and name. The list links to the first."""

    study_path = "pk"
    list_display = ["study", "slug", "created_at"]
    list_display_links = None

    @admin.display(ordering="name")
    def study(self, study: S) -> str:
        url = reverse(f"admin:{self.routes[0][2]}", args=[study.slug])
        return format_html('<a href="{}">{}</a>', url, study.name)

    def changelist_view(
        self, request: HttpRequest, extra_context: dict[str, Any] | None = None
    ) -> HttpResponse:
        return super().changelist_view(request, {"title": self.list_title})

    def get_urls(self) -> list[URLPattern]:
        guard = self.admin_site.admin_view
        listing = f"diagnostics_{self.opts.model_name}_changelist"
        return [
            path("", guard(self.changelist_view), name=listing),
            *(path(f"<slug:study>/{at}", guard(view), name=name) for at, view, name in self.routes),
        ]
