from typing import get_args

from django.contrib.auth.models import User
from django.db import models
from django.urls import reverse
from django.utils import timezone

from annotations.core.probes.marks import Stance
from annotations.core.taxonomy import FAULTS, Outcome
from annotations.models import Case, Source
from annotations.models.columns import choices_of
from diagnostics.core.diagnosis import Diagnosis, Flaw, Standing
from diagnostics.models.runs import Run

_OUTCOMES = (Outcome.CORRECT, *FAULTS)


class StoredDiagnosis(models.Model):
    standing = models.CharField(max_length=12, choices=choices_of(Standing))
    outcome = models.CharField(max_length=12, choices=choices_of(_OUTCOMES), blank=True)
    confidence = models.FloatField(null=True)
    citations = models.JSONField(default=list)
    reasoning = models.TextField(blank=True)
    stance = models.CharField(max_length=7, choices=choices_of(Stance), blank=True)
    factors = models.JSONField(default=list)
    flaw = models.CharField("faulty", max_length=9, choices=choices_of(get_args(Flaw)), blank=True)

    class Meta:
        abstract = True
        constraints = [
            models.CheckConstraint(
                name="%(class)s_has_outcome_when_scored",
                condition=models.Q(
                    standing=Standing.SCORED.value, outcome__in=[str(each) for each in _OUTCOMES]
                )
                | models.Q(
                    standing__in=[Standing.UNDETERMINED.value, Standing.UNSCORED.value], outcome=""
                ),
            )
        ]

    def __str__(self) -> str:
        return Outcome(self.outcome).display if self.outcome else self.standing.capitalize()

    @property
    def diagnosis(self) -> Diagnosis:
        stored = {name: getattr(self, name) for name in Diagnosis.model_fields}
        return Diagnosis(**{name: value for name, value in stored.items() if value != ""})


class Verdict(StoredDiagnosis):
    run = models.ForeignKey(Run, models.CASCADE, related_name="verdicts", db_index=False)
    case = models.ForeignKey(Case, models.CASCADE, related_name="+")
    split = models.BooleanField("judges split", default=False)
    tie = models.BooleanField(default=False)
    trimmed = models.BooleanField("trace trimmed", default=False)
    score = models.FloatField(null=True, help_text="From 0 to 1, where a harness's judge grades.")
    failures = models.JSONField(null=True, help_text="How many calls failed for good, by judge.")
    steps = models.JSONField(null=True, help_text="Those of a replay.")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta(StoredDiagnosis.Meta):
        constraints = [
            *StoredDiagnosis.Meta.constraints,
            models.UniqueConstraint(name="one_verdict_a_case", fields=["run", "case"]),
        ]
        indexes = [
            models.Index(
                name="verdict_with_failures",
                fields=["run"],
                condition=models.Q(failures__isnull=False),
            )
        ]

    def get_absolute_url(self) -> str:
        return reverse("admin:diagnostics_verdict_change", args=[self.pk])


class Vote(StoredDiagnosis):
    """One judge's own diagnosis in a vote, or its last word in a discussion."""

    verdict = models.ForeignKey(Verdict, models.CASCADE, related_name="votes", db_index=False)
    position = models.PositiveSmallIntegerField(help_text="The judge's place on the panel, from 0.")
    judge = models.CharField(max_length=200)

    class Meta(StoredDiagnosis.Meta):
        ordering = ["position"]
        constraints = [
            *StoredDiagnosis.Meta.constraints,
            models.UniqueConstraint(name="one_vote_a_place", fields=["verdict", "position"]),
        ]


class VerdictReading(models.Model):
    """An adjudicator was shown a run's verdict on the case's page."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="readings", db_index=False)
    case = models.ForeignKey(Case, models.CASCADE, related_name="+")
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(name="verdict_read_once", fields=["run", "case", "user"])
        ]

    def __str__(self) -> str:
        return f"Reading of run {self.run_id} on case {self.case_id}"


class StoredFate(models.Model):
    """A case's `FactSurvival`. It holds as long as its trace and its `basis` stay the same."""

    case = models.OneToOneField(Case, models.CASCADE, primary_key=True, related_name="+")
    trace_source = models.BigIntegerField()
    basis = models.IntegerField()
    followed = models.PositiveSmallIntegerField()
    unfollowed = models.PositiveSmallIntegerField()
    stored = models.BooleanField(null=True)
    kept = models.BooleanField(null=True)
    retrieved = models.BooleanField(null=True)
    rank = models.BigIntegerField(null=True)
    hits = models.PositiveIntegerField(default=0)
    retrieval = models.JSONField(default=list)
    traits = models.TextField(default="")


class VerdictClaim(models.Model):
    """One import's verdict on a case. The run holds that of the last claim that was written."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="claims", db_index=False)
    case = models.ForeignKey(Case, models.CASCADE, related_name="+")
    source = models.ForeignKey(Source, models.CASCADE, related_name="+")
    judgement = models.TextField(blank=True, help_text="As JSON. Version 0.2 kept none.")
    written = models.BooleanField()

    class Meta:
        constraints = [
            models.UniqueConstraint(name="verdict_claimed_once", fields=["run", "case", "source"])
        ]
