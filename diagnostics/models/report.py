from django.contrib.auth.models import User
from django.db import models

from annotations.models import Study, TraceSet
from annotations.models.columns import choices_of, one_of
from diagnostics.core.audit.checklist import Line


class Findings(Study):
    """A study, under the name by which the admin lists its findings."""

    class Meta:
        proxy = True
        verbose_name = verbose_name_plural = "findings"


class SycophancyAudit(Study):
    """A study with probes, under the name by which the admin lists its audit."""

    class Meta:
        proxy = True


class Declaration(models.Model):
    """A researcher's word on a line of a set's checklist."""

    trace_set = models.ForeignKey(TraceSet, models.CASCADE, related_name="+", db_index=False)
    line = models.CharField(max_length=30, choices=choices_of(Line))
    holds = models.BooleanField()
    evidence = models.TextField()
    declared_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    declared_at = models.DateTimeField(auto_now=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(name="line_declared_once", fields=["trace_set", "line"]),
            one_of("line", Line),
        ]
