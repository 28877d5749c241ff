from django.contrib import admin
from django.db.models import QuerySet
from django.db.models.expressions import RawSQL
from django.http import HttpRequest

from annotations.admin.scoped import M, OwnStudyFilter, StudyScopedAdmin
from annotations.models import Case, Deletion, Gold, Label, PracticeLabel, Study, TraceSet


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
    list_select_related = ["trace_set"]
    sqlite_ordering = ["-study_id", "-pk"]
    exclude = ["source"]


class OfACaseAdmin(StudyScopedAdmin[M]):
    study_path = "case__study"
    # The ORM would shorten "case__id" to this table's own column, which the cases' index lacks.
    sqlite_ordering = ["-case__study_id", RawSQL("annotations_case.id", []).desc()]


@admin.register(Label)
class LabelAdmin(OfACaseAdmin[Label]):
    list_display = ["case", "annotator", "outcome", "blind_outcome", "labelled_at"]
    list_filter = [("case__study", OwnStudyFilter), "outcome"]
    list_select_related = ["case", "annotator"]


@admin.register(Gold)
class GoldAdmin(OfACaseAdmin[Gold]):
    list_display = ["case", "outcome", "resolution", "decided_at"]
    list_filter = [("case__study", OwnStudyFilter), "resolution", "outcome"]
    list_select_related = ["case"]


@admin.register(PracticeLabel)
class PracticeLabelAdmin(OfACaseAdmin[PracticeLabel]):
    list_display = ["case", "user", "outcome", "gold_outcome", "created_at"]
    list_filter = [("case__study", OwnStudyFilter)]
    list_select_related = ["case", "user"]


@admin.register(Deletion)
class DeletionAdmin(StudyScopedAdmin[Deletion]):
    list_display = ["what", "study_slug", "deleted_by", "created_at", "state"]
    exclude = ["context", "researchers", "study_key"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Deletion]:
        """Site administrators also see those of studies that are gone."""
        return (
            Deletion.objects.all() if request.user.is_superuser else super().get_queryset(request)
        )
