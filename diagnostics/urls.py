from django.urls import path

from diagnostics.api.report import ReportView

urlpatterns = [
    path("api/v1/studies/<slug:study>/report/", ReportView.as_view(), name="api-report"),
]
