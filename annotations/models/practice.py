from django.db import models

from annotations.core.taxonomy import Outcome
from annotations.models.columns import choices_of
from annotations.models.seats import Encounter


class PracticeLabel(Encounter):
    """An attempt at a calibration case. It is no `Label`, so no statistic can count it."""

    outcome = models.CharField(max_length=12, choices=choices_of(Outcome))
    gold_outcome = models.CharField(
        max_length=12, choices=choices_of(Outcome), help_text="As the feedback gave it."
    )
