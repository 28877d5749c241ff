from collections.abc import Callable
from typing import Any

from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern, path, reverse
from django.utils.html import format_html

from annotations.admin.scoped import StudyScopedAdmin
from diagnostics.admin import findings_downloads as downloads
from diagnostics.admin import findings_pages as pages
from diagnostics.models import Findings


@admin.register(Findings)
class FindingsAdmin(StudyScopedAdmin[Findings]):
    study_path = "pk"
    list_display = ["study", "slug", "created_at"]
    list_display_links = None

    @admin.display(ordering="name")
    def study(self, study: Findings) -> str:
        url = reverse("admin:findings", args=[study.slug])
        return format_html('<a href="{}">{}</a>', url, study.name)

    def changelist_view(
        self, request: HttpRequest, extra_context: dict[str, Any] | None = None
    ) -> HttpResponse:
        return super().changelist_view(request, {"title": "Findings by study"})

    def get_urls(self) -> list[URLPattern]:
        routes: list[tuple[str, Callable[..., Any], str]] = [
            ("", self.changelist_view, "diagnostics_findings_changelist"),
            ("<slug:study>/", pages.topic_page, "findings"),
            ("<slug:study>/cases/", pages.cases_page, "findings-cases"),
            ("<slug:study>/review/", pages.review_page, "findings-review"),
            ("<slug:study>/report.html", downloads.whole_report, "findings-report"),
            ("<slug:study>/<slug:topic>/", pages.topic_page, "findings"),
            (
                "<slug:study>/<slug:topic>/<slug:key>.<slug:suffix>",
                downloads.exhibit_file,
                "findings-file",
            ),
        ]
        return [
            path(route, self.admin_site.admin_view(view), name=name) for route, view, name in routes
        ]
