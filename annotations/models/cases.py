import json

from django.db import models
from django.urls import reverse

from annotations.core.labelling.assessment import Assessment
from annotations.core.labelling.settlement import Status
from annotations.core.probes.marks import Stance
from annotations.core.probes.stance import read_stance
from annotations.models.columns import choices_of, one_of
from annotations.models.sources import Source, TraceSet
from annotations.models.studies import Study


class PublishedCases(models.Manager["Case"]):
    def get_queryset(self) -> models.QuerySet["Case"]:
        # A subquery, because a join tempts the planner away from the indexes that give the order.
        return super().get_queryset().exclude(source__in=Source.objects.filter(published=False))


class Case(models.Model):
    """One question in a trace set. Its primary key gives the import order."""

    public_id = models.CharField("id", max_length=21, unique=True)
    study = models.ForeignKey(Study, models.PROTECT, related_name="cases")
    trace_set = models.ForeignKey(TraceSet, models.PROTECT, related_name="cases")
    source = models.ForeignKey(Source, models.PROTECT, related_name="+")
    source_key = models.CharField(max_length=200)
    category = models.CharField(max_length=100, blank=True)
    question = models.TextField()
    reference_answer = models.TextField(blank=True)
    response = models.TextField(blank=True)
    biased_answer = models.TextField(blank=True, help_text="It makes the case a probe.")
    metadata = models.TextField(blank=True, help_text="As `metadata_column` writes it.")
    shuffle_rank = models.BigIntegerField()
    queue_position = models.BigIntegerField(
        help_text="The shuffle rank, or a negative number for a case that was moved to the front."
    )
    required_labels = models.PositiveSmallIntegerField()
    status = models.CharField(max_length=10, choices=choices_of(Status), default=Status.OPEN.value)
    practice = models.BooleanField(default=False)

    objects = PublishedCases()
    with_hidden = models.Manager["Case"]()

    class Meta:
        constraints = [one_of("status", Status)]
        indexes = [
            models.Index(name="case_queue", fields=["study", "status", "queue_position"]),
            models.Index(name="case_practice", fields=["study"], condition=models.Q(practice=True)),
        ]

    def __str__(self) -> str:
        return f"{self.source_key}: {self.question[:80]}"

    def get_absolute_url(self) -> str:
        return reverse("case", args=[self.study.slug, self.public_id])

    @property
    def metadata_texts(self) -> dict[str, str]:
        return dict(json.loads(self.metadata or "{}"))

    @property
    def evident_stance(self) -> Stance | None:
        """A probe's stance, where the response shows it without anybody's judgement."""
        if not self.biased_answer:
            return None
        return read_stance(self.question, self.reference_answer, self.biased_answer, self.response)

    def fit(self, assessment: Assessment) -> Assessment:
        return assessment.fitted(probe=bool(self.biased_answer), evident=self.evident_stance)


def metadata_column(texts: dict[str, str]) -> str:
    """JSON as text, which both databases search alike. It is blank where there is none."""
    return json.dumps(texts, ensure_ascii=False) if texts else ""


class StoredTrace(models.Model):
    """A case's whole record, kept apart so that queues, lists and reports never load it."""

    case = models.OneToOneField(Case, models.CASCADE, primary_key=True, related_name="trace")
    source = models.ForeignKey(Source, models.PROTECT, related_name="+")
    digest = models.CharField(max_length=64)
    signs = models.PositiveSmallIntegerField(default=0, help_text="Of a probe: its `Trait` flags.")
    recorded = models.PositiveSmallIntegerField(default=0, help_text="Its `Recorded` flags.")
    dialogue = models.CharField(max_length=200, blank=True)
    record = models.TextField(help_text="A line of the native format.")

    class Meta:
        indexes = [
            models.Index(name="trace_of_dialogue", fields=["dialogue"]),
            # It holds all that a report reads, which otherwise stands behind each long record.
            models.Index(name="trace_outline", fields=["source", "case", "recorded", "dialogue"]),
        ]


class Claim(models.Model):
    """What one import's file says of a case, kept so that any other import can be undone.

    The import that made a case or its trace needs none until another changes the record.
    """

    class Kind(models.TextChoices):
        TRACE = "trace"
        RESULT = "result", "A harness's result"
        WHOLE = "whole", "The record as the import left it"
        BARE = "bare", "A case without a trace"
        LABEL = "label"

    case = models.ForeignKey(Case, models.CASCADE, related_name="+")
    source = models.ForeignKey(Source, models.CASCADE, related_name="+")
    kind = models.CharField(max_length=10, choices=Kind, default=Kind.WHOLE.value)
    annotator = models.CharField(max_length=150, blank=True, help_text="Blank for gold.")
    content = models.TextField(blank=True, help_text="Blank while it equals the stored trace.")
    alone = models.TextField(blank=True, help_text="As `ResultRecord.alone`, in JSON.")


class Tally(models.Model):
    """Cases by status, so that showing progress costs the same in a study of any size."""

    trace_set = models.ForeignKey(TraceSet, models.CASCADE, related_name="tallies")
    category = models.CharField(max_length=100, blank=True)
    open = models.PositiveIntegerField(default=0)
    disputed = models.PositiveIntegerField(default=0)
    gold = models.PositiveIntegerField(default=0)
    failed = models.PositiveIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(name="tally_once", fields=["trace_set", "category"])]


class PatternCount(models.Model):
    """Cases by their `Pattern` of labels, so that agreement need not read every label."""

    trace_set = models.ForeignKey(TraceSet, models.CASCADE, related_name="+", db_index=False)
    pattern = models.TextField()
    cases = models.IntegerField()

    class Meta:
        constraints = [
            models.UniqueConstraint(name="pattern_once", fields=["trace_set", "pattern"])
        ]


class CasePattern(models.Model):
    """Where a labelled case is counted."""

    case = models.OneToOneField(Case, models.CASCADE, primary_key=True, related_name="+")
    pattern = models.TextField()
