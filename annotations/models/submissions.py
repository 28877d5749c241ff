from django.db import models


class Submission(models.Model):
    """A form that was sent, so that sending it again does nothing more."""

    digest = models.CharField(max_length=64, primary_key=True)
    finished = models.BooleanField(default=False)
    location = models.TextField(blank=True, help_text="Where it led.")
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.digest
