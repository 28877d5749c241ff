from django.urls import include, path

from diagnostics.api import runs
from diagnostics.api.deletions import Deletions
from diagnostics.api.report import AuditView, ReportView
from diagnostics.views.deletion import deletion, purge_deletion, undelete_deletion
from diagnostics.views.report import case_replay, plan, second_look

in_study = [
    path("runs/", runs.Runs.as_view(), name="api-runs"),
    path("runs/<int:run_id>/", runs.RunDetail.as_view(), name="api-run"),
    path("runs/<int:run_id>/pause/", runs.RunPause.as_view(), name="api-run-pause"),
    path("runs/<int:run_id>/resume/", runs.RunResume.as_view(), name="api-run-resume"),
    path("runs/<int:run_id>/retry/", runs.RunRetry.as_view(), name="api-run-retry"),
    path("runs/<int:run_id>/extend/", runs.RunExtend.as_view(), name="api-run-extend"),
    path("runs/<int:run_id>/cancel/", runs.RunCancel.as_view(), name="api-run-cancel"),
    path("runs/<int:run_id>/verdicts/", runs.Verdicts.as_view(), name="api-verdicts"),
    path("deletions/", Deletions.as_view(), name="api-deletions"),
    path("report/", ReportView.as_view(), name="api-report"),
    path("audit/", AuditView.as_view(), name="api-audit"),
]

urlpatterns = [
    path("api/v1/studies/<slug:study>/", include(in_study)),
    path("studies/<slug:study>/delete/", deletion, name="delete"),
    path("deletions/<int:deletion_id>/undelete/", undelete_deletion, name="undelete"),
    path("deletions/<int:deletion_id>/purge/", purge_deletion, name="purge"),
    path("studies/<slug:study>/second-look/", second_look, name="second-look"),
    path("studies/<slug:study>/plan/", plan, name="labelling-plan"),
    path("studies/<slug:study>/cases/<slug:case_id>/replay/", case_replay, name="case-replay"),
]
