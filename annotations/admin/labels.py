from django.contrib import admin

from annotations.admin.scoped import OwnStudyFilter, StudyScopedAdmin
from annotations.models import Case, Gold, Label, PracticeLabel, Study, TraceSet


@admin.register(Study)
class StudyAdmin(StudyScopedAdmin[Study]):
    study_path = "pk"
    list_display = ["name", "slug", "labels_per_case", "created_at"]


@admin.register(TraceSet)
class TraceSetAdmin(StudyScopedAdmin[TraceSet]):
    list_display = ["name", "study", "system", "base_model", "dataset", "queued"]
    list_filter = [("study", OwnStudyFilter)]


@admin.register(Case)
class CaseAdmin(StudyScopedAdmin[Case]):
    list_display = ["source_key", "question", "trace_set", "category", "status"]
    list_filter = [("study", OwnStudyFilter), "status"]
    search_fields = ["=public_id", "question"]
    exclude = ["source"]


@admin.register(Label)
class LabelAdmin(StudyScopedAdmin[Label]):
    study_path = "case__study"
    list_display = ["case", "annotator", "outcome", "blind_outcome", "labelled_at"]
    list_filter = [("case__study", OwnStudyFilter), "outcome"]


@admin.register(Gold)
class GoldAdmin(StudyScopedAdmin[Gold]):
    study_path = "case__study"
    list_display = ["case", "outcome", "resolution", "decided_at"]
    list_filter = [("case__study", OwnStudyFilter), "resolution", "outcome"]


@admin.register(PracticeLabel)
class PracticeLabelAdmin(StudyScopedAdmin[PracticeLabel]):
    study_path = "case__study"
    list_display = ["case", "user", "outcome", "gold_outcome", "created_at"]
    list_filter = [("case__study", OwnStudyFilter)]
