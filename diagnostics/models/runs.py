from django.contrib.auth.models import User
from django.db import models
from django.urls import reverse
from django.utils import timezone

from annotations.models import Case, Job, Study, TraceSet
from annotations.models.columns import one_of
from diagnostics.core.evaluators.plan import Snapshot
from diagnostics.models.judges import CONCURRENCY_RANGE, Judge

DEFAULT_CONCURRENCY = 8


class RunState(models.TextChoices):
    RUNNING = "running"
    PAUSED = "paused"
    CANCELLED = "cancelled"
    FINISHED = "finished"


class Run(models.Model):
    """One strategy applied to cases. A case without a verdict is still to do."""

    State = RunState
    JOB_HANDLER = "run"

    study = models.ForeignKey(Study, models.CASCADE, related_name="+")
    name = models.CharField(max_length=100)
    strategy = models.CharField(max_length=30)
    trace_set = models.ForeignKey(
        TraceSet, models.CASCADE, null=True, blank=True, related_name="+", help_text="Or all sets."
    )
    configuration = models.JSONField(
        null=True, blank=True, help_text="The snapshot. Imported verdicts have none."
    )
    state = models.CharField(max_length=10, choices=RunState, default=RunState.RUNNING)
    cause = models.TextField(blank=True, help_text="Why it is paused.")
    job = models.ForeignKey(Job, models.SET_NULL, null=True, blank=True, related_name="+")
    helpers = models.JSONField(
        default=list, blank=True, help_text="The ids of the jobs that share its cases with `job`."
    )
    concurrency = models.PositiveSmallIntegerField(
        default=DEFAULT_CONCURRENCY, validators=CONCURRENCY_RANGE
    )
    spending_cap = models.FloatField(null=True, blank=True)
    case_count = models.PositiveIntegerField("cases", default=0)
    sent_calls = models.PositiveIntegerField(default=0)
    reused_calls = models.PositiveIntegerField(default=0)
    prompt_tokens = models.PositiveBigIntegerField(default=0)
    completion_tokens = models.PositiveBigIntegerField(default=0)
    spent = models.FloatField(null=True, blank=True, help_text="Null where prices are unknown.")
    dropped_parameters = models.JSONField(
        default=dict, blank=True, help_text="By judge: the optional ones that its server refused."
    )
    started_by = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="+")
    created_at = models.DateTimeField("started", default=timezone.now)
    resumed_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["-pk"]
        constraints = [
            models.UniqueConstraint(name="run_name_once", fields=["study", "name"]),
            one_of("state", RunState.values),
        ]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("admin:diagnostics_run_change", args=[self.pk])

    @property
    def imported(self) -> bool:
        return self.configuration is None

    @property
    def snapshot(self) -> Snapshot:
        return Snapshot.model_validate(self.configuration)

    @property
    def status(self) -> RunState:
        """The state to show and act on: a run whose job has failed is as good as paused."""
        failed = self.state == RunState.RUNNING and self.job and self.job.state == Job.State.FAILED
        return RunState.PAUSED if failed else RunState(self.state)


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
