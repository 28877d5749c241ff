import secrets
from datetime import datetime, timedelta

from django.contrib.auth.models import User
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.urls import reverse
from django.utils import timezone

from annotations.core.labelling.guideline import GuidelineText
from annotations.models.columns import one_of

HELD_FOR = timedelta(days=30)
MAX_LABELS_PER_CASE = 20
MAX_ROUND_CASES = 1000
TIMED_PAGES = {"practice": "Practice", "discussion": "Discussion"}


def new_seed() -> int:
    return secrets.randbits(31)


class Study(models.Model):
    slug = models.SlugField(unique=True, help_text="Part of every case id, so it never changes.")
    name = models.CharField(max_length=200)
    labels_per_case = models.PositiveSmallIntegerField(
        default=2, validators=[MinValueValidator(1), MaxValueValidator(MAX_LABELS_PER_CASE)]
    )
    overlap = models.PositiveSmallIntegerField(
        "share of cases labelled more than once (%)",
        default=100,
        validators=[MaxValueValidator(100)],
        help_text="The rest get one label. The choice of cases is random.",
    )
    excluded_categories = models.JSONField(default=list, blank=True)
    show_system = models.BooleanField("annotators see the system's name", default=False)
    reading_aids = models.BooleanField(
        "automatic reading aids",
        default=True,
        help_text="Fact tracing, highlights, folding and resolved dates. They share their rules "
        "with the tracer, so they could inflate agreement with it.",
    )
    withhold_aids = models.BooleanField(
        "withhold the aids on a random fifth of the cases",
        default=False,
        help_text="Those cases measure the tracer fairly. New studies start with this on.",
    )
    self_adjudication = models.BooleanField(
        "adjudicators may decide cases that they labelled", default=False
    )
    lease_minutes = models.PositiveSmallIntegerField(
        default=15,
        validators=[MinValueValidator(1), MaxValueValidator(24 * 60)],
        help_text="How long an idle annotator keeps a case before others can take it.",
    )
    pass_mark = models.PositiveSmallIntegerField(
        "pass mark in practice (%)",
        null=True,
        blank=True,
        validators=[MaxValueValidator(100)],
        help_text="Whoever matches gold on fewer of the practice cases reviews their mistakes, "
        "and waits until a researcher lets them label.",
    )
    paired_order = models.BooleanField(
        "the same questions, in the same order, for every set",
        default=False,
        help_text="A small budget of labels then gives paired comparisons of the sets. Annotators "
        "meet each question once for every set, in a row. Choose it before labelling starts.",
    )
    check_rate = models.PositiveSmallIntegerField(
        "share of checks (%)",
        default=0,
        blank=True,
        validators=[MaxValueValidator(50)],
        help_text="Settled cases that are mixed into each annotator's queue unmarked, and count "
        "only in that person's figures. Gold that rests on a single label is not used.",
    )
    shuffle_seed = models.PositiveIntegerField(default=new_seed, editable=False)
    illustrative = models.BooleanField(
        default=False, editable=False, help_text="Invented cases, whose figures mean nothing."
    )
    has_probes = models.BooleanField(default=False, editable=False)
    changing = models.BooleanField(
        default=False, editable=False, help_text="Its pending steps are committed."
    )
    # The open round: its number, and any limit to some cases or labels per case of its own.
    round = models.PositiveIntegerField(default=1, editable=False)
    round_name = models.CharField(max_length=50, default="1", editable=False)
    round_cases = models.JSONField(default=list, editable=False, blank=True)
    round_labels = models.PositiveSmallIntegerField(null=True, editable=False, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        verbose_name_plural = "studies"
        ordering = ["name"]
        constraints = [
            models.CheckConstraint(
                name="study_settings_in_range",
                condition=models.Q(labels_per_case__gte=1, overlap__lte=100),
            )
        ]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("study", args=[self.slug])


class Role(models.TextChoices):
    ANNOTATOR = "annotator"
    ADJUDICATOR = "adjudicator"
    RESEARCHER = "researcher"


class Membership(models.Model):
    """One role of one person in one study."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(User, models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=20, choices=Role)
    unconfirmed = models.BooleanField(
        default=False, help_text="An import of labels in version 0.1 may have given the role."
    )
    guideline_read = models.PositiveIntegerField(
        null=True, help_text="The version that an annotator knows, while there is a later one."
    )
    quota = models.PositiveIntegerField(
        null=True, blank=True, help_text="The most cases that they label. Empty means no limit."
    )
    sets = models.JSONField(default=list, help_text="The keys of their only sets, if any.")
    passed = models.BooleanField(default=False, help_text="The pass mark no longer holds them.")

    class Meta:
        constraints = [
            models.UniqueConstraint(name="role_held_once", fields=["study", "user", "role"]),
            one_of("role", Role.values),
        ]


class TimeSpent(models.Model):
    """Active time on a page other than the labelling page, whose time is kept with the label."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="time_spent")
    actor = models.ForeignKey(User, models.PROTECT, related_name="+")
    activity = models.CharField(max_length=10, choices=TIMED_PAGES)
    seconds = models.FloatField()
    created_at = models.DateTimeField(default=timezone.now)


class Guideline(models.Model):
    study = models.ForeignKey(Study, models.CASCADE, related_name="guidelines")
    version = models.PositiveIntegerField()
    content = models.JSONField()
    author = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        get_latest_by = "version"
        constraints = [
            models.UniqueConstraint(name="guideline_version_once", fields=["study", "version"])
        ]

    @property
    def text(self) -> GuidelineText:
        return GuidelineText.model_validate(self.content)


class ClosedRound(models.Model):
    """A round with its blind labels, as they were counted at the moment when it closed."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="closed_rounds")
    number = models.PositiveIntegerField()
    name = models.CharField(max_length=50)
    patterns = models.JSONField(help_text="Rows of a set, a `Pattern` and its number of cases.")
    marks = models.JSONField(help_text="Rows of a set and one probe's blind views.")
    closed_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(name="round_once", fields=["study", "number"])]


class SetAside(models.Model):
    """A researcher's decision not to use an annotator's labels."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="set_aside")
    annotator = models.ForeignKey(User, models.PROTECT, related_name="+")
    since = models.DateField(null=True)
    reason = models.TextField()
    created_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"Labels of {self.annotator} that were set aside"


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
