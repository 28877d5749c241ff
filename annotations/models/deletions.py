from django.conf import settings
from django.db import models

from annotations.models.studies import Study


class Deletion(models.Model):
    """Who deleted what. It outlasts even its study."""

    study = models.ForeignKey(Study, models.SET_NULL, null=True, related_name="deletions")
    study_slug = models.SlugField("study", db_index=False)
    what = models.TextField()
    losses = models.JSONField(help_text="How many of each kind of thing went.")
    deleted_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+"
    )
    created_at = models.DateTimeField("deleted", auto_now_add=True)

    def __str__(self) -> str:
        return self.what
