import uuid
from pathlib import Path

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone
from pydantic import TypeAdapter

from annotations.core.importing.inputs import ImportReport
from annotations.models.jobs import Job
from annotations.models.sources import Source
from annotations.models.studies import Study

REPORT = TypeAdapter(ImportReport)


class Upload(models.Model):
    """Files sent by a browser or a script, on their way from a preview to an import."""

    class State(models.TextChoices):
        CHECKING = "checking"
        READY = "ready", "Checked, not imported"
        IMPORTING = "importing"
        DONE = "done", "Imported"
        REFUSED = "refused"

    study = models.ForeignKey(Study, models.CASCADE, related_name="uploads")
    uploaded_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    token = models.UUIDField(default=uuid.uuid4, unique=True)
    names = models.JSONField(help_text="The files' own names. On disk they are numbered.")
    kind = models.CharField(max_length=20, choices=Source.Kind, blank=True)
    format = models.TextField(blank=True)
    choices = models.JSONField(default=dict, help_text="Where the files go, and as what.")
    state = models.CharField(max_length=10, choices=State, default=State.CHECKING)
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    percent = models.PositiveSmallIntegerField(default=0)
    stored_report = models.JSONField(null=True)
    layouts = models.JSONField(default=list, help_text="Those of files whose format is unknown.")
    preview_basis = models.CharField(
        max_length=50, blank=True, help_text="The study's imports and deletions at the preview."
    )
    error = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return ", ".join(self.names)

    def get_absolute_url(self) -> str:
        return reverse("upload", args=[self.study.slug, self.token])

    @property
    def folder(self) -> Path:
        return Path(settings.MEMEVAL_HOME, "uploads", self.token.hex)

    @property
    def paths(self) -> list[Path]:
        return [self.folder / str(number) for number in range(len(self.names))]

    @property
    def report(self) -> ImportReport | None:
        return REPORT.validate_python(self.stored_report) if self.stored_report else None

    @property
    def undone(self) -> str:
        """How far its imports have been undone since, in words, or blank."""
        made = set(self.report.imports if self.report else ())
        left = self.study.sources.filter(pk__in=made, published=True)
        if left.filter(partly_undone=False).count() == len(made):
            return ""
        return "Partly undone" if left.exists() else "Undone"

    @property
    def crashed(self) -> bool:
        return self.job is not None and self.job.state == Job.State.FAILED

    @property
    def busy(self) -> bool:
        return self.state in (self.State.CHECKING, self.State.IMPORTING) and not self.crashed
