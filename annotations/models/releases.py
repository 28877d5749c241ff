from django.contrib.auth.models import User
from django.core.validators import RegexValidator
from django.db import models
from django.urls import reverse
from django.utils import timezone

from annotations.core.exporting.releases import DataCard
from annotations.models.columns import AppendOnly, AppendOnlyRows
from annotations.models.studies import Study

RELEASE_NAME = r"[A-Za-z0-9][A-Za-z0-9._-]*"


class ReleaseManager(models.Manager["Release"]):
    def get_queryset(self) -> models.QuerySet["Release"]:
        return AppendOnlyRows(self.model, using=self._db).defer("gzipped_csv", "archive")


class Release(AppendOnly):
    """A named, frozen copy of a study's gold."""

    study = models.ForeignKey(Study, models.PROTECT, related_name="releases")
    name = models.CharField(
        max_length=50,
        validators=[
            RegexValidator(
                rf"\A{RELEASE_NAME}\Z",
                "Start with a letter or digit, and use only those, dots, hyphens and underscores.",
            )
        ],
    )
    guideline_version = models.PositiveIntegerField()
    cases = models.PositiveIntegerField()
    gzipped_csv = models.BinaryField()
    sha256 = models.CharField(max_length=64, help_text="Of the CSV, unpacked.")
    archive = models.BinaryField(default=b"")
    archive_sha256 = models.CharField(max_length=64, default="", help_text="Blank if it has none.")
    card = models.JSONField(help_text="The data card, as it was worded at the time.")
    without_gold = models.JSONField(help_text="How many cases had no gold, by trace set.")
    pseudonyms = models.JSONField(help_text="By the names that people had at the time.")
    created_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    objects = ReleaseManager()

    class Meta:
        ordering = ["-pk"]
        constraints = [models.UniqueConstraint(name="release_name_once", fields=["study", "name"])]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("release", args=[self.study.slug, self.name])

    @property
    def data_card(self) -> DataCard:
        return DataCard.model_validate(self.card)
