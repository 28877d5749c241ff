from django.conf import settings
from django.db import models
from django.utils import timezone

from annotations.core.labelling.assessment import Assessment
from annotations.core.taxonomy import Outcome
from annotations.models.cases import Case
from annotations.models.columns import AppendOnly, AppendOnlyRows, choices_of
from annotations.models.sources import Source


class HistoryEntry(AppendOnly):
    """One thing that happened to a case. A label's revisions and a discussion are such entries."""

    class Kind(models.TextChoices):
        LABELLED = "labelled"
        REVISED = "revised", "Revised while blind"
        WITHDRAWN = "withdrawn", "Withdrew the label"
        POSITION = "position", "Took the position"
        COMMENT = "comment", "Commented"
        ADJUDICATED = "adjudicated", "Decided"
        IMPORTED = "imported", "Imported as gold"
        REOPENED = "reopened"
        SETTLED = "settled", "Became gold"
        UNSETTLED = "unsettled", "Ceased to be gold"
        IMPORT_UNDONE = "import_undone", "An import was undone"

    case = models.ForeignKey(Case, models.PROTECT, related_name="history")
    kind = models.CharField(max_length=20, choices=Kind)
    actor = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    outcome = models.CharField(max_length=12, choices=choices_of(Outcome), blank=True)
    text = models.TextField(blank=True)
    details = models.JSONField(default=dict)
    source = models.ForeignKey(
        Source, models.PROTECT, null=True, related_name="+", help_text="The import that wrote it."
    )
    created_at = models.DateTimeField(default=timezone.now)

    objects = AppendOnlyRows["HistoryEntry"].as_manager()

    class Meta:
        verbose_name_plural = "history"

    def __str__(self) -> str:
        return f"{self.get_kind_display()} {self.outcome}".strip()

    @property
    def assessment(self) -> Assessment:
        """That of a label's revision, or of a decision."""
        return Assessment(outcome=self.outcome, note=self.text, **self.details)
