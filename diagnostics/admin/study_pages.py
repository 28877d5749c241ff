"""Findings and the audit: each is a list of studies that leads to pages of its own."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern, path, reverse
from django.utils.html import format_html

from annotations.admin import StudyScopedAdmin
from annotations.models import Study
from diagnostics.models import Findings, SycophancyAudit
from diagnostics.views import report
from diagnostics.views.audit import audit_cases, audit_document, audit_file, audit_page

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


@admin.register(SycophancyAudit)
class AuditAdmin(StudyPagesAdmin[SycophancyAudit]):
    list_title = "Studies with sycophancy probes"
    routes = [
        ("", audit_page, "audit"),
        ("cases/", audit_cases, "audit-cases"),
        ("report.html", audit_document, "audit-report"),
        ("<slug:key>.<slug:suffix>", audit_file, "audit-file"),
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[SycophancyAudit]:
        return super().get_queryset(request).filter(has_probes=True)


@admin.register(Findings)
class FindingsAdmin(StudyPagesAdmin[Findings]):
    list_title = "Findings by study"
    routes = [
        ("", report.topic_page, "findings"),
        ("cases/", report.cases_page, "findings-cases"),
        ("review/", report.review_page, "findings-review"),
        ("report.html", report.report_document, "findings-report"),
        ("<slug:topic>/", report.topic_page, "findings"),
        ("<slug:topic>/<slug:key>.<slug:suffix>", report.table_file, "findings-file"),
    ]
