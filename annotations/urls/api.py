from django.urls import include, path

from annotations.api import cases, gold, imports, labelling, studies

in_study = [
    path("", studies.StudyDetail.as_view(), name="api-study"),
    path("sets/", studies.TraceSets.as_view(), name="api-sets"),
    path("sets/<int:set_id>/", studies.TraceSetDetail.as_view(), name="api-set"),
    path("uploads/", imports.Uploads.as_view(), name="api-uploads"),
    path("uploads/<uuid:upload_id>/", imports.UploadDetail.as_view(), name="api-upload"),
    path("imports/", imports.Imports.as_view(), name="api-imports"),
    path("next/", labelling.NextCase.as_view(), name="api-next"),
    path("cases/", cases.Cases.as_view(), name="api-cases"),
    path("labels/", cases.Labels.as_view(), name="api-labels"),
    path("rounds/", studies.Rounds.as_view(), name="api-rounds"),
    path("gold/", cases.Gold.as_view(), name="api-gold"),
    path("gold.csv", gold.GoldCsv.as_view(), name="api-gold-csv"),
    path("releases/", gold.Releases.as_view(), name="api-releases"),
    path("releases/<release:name>/", gold.ReleaseDetail.as_view(), name="api-release"),
    path("releases/<release:name>/archive.zip", gold.ReleaseArchive.as_view(), name="api-archive"),
]

urlpatterns = [
    path("studies/", studies.Studies.as_view(), name="api-studies"),
    path("studies/<slug:study>/", include(in_study)),
    path("cases/<slug:case_id>/", labelling.CaseDetail.as_view(), name="api-case"),
    path("cases/<slug:case_id>/label/", labelling.CaseLabel.as_view(), name="api-label"),
    path("cases/<slug:case_id>/decision/", labelling.CaseDecision.as_view(), name="api-decision"),
]
