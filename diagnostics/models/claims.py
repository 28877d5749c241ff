from django.db import models

from annotations.models import Case, Source
from diagnostics.models.runs import Run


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

    def __str__(self) -> str:
        return f"Verdict on case {self.case_id} in import {self.source_id}"
