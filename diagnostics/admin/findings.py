from django.contrib import admin

from diagnostics.admin import findings_downloads as downloads
from diagnostics.admin import findings_pages as pages
from diagnostics.admin.study_pages import StudyPagesAdmin
from diagnostics.models import Findings


@admin.register(Findings)
class FindingsAdmin(StudyPagesAdmin[Findings]):
    list_title = "Findings by study"
    routes = [
        ("", pages.topic_page, "findings"),
        ("cases/", pages.cases_page, "findings-cases"),
        ("review/", pages.review_page, "findings-review"),
        ("report.html", downloads.whole_report, "findings-report"),
        ("<slug:topic>/", pages.topic_page, "findings"),
        ("<slug:topic>/<slug:key>.<slug:suffix>", downloads.exhibit_file, "findings-file"),
    ]
