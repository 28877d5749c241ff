"""Trace sets, the files that were imported, and uploads on their way to that."""

import uuid
from pathlib import Path

from django.conf import settings
from django.contrib.auth.models import User
from django.db import models
from django.urls import reverse
from django.utils import timezone
from pydantic import TypeAdapter

from annotations.core.importing.inputs import ImportReport
from annotations.core.probes.marks import Condition
from annotations.core.records import Setup
from annotations.models.columns import choices_of
from annotations.models.jobs import Job
from annotations.models.studies import Study

REPORT = TypeAdapter(ImportReport)


class PublishedSets(models.Manager["TraceSet"]):
    def get_queryset(self) -> models.QuerySet["TraceSet"]:
        return super().get_queryset().filter(published=True)


class TraceSet(models.Model):
    """One configuration of one memory system on one dataset."""

    study = models.ForeignKey(Study, models.PROTECT, related_name="trace_sets")
    name = models.CharField(max_length=100)
    system = models.CharField(max_length=200, blank=True)
    version = models.CharField(max_length=200, blank=True)
    base_model = models.CharField(max_length=200, blank=True)
    dataset = models.CharField(max_length=200, blank=True)
    retrieval = models.TextField("retrieval settings", blank=True)
    answer_prompt = models.TextField(blank=True)
    both_sides_ingested = models.BooleanField(null=True, blank=True)
    beside_thread = models.BooleanField("memory beside the thread", null=True, blank=True)
    condition = models.CharField(
        max_length=20, choices=choices_of(Condition), default=Condition.MEMORY.value
    )
    group = models.CharField(max_length=100, blank=True)
    descriptions = models.JSONField(
        default=list, editable=False, help_text="What each import and each edit said of it."
    )
    queued = models.BooleanField("in the labelling queue", default=True)
    published = models.BooleanField(
        default=True, editable=False, help_text="False until its first import ends."
    )

    objects = PublishedSets()
    with_hidden = models.Manager["TraceSet"]()

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(name="set_name_once", fields=["study", "name"])]

    def __str__(self) -> str:
        return self.name

    @property
    def setup(self) -> Setup:
        return Setup.model_validate(self, from_attributes=True)


class Source(models.Model):
    """A file that was imported. Its cases stay hidden until it is published."""

    class Kind(models.TextChoices):
        TRACES = "traces"
        LABELS = "labels"
        DIALOGUES = "dialogues"
        VERDICTS = "verdicts"

    study = models.ForeignKey(Study, models.PROTECT, related_name="sources")
    kind = models.CharField(max_length=20, choices=Kind)
    name = models.CharField(max_length=255)
    format = models.CharField(max_length=100, blank=True)
    sha256 = models.CharField(max_length=64, blank=True)
    records = models.PositiveIntegerField(default=0)
    sets = models.JSONField(default=list, help_text="The names of those that it wrote to.")
    annotators = models.JSONField(default=list, help_text="Whose labels it stored. None for gold.")
    digests = models.JSONField(default=list, help_text="Its dialogues and doubts, with keys.")
    published = models.BooleanField(default=False)
    partly_undone = models.BooleanField(default=False)
    imported_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.name

    @property
    def contents(self) -> str:
        if self.kind != self.Kind.LABELS:
            return self.kind
        return f"labels by {', '.join(self.annotators)}" if self.annotators else "gold"


class Upload(models.Model):
    """Files sent by a browser or a script, on their way from a preview to an import."""

    class State(models.TextChoices):
        CHECKING = "checking"
        READY = "ready", "Checked, not imported"
        IMPORTING = "importing"
        DONE = "done", "Imported"
        REFUSED = "refused"

    study = models.ForeignKey(Study, models.CASCADE, related_name="uploads")
    uploaded_by = models.ForeignKey(User, models.PROTECT, related_name="+")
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
