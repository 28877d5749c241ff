from django.contrib import admin

from diagnostics.admin.study_pages import StudyPagesAdmin
from diagnostics.models import Findings
from diagnostics.views import downloads, report


@admin.register(Findings)
class FindingsAdmin(StudyPagesAdmin[Findings]):
    list_title = "Findings by study"
    routes = [
        ("", report.topic_page, "findings"),
        ("cases/", report.cases_page, "findings-cases"),
        ("review/", report.review_page, "findings-review"),
        ("report.html", downloads.report_document, "findings-report"),
        ("<slug:topic>/", report.topic_page, "findings"),
        ("<slug:topic>/<slug:key>.<slug:suffix>", downloads.table_file, "findings-file"),
    ]
