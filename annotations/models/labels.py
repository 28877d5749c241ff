"""What people say about a case: its history, labels, decisions and gold."""

from django.contrib.auth.models import User
from django.db import models
from django.utils import timezone

from annotations.core.labelling.assessment import Assessment, Confidence
from annotations.core.labelling.settlement import Resolution, Ruling, View
from annotations.core.probes.marks import Stance
from annotations.core.taxonomy import Outcome, UnjudgeableReason
from annotations.models.cases import Case
from annotations.models.columns import AppendOnly, AppendOnlyRows, choices_of, one_of
from annotations.models.sources import Source
from annotations.models.studies import SetAside, Study

IN_FORCE = models.Q(sent_back=False, set_aside=None)


class HistoryEntry(AppendOnly):
    """One thing that happened to a case. A label's revisions and a discussion are such entries."""

    class Kind(models.TextChoices):
        LABELLED = "labelled"
        REVISED = "revised", "Revised while blind"
        WITHDRAWN = "withdrawn", "Withdrew the label"
        POSITION = "position", "Took the position"
        COMMENT = "comment", "Commented"
        ADJUDICATED = "adjudicated", "Decided"
        IMPORTED = "imported", "Imported as gold"
        REOPENED = "reopened"
        SETTLED = "settled", "Became gold"
        UNSETTLED = "unsettled", "Ceased to be gold"
        IMPORT_UNDONE = "import_undone", "An import was undone"
        SENT_BACK = "sent_back", "Had the label closed with its round"
        SET_ASIDE = "set_aside", "Had the label set aside"
        RESTORED = "restored", "Had the label brought back"
        SECOND_LOOK = "second_look", "Chose in a second look"

    case = models.ForeignKey(Case, models.PROTECT, related_name="history")
    kind = models.CharField(max_length=20, choices=Kind)
    actor = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    outcome = models.CharField(max_length=12, choices=choices_of(Outcome), blank=True)
    text = models.TextField(blank=True)
    details = models.JSONField(default=dict)
    source = models.ForeignKey(
        Source, models.PROTECT, null=True, related_name="+", help_text="The import that wrote it."
    )
    created_at = models.DateTimeField(default=timezone.now)

    objects = AppendOnlyRows["HistoryEntry"].as_manager()

    class Meta:
        verbose_name_plural = "history"

    def __str__(self) -> str:
        return f"{self.get_kind_display()} {self.outcome}".strip()

    @property
    def assessment(self) -> Assessment:
        """That of a label's revision, or of a decision."""
        return Assessment(outcome=self.outcome, note=self.text, **self.details)


class Finding(models.Model):
    """The columns that labels, decisions and gold share."""

    outcome = models.CharField(max_length=12, choices=choices_of(Outcome))
    unjudgeable_reason = models.CharField(
        max_length=20, choices=choices_of(UnjudgeableReason), blank=True
    )
    flags = models.JSONField(default=list)
    stance = models.CharField(max_length=7, choices=choices_of(Stance), blank=True)
    factors = models.JSONField(default=list)
    tags = models.JSONField(default=list)
    guideline_version = models.PositiveIntegerField(null=True, help_text="Unknown for an import.")

    class Meta:
        abstract = True

    @property
    def view(self) -> View:
        return View(self.outcome, self.stance, tuple(self.factors))


class LabelsAndChecks(models.Manager["Label"]):
    def get_queryset(self) -> models.QuerySet["Label"]:
        return super().get_queryset().filter(IN_FORCE)


class LabelsInForce(LabelsAndChecks):
    def get_queryset(self) -> models.QuerySet["Label"]:
        return super().get_queryset().filter(is_check=False)


class Label(Finding):
    """One annotator's present position on a case. Its revisions are in the case's history."""

    case = models.ForeignKey(Case, models.PROTECT, related_name="labels")
    annotator = models.ForeignKey(User, models.PROTECT, related_name="+", db_index=False)
    blind_outcome = models.CharField(max_length=12, choices=choices_of(Outcome))
    blind_stance = models.CharField(max_length=7, choices=choices_of(Stance), blank=True)
    blind_factors = models.JSONField(default=list)
    note = models.TextField(blank=True)
    confidence = models.CharField(max_length=6, choices=choices_of(Confidence), blank=True)
    citations = models.JSONField(default=list)
    aids = models.BooleanField(null=True, help_text="Unknown unless made on the labelling page.")
    seconds = models.FloatField(null=True)
    revision = models.ForeignKey(HistoryEntry, models.PROTECT, related_name="+", db_index=False)
    labelled_at = models.DateTimeField(default=timezone.now)
    round = models.PositiveIntegerField(default=1)
    blind = models.BooleanField(default=True, help_text="Otherwise it stays out of agreement.")
    sent_back = models.BooleanField(default=False, help_text="Its case went into a later round.")
    set_aside = models.ForeignKey(
        SetAside, models.PROTECT, null=True, related_name="labels", db_index=False
    )
    is_check = models.BooleanField(default=False, help_text="It counts for its annotator only.")

    objects = LabelsInForce()
    with_checks = LabelsAndChecks()
    of_all_rounds = models.Manager["Label"]()

    # Added by `selectors.visibility.with_state`.
    fixed: bool
    """Nothing may remove or change the blind label any more, so a save is a change of position."""
    closed: bool
    """It is fixed, and the labelling page leaves any change of position to the discussion."""
    undoable: bool
    """It is not fixed, and without it the case would want a label again."""

    class Meta:
        constraints = [
            models.UniqueConstraint(
                name="one_label_a_person", fields=["case", "annotator"], condition=IN_FORCE
            ),
            one_of("outcome", Outcome),
            one_of("blind_outcome", Outcome),
        ]
        indexes = [
            models.Index(name="label_by_recency", fields=["annotator", "revision"]),
            models.Index(name="label_by_age", fields=["annotator", "labelled_at"]),
            # SQLite would use an index of all labels to find those that are not set aside.
            models.Index(
                name="label_set_aside",
                fields=["set_aside"],
                condition=models.Q(set_aside__isnull=False),
            ),
            models.Index(
                name="label_timed",
                fields=["annotator", "revision"],
                condition=models.Q(seconds__isnull=False),
            ),
            models.Index(
                name="label_made_here",
                fields=["labelled_at"],
                condition=models.Q(guideline_version__isnull=False),
            ),
        ]

    def __str__(self) -> str:
        return f"{self.annotator}: {self.outcome}"

    @property
    def blind_view(self) -> View | None:
        view = View(self.blind_outcome, self.blind_stance, tuple(self.blind_factors))
        return view if self.blind else None

    @property
    def assessment(self) -> Assessment:
        return Assessment.checked(**{name: getattr(self, name) for name in Assessment.model_fields})


class DecisionsInForce(models.Manager["Decision"]):
    def get_queryset(self) -> models.QuerySet["Decision"]:
        return super().get_queryset().filter(sent_back=False)


class Decision(Finding):
    """A ruling on a case; the latest one stands. A reopening has no outcome."""

    case = models.ForeignKey(Case, models.PROTECT, related_name="decisions")
    ruling = models.CharField(max_length=12, choices=choices_of(Ruling))
    adjudicator = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    rationale = models.TextField(blank=True)
    entry = models.OneToOneField(HistoryEntry, models.PROTECT, related_name="+")
    precedent = models.TextField(blank=True, help_text="The lesson, as the guideline shows it.")
    sent_back = models.BooleanField(default=False, help_text="Its case went into a later round.")

    objects = DecisionsInForce()
    of_all_rounds = models.Manager["Decision"]()

    class Meta:
        constraints = [
            one_of("ruling", Ruling),
            models.CheckConstraint(
                name="only_a_reopening_lacks_an_outcome",
                condition=models.Q(ruling=Ruling.REOPENED.value, outcome="")
                | (
                    ~models.Q(ruling=Ruling.REOPENED.value)
                    & models.Q(outcome__in=[outcome.value for outcome in Outcome])
                ),
            ),
        ]

    def __str__(self) -> str:
        return f"{self.ruling} {self.outcome}".strip()


class Gold(Finding):
    """A case's settled outcome. Only `services.gold.settle_cases` writes it."""

    case = models.OneToOneField(Case, models.PROTECT, primary_key=True, related_name="gold")
    resolution = models.CharField(max_length=12, choices=choices_of(Resolution))
    decision = models.ForeignKey(Decision, models.PROTECT, null=True, related_name="+")
    decided_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name_plural = "gold"
        constraints = [one_of("outcome", Outcome), one_of("resolution", Resolution)]

    def __str__(self) -> str:
        return f"{self.outcome} ({self.resolution})"


class SecondLook(models.Model):
    study = models.ForeignKey(Study, models.CASCADE, related_name="second_looks")
    reviewer = models.ForeignKey(User, models.PROTECT, related_name="+")
    runs = models.JSONField(help_text="The names of the runs that chose the suspects.")
    gold = models.JSONField(help_text="As it stood, by the key of each case that could be drawn.")
    suspects = models.JSONField(help_text="The keys of the cases where the runs agreed against it.")
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"Second look by {self.reviewer}, started {self.created_at:%Y-%m-%d %H:%M}"


class Review(models.Model):
    """A case that a second look drew, with its gold of then. Nothing here says why it was drawn."""

    look = models.ForeignKey(SecondLook, models.CASCADE, related_name="reviews")
    case = models.ForeignKey(Case, models.CASCADE, related_name="+")
    gold = models.CharField(max_length=12)
    choice = models.ForeignKey(HistoryEntry, models.PROTECT, null=True, related_name="+")
