"""Work that is under way: jobs and their workers, steps, and forms that were sent."""

from datetime import timedelta

from django.db import models
from django.utils import timezone

from annotations.models.studies import Study

SILENCE = timedelta(seconds=20)


class Job(models.Model):
    """Background work. This row is its state; the broker only wakes a worker."""

    class State(models.TextChoices):
        PENDING = "pending"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"

    handler = models.CharField(max_length=50, help_text="A key of the JOB_HANDLERS setting.")
    subject_id = models.BigIntegerField(help_text="The row that the handler works on.")
    state = models.CharField(max_length=10, choices=State, default=State.PENDING)
    due_at = models.DateTimeField(
        default=timezone.now, help_text="When it may start; while running, when the lease ends."
    )
    lease = models.UUIDField(null=True)
    attempts = models.PositiveSmallIntegerField(default=0, help_text="Starts since any progress.")
    woken_at = models.DateTimeField(default=timezone.now)
    error = models.TextField(blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        indexes = [
            models.Index(name="job_due", fields=["state", "due_at"]),
            models.Index(name="job_subject", fields=["handler", "subject_id"]),
        ]

    @classmethod
    def unfinished(cls, **conditions: object) -> models.QuerySet["Job"]:
        return cls.objects.filter(state__in=[cls.State.PENDING, cls.State.RUNNING], **conditions)


class Worker(models.Model):
    name = models.CharField(max_length=255, primary_key=True)
    seen_at = models.DateTimeField()

    @classmethod
    def living(cls) -> models.QuerySet["Worker"]:
        return cls.objects.filter(seen_at__gte=timezone.now() - SILENCE)


class PendingStep(models.Model):
    """A part of a large change that has yet to be applied. See `services.steps`."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="pending_steps")
    kind = models.CharField(max_length=50, help_text="A key of the STEP_KINDS setting.")
    payload = models.TextField()


class Submission(models.Model):
    """A form that was sent, so that sending it again does nothing more."""

    digest = models.CharField(max_length=64, primary_key=True)
    finished = models.BooleanField(default=False)
    location = models.TextField(blank=True, help_text="Where it led.")
    created_at = models.DateTimeField(auto_now_add=True)
