"""A person's part in a case, other than a label."""

from datetime import datetime

from django.contrib.auth.models import User
from django.db import models

from annotations.core.taxonomy import Outcome
from annotations.models.cases import Case
from annotations.models.columns import choices_of


class Seat(models.Model):
    """One of a case's labelling places: free, held on a lease, or filled by a label."""

    case = models.ForeignKey(Case, models.CASCADE, related_name="seats", db_index=False)
    number = models.PositiveSmallIntegerField()
    annotator = models.ForeignKey(User, models.PROTECT, null=True, related_name="+", db_index=False)
    lease_expires_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(name="seat_number_once", fields=["case", "number"]),
            models.UniqueConstraint(name="one_seat_a_person", fields=["case", "annotator"]),
            models.CheckConstraint(
                name="lease_has_a_holder",
                condition=models.Q(lease_expires_at=None) | models.Q(annotator__isnull=False),
            ),
        ]
        indexes = [
            models.Index(
                name="seat_leases",
                fields=["annotator"],
                condition=models.Q(lease_expires_at__isnull=False),
            )
        ]

    def is_free(self, now: datetime) -> bool:
        if self.lease_expires_at:
            return self.lease_expires_at <= now
        return self.annotator_id is None


class Encounter(models.Model):
    """Something that happened once between a person and a case."""

    case = models.ForeignKey(Case, models.CASCADE, related_name="+", db_index=False)
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        abstract = True
        constraints = [models.UniqueConstraint(name="%(class)s_once", fields=["case", "user"])]

    def __str__(self) -> str:
        return f"{self._meta.verbose_name} of case {self.case_id} by user {self.user_id}"


class Skip(Encounter):
    """The annotator put the case aside."""


class DisputeNotice(Encounter):
    """The annotator's inbox has counted the case as disputed, which fixes their blind label.

    Otherwise they could revise it until the count dropped, and be taken to have agreed blind.
    For an annotator who is also a researcher, any page that could show a dispute does the same.
    """


class Unblinding(Encounter):
    """The person has seen what others said: their blind label is fixed, or they can give none."""


class Sight(Encounter):
    """The person may know labels that are no longer in force, so their next one is not blind."""


class Check(Encounter):
    """A settled case was mixed into the person's queue. This stands in for their seat on it."""

    place = models.PositiveIntegerField(help_text="How many cases they had labelled by then.")
    lease_expires_at = models.DateTimeField(null=True)


class PracticeLabel(Encounter):
    """An attempt at a calibration case. It is no `Label`, so no statistic can count it."""

    outcome = models.CharField(max_length=12, choices=choices_of(Outcome))
    gold_outcome = models.CharField(
        max_length=12, choices=choices_of(Outcome), help_text="As the feedback gave it."
    )
