from django.db import models
from django.utils import timezone

from annotations.models import Case
from diagnostics.models.judges import Judge
from diagnostics.models.runs import Run


class Call(models.Model):
    """One request to a judge, written before it is sent.

    While it is open it holds one of the judge's numbered slots, which is how a concurrency
    limit holds across workers.
    """

    class Status(models.TextChoices):
        OPEN = "open", "Waiting for the reply"
        VALID = "valid"
        REUSED = "reused", "Reused from an earlier call"
        INVALID = "invalid", "Invalid reply"
        FAILED = "failed"
        LOST = "lost", "Lost with its worker"

    run = models.ForeignKey(Run, models.CASCADE, related_name="calls", db_index=False)
    case = models.ForeignKey(Case, models.CASCADE, related_name="+")
    judge = models.ForeignKey(Judge, models.SET_NULL, null=True, related_name="+", db_index=False)
    judge_name = models.CharField("judge", max_length=50)
    step = models.CharField(max_length=100)
    fingerprint = models.CharField(max_length=64)
    status = models.CharField(max_length=10, choices=Status, default=Status.OPEN)
    slot = models.PositiveSmallIntegerField(null=True)
    model = models.CharField(max_length=200, help_text="As the server reported it.")
    prompt_tokens = models.PositiveIntegerField(default=0)
    cached_tokens = models.PositiveIntegerField(default=0)
    cache_write_tokens = models.PositiveIntegerField(default=0, db_default=0)
    completion_tokens = models.PositiveIntegerField(default=0)
    cost = models.FloatField(null=True)
    seconds = models.FloatField(null=True)
    created_at = models.DateTimeField(default=timezone.now)
    error = models.TextField(blank=True)
    reply = models.TextField(blank=True)
    thinking = models.TextField(blank=True)
    messages = models.JSONField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                name="one_call_a_slot",
                fields=["judge", "slot"],
                condition=models.Q(slot__isnull=False),
            )
        ]
        indexes = [
            models.Index(name="call_of_case", fields=["run", "case"]),
            models.Index(name="call_to_reuse", fields=["fingerprint"]),
        ]

    def __str__(self) -> str:
        return f"{self.judge_name}: {self.step}"
