from django.conf import settings
from django.db import models

from annotations.core.probes.marks import Condition
from annotations.models.columns import choices_of
from annotations.models.studies import Study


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
    imported_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+"
    )
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.name

    @property
    def contents(self) -> str:
        if self.kind != self.Kind.LABELS:
            return self.kind
        return f"labels by {', '.join(self.annotators)}" if self.annotators else "gold"
