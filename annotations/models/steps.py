from django.db import models

from annotations.models.studies import Study


class PendingStep(models.Model):
    """A part of a large change that has yet to be applied. See `services.steps`."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="pending_steps")
    kind = models.CharField(max_length=50, help_text="A key of the STEP_KINDS setting.")
    payload = models.TextField()

    def __str__(self) -> str:
        return f"{self.kind} step of study {self.study_id}"
