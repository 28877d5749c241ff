from django.urls import path

from annotations.api import gold, labelling

urlpatterns = [
    path("studies/<slug:study>/next/", labelling.NextCase.as_view(), name="api-next"),
    path("studies/<slug:study>/gold.csv", gold.GoldCsv.as_view(), name="api-gold-csv"),
    path("cases/<slug:case_id>/", labelling.CaseDetail.as_view(), name="api-case"),
    path("cases/<slug:case_id>/label/", labelling.CaseLabel.as_view(), name="api-label"),
    path("cases/<slug:case_id>/decision/", labelling.CaseDecision.as_view(), name="api-decision"),
]
