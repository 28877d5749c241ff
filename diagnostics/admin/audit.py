from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from diagnostics.admin.study_pages import StudyPagesAdmin
from diagnostics.models import SycophancyAudit
from diagnostics.views.audit import audit_cases, audit_document, audit_file, audit_page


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
