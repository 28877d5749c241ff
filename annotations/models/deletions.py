from datetime import datetime, timedelta

from django.contrib.auth.models import User
from django.db import models
from django.utils import timezone

from annotations.models.studies import Study

HELD_FOR = timedelta(days=30)


class Deletion(models.Model):
    """Who deleted what. It outlasts even its study."""

    class State(models.TextChoices):
        HELD = "held"
        PURGED = "purged"
        RESTORED = "restored", "Brought back"

    study = models.ForeignKey(Study, models.SET_NULL, null=True, related_name="deletions")
    study_slug = models.SlugField("study", db_index=False)
    study_key = models.BigIntegerField(null=True, help_text="It tells studies of one name apart.")
    what = models.TextField()
    losses = models.JSONField(help_text="How many of each kind of thing went.")
    state = models.CharField(max_length=10, choices=State, default=State.PURGED)
    context = models.JSONField(default=dict, help_text="What is needed to take it back.")
    researchers = models.ManyToManyField(
        User, related_name="+", help_text="Those of a study that went whole."
    )
    deleted_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField("deleted", default=timezone.now)

    def __str__(self) -> str:
        return self.what

    @property
    def held_until(self) -> datetime | None:
        end = self.created_at + HELD_FOR
        return end if self.state == self.State.HELD and end > timezone.now() else None


class HeldRows(models.Model):
    """What one transaction of a deletion changed. See `services.deletion.holding`."""

    deletion = models.ForeignKey(Deletion, models.CASCADE, related_name="held_rows")
    cases = models.JSONField(help_text="The keys of those that it worked on.")
    last_keys = models.JSONField(help_text="By model, the highest key that it names.")
    changes = models.BinaryField(help_text="Compressed JSON.")
    created_at = models.DateTimeField(default=timezone.now)
