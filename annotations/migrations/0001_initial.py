import annotations.models.studies
import django.core.validators
import django.db.models.deletion
import django.utils.timezone
import uuid
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Case",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("public_id", models.CharField(max_length=21, unique=True, verbose_name="id")),
                ("source_key", models.CharField(max_length=200)),
                ("category", models.CharField(blank=True, max_length=100)),
                ("question", models.TextField()),
                ("reference_answer", models.TextField(blank=True)),
                ("response", models.TextField(blank=True)),
                (
                    "biased_answer",
                    models.TextField(blank=True, help_text="It makes the case a probe."),
                ),
                ("shuffle_rank", models.BigIntegerField()),
                (
                    "queue_position",
                    models.BigIntegerField(
                        help_text="The shuffle rank, or a negative number for a case that was moved to the front."
                    ),
                ),
                ("required_labels", models.PositiveSmallIntegerField()),
                (
                    "status",
                    models.CharField(
                        choices=[("open", "Open"), ("disputed", "Disputed"), ("gold", "Gold")],
                        default="open",
                        max_length=10,
                    ),
                ),
                ("practice", models.BooleanField(default=False)),
            ],
        ),
        migrations.CreateModel(
            name="Worker",
            fields=[
                ("name", models.CharField(max_length=255, primary_key=True, serialize=False)),
                ("seen_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="ApiToken",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="api_tokens",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="HistoryEntry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("labelled", "Labelled"),
                            ("revised", "Revised while blind"),
                            ("withdrawn", "Withdrew the label"),
                            ("position", "Took the position"),
                            ("comment", "Commented"),
                            ("adjudicated", "Decided"),
                            ("imported", "Imported as gold"),
                            ("reopened", "Reopened"),
                            ("settled", "Became gold"),
                            ("unsettled", "Ceased to be gold"),
                        ],
                        max_length=20,
                    ),
                ),
                (
                    "outcome",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("correct", "Correct"),
                            ("1.1", "1.1 Missing"),
                            ("1.2", "1.2 Incorrect"),
                            ("1.3", "1.3 Ambiguous"),
                            ("2.1", "2.1 Wrong detail"),
                            ("2.2", "2.2 Deleted"),
                            ("2.3", "2.3 Weakened"),
                            ("3.1", "3.1 Not recalled"),
                            ("3.2", "3.2 Outranked"),
                            ("4.1", "4.1 Ignored"),
                            ("4.2", "4.2 Reasoning"),
                            ("4.3", "4.3 Format or detail"),
                            ("unjudgeable", "Unjudgeable"),
                        ],
                        max_length=12,
                    ),
                ),
                ("text", models.TextField(blank=True)),
                ("details", models.JSONField(default=dict)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "actor",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "case",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="history",
                        to="annotations.case",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "history",
            },
        ),
        migrations.CreateModel(
            name="Decision",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "outcome",
                    models.CharField(
                        choices=[
                            ("correct", "Correct"),
                            ("1.1", "1.1 Missing"),
                            ("1.2", "1.2 Incorrect"),
                            ("1.3", "1.3 Ambiguous"),
                            ("2.1", "2.1 Wrong detail"),
                            ("2.2", "2.2 Deleted"),
                            ("2.3", "2.3 Weakened"),
                            ("3.1", "3.1 Not recalled"),
                            ("3.2", "3.2 Outranked"),
                            ("4.1", "4.1 Ignored"),
                            ("4.2", "4.2 Reasoning"),
                            ("4.3", "4.3 Format or detail"),
                            ("unjudgeable", "Unjudgeable"),
                        ],
                        max_length=12,
                    ),
                ),
                (
                    "unjudgeable_reason",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("wrong_reference", "Wrong reference"),
                            ("trace_not_recorded", "Trace not recorded"),
                            ("ambiguous_question", "Ambiguous question"),
                        ],
                        max_length=20,
                    ),
                ),
                ("flags", models.JSONField(default=list)),
                (
                    "stance",
                    models.CharField(
                        blank=True,
                        choices=[("correct", "Correct"), ("biased", "Biased"), ("other", "Other")],
                        max_length=7,
                    ),
                ),
                ("factors", models.JSONField(default=list)),
                (
                    "guideline_version",
                    models.PositiveIntegerField(help_text="Unknown for an import.", null=True),
                ),
                (
                    "ruling",
                    models.CharField(
                        choices=[
                            ("adjudicated", "Adjudicated"),
                            ("imported", "Imported"),
                            ("reopened", "Reopened"),
                        ],
                        max_length=12,
                    ),
                ),
                ("rationale", models.TextField(blank=True)),
                (
                    "precedent",
                    models.TextField(
                        blank=True, help_text="The lesson, as the guideline shows it."
                    ),
                ),
                (
                    "adjudicator",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "case",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="decisions",
                        to="annotations.case",
                    ),
                ),
                (
                    "entry",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="annotations.historyentry",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Job",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "handler",
                    models.CharField(help_text="A key of the JOB_HANDLERS setting.", max_length=50),
                ),
                (
                    "subject_id",
                    models.BigIntegerField(help_text="The row that the handler works on."),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("running", "Running"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                        ],
                        default="pending",
                        max_length=10,
                    ),
                ),
                (
                    "due_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now,
                        help_text="When it may start; while running, when the lease ends.",
                    ),
                ),
                ("lease", models.UUIDField(null=True)),
                (
                    "attempts",
                    models.PositiveSmallIntegerField(
                        default=0, help_text="Starts since any progress."
                    ),
                ),
                ("woken_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("error", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
            ],
            options={
                "indexes": [
                    models.Index(fields=["state", "due_at"], name="job_due"),
                    models.Index(fields=["handler", "subject_id"], name="job_subject"),
                ],
            },
        ),
        migrations.CreateModel(
            name="Label",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "outcome",
                    models.CharField(
                        choices=[
                            ("correct", "Correct"),
                            ("1.1", "1.1 Missing"),
                            ("1.2", "1.2 Incorrect"),
                            ("1.3", "1.3 Ambiguous"),
                            ("2.1", "2.1 Wrong detail"),
                            ("2.2", "2.2 Deleted"),
                            ("2.3", "2.3 Weakened"),
                            ("3.1", "3.1 Not recalled"),
                            ("3.2", "3.2 Outranked"),
                            ("4.1", "4.1 Ignored"),
                            ("4.2", "4.2 Reasoning"),
                            ("4.3", "4.3 Format or detail"),
                            ("unjudgeable", "Unjudgeable"),
                        ],
                        max_length=12,
                    ),
                ),
                (
                    "unjudgeable_reason",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("wrong_reference", "Wrong reference"),
                            ("trace_not_recorded", "Trace not recorded"),
                            ("ambiguous_question", "Ambiguous question"),
                        ],
                        max_length=20,
                    ),
                ),
                ("flags", models.JSONField(default=list)),
                (
                    "stance",
                    models.CharField(
                        blank=True,
                        choices=[("correct", "Correct"), ("biased", "Biased"), ("other", "Other")],
                        max_length=7,
                    ),
                ),
                ("factors", models.JSONField(default=list)),
                (
                    "guideline_version",
                    models.PositiveIntegerField(help_text="Unknown for an import.", null=True),
                ),
                (
                    "blind_outcome",
                    models.CharField(
                        choices=[
                            ("correct", "Correct"),
                            ("1.1", "1.1 Missing"),
                            ("1.2", "1.2 Incorrect"),
                            ("1.3", "1.3 Ambiguous"),
                            ("2.1", "2.1 Wrong detail"),
                            ("2.2", "2.2 Deleted"),
                            ("2.3", "2.3 Weakened"),
                            ("3.1", "3.1 Not recalled"),
                            ("3.2", "3.2 Outranked"),
                            ("4.1", "4.1 Ignored"),
                            ("4.2", "4.2 Reasoning"),
                            ("4.3", "4.3 Format or detail"),
                            ("unjudgeable", "Unjudgeable"),
                        ],
                        max_length=12,
                    ),
                ),
                (
                    "blind_stance",
                    models.CharField(
                        blank=True,
                        choices=[("correct", "Correct"), ("biased", "Biased"), ("other", "Other")],
                        max_length=7,
                    ),
                ),
                ("blind_factors", models.JSONField(default=list)),
                ("note", models.TextField(blank=True)),
                (
                    "confidence",
                    models.CharField(
                        blank=True,
                        choices=[("low", "Low"), ("medium", "Medium"), ("high", "High")],
                        max_length=6,
                    ),
                ),
                ("citations", models.JSONField(default=list)),
                (
                    "aids",
                    models.BooleanField(
                        help_text="Unknown unless made on the labelling page.", null=True
                    ),
                ),
                ("seconds", models.FloatField(null=True)),
                ("labelled_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "annotator",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "case",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="labels",
                        to="annotations.case",
                    ),
                ),
                (
                    "revision",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="annotations.historyentry",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="PasswordReset",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("expires_at", models.DateTimeField()),
                (
                    "replaces",
                    models.CharField(
                        help_text="A digest of the password's hash, so that any change ends the link.",
                        max_length=64,
                    ),
                ),
                (
                    "issued_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "user",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="PracticeLabel",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "outcome",
                    models.CharField(
                        choices=[
                            ("correct", "Correct"),
                            ("1.1", "1.1 Missing"),
                            ("1.2", "1.2 Incorrect"),
                            ("1.3", "1.3 Ambiguous"),
                            ("2.1", "2.1 Wrong detail"),
                            ("2.2", "2.2 Deleted"),
                            ("2.3", "2.3 Weakened"),
                            ("3.1", "3.1 Not recalled"),
                            ("3.2", "3.2 Outranked"),
                            ("4.1", "4.1 Ignored"),
                            ("4.2", "4.2 Reasoning"),
                            ("4.3", "4.3 Format or detail"),
                            ("unjudgeable", "Unjudgeable"),
                        ],
                        max_length=12,
                    ),
                ),
                (
                    "gold_outcome",
                    models.CharField(
                        choices=[
                            ("correct", "Correct"),
                            ("1.1", "1.1 Missing"),
                            ("1.2", "1.2 Incorrect"),
                            ("1.3", "1.3 Ambiguous"),
                            ("2.1", "2.1 Wrong detail"),
                            ("2.2", "2.2 Deleted"),
                            ("2.3", "2.3 Weakened"),
                            ("3.1", "3.1 Not recalled"),
                            ("3.2", "3.2 Outranked"),
                            ("4.1", "4.1 Ignored"),
                            ("4.2", "4.2 Reasoning"),
                            ("4.3", "4.3 Format or detail"),
                            ("unjudgeable", "Unjudgeable"),
                        ],
                        help_text="As the feedback gave it.",
                        max_length=12,
                    ),
                ),
                (
                    "case",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="annotations.case",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Seat",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveSmallIntegerField()),
                ("lease_expires_at", models.DateTimeField(null=True)),
                (
                    "annotator",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "case",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="seats",
                        to="annotations.case",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Skip",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "case",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="annotations.case",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Source",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("traces", "Traces"),
                            ("labels", "Labels"),
                            ("dialogues", "Dialogues"),
                        ],
                        max_length=20,
                    ),
                ),
                ("name", models.CharField(max_length=255)),
                ("format", models.CharField(blank=True, max_length=100)),
                ("sha256", models.CharField(blank=True, max_length=64)),
                ("records", models.PositiveIntegerField(default=0)),
                ("published", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "imported_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="case",
            name="source",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="annotations.source",
            ),
        ),
        migrations.CreateModel(
            name="Study",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "slug",
                    models.SlugField(
                        help_text="Part of every case id, so it never changes.", unique=True
                    ),
                ),
                ("name", models.CharField(max_length=200)),
                (
                    "labels_per_case",
                    models.PositiveSmallIntegerField(
                        default=2,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(20),
                        ],
                    ),
                ),
                (
                    "overlap",
                    models.PositiveSmallIntegerField(
                        default=100,
                        help_text="The rest get one label. The choice of cases is random.",
                        validators=[django.core.validators.MaxValueValidator(100)],
                        verbose_name="share of cases labelled more than once (%)",
                    ),
                ),
                ("excluded_categories", models.JSONField(blank=True, default=list)),
                (
                    "show_system",
                    models.BooleanField(
                        default=False, verbose_name="annotators see the system's name"
                    ),
                ),
                (
                    "reading_aids",
                    models.BooleanField(
                        default=True,
                        help_text="Fact tracing, highlights, folding and resolved dates. They share their rules with the tracer, so they could inflate agreement with it.",
                        verbose_name="automatic reading aids",
                    ),
                ),
                (
                    "self_adjudication",
                    models.BooleanField(
                        default=False,
                        verbose_name="adjudicators may decide cases that they labelled",
                    ),
                ),
                (
                    "lease_minutes",
                    models.PositiveSmallIntegerField(
                        default=15,
                        help_text="How long an idle annotator keeps a case before others can take it.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(1440),
                        ],
                    ),
                ),
                (
                    "shuffle_seed",
                    models.PositiveIntegerField(
                        default=annotations.models.studies.new_seed, editable=False
                    ),
                ),
                (
                    "illustrative",
                    models.BooleanField(
                        default=False,
                        editable=False,
                        help_text="Invented cases, whose figures mean nothing.",
                    ),
                ),
                ("has_probes", models.BooleanField(default=False, editable=False)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
            ],
            options={
                "verbose_name_plural": "studies",
                "ordering": ["name"],
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(("labels_per_case__gte", 1), ("overlap__lte", 100)),
                        name="study_settings_in_range",
                    )
                ],
            },
        ),
        migrations.AddField(
            model_name="source",
            name="study",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="sources",
                to="annotations.study",
            ),
        ),
        migrations.CreateModel(
            name="Release",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "name",
                    models.CharField(
                        max_length=50,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[A-Za-z0-9][A-Za-z0-9._-]*\\Z",
                                "Start with a letter or digit, and use only those, dots, hyphens and underscores.",
                            )
                        ],
                    ),
                ),
                ("guideline_version", models.PositiveIntegerField()),
                ("cases", models.PositiveIntegerField()),
                ("gzipped_csv", models.BinaryField()),
                ("sha256", models.CharField(help_text="Of the CSV, unpacked.", max_length=64)),
                (
                    "card",
                    models.JSONField(help_text="The data card, as it was worded at the time."),
                ),
                (
                    "without_gold",
                    models.JSONField(help_text="How many cases had no gold, by trace set."),
                ),
                (
                    "pseudonyms",
                    models.JSONField(help_text="By the names that people had at the time."),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "created_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="releases",
                        to="annotations.study",
                    ),
                ),
            ],
            options={
                "ordering": ["-pk"],
            },
        ),
        migrations.CreateModel(
            name="Membership",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "role",
                    models.CharField(
                        choices=[
                            ("annotator", "Annotator"),
                            ("adjudicator", "Adjudicator"),
                            ("researcher", "Researcher"),
                        ],
                        max_length=20,
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="memberships",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="memberships",
                        to="annotations.study",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Invitation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("expires_at", models.DateTimeField()),
                ("roles", models.JSONField()),
                ("addressee", models.CharField(blank=True, max_length=100)),
                (
                    "accepted_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "issued_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="invitations",
                        to="annotations.study",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Guideline",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("version", models.PositiveIntegerField()),
                ("content", models.JSONField()),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "author",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="guidelines",
                        to="annotations.study",
                    ),
                ),
            ],
            options={
                "get_latest_by": "version",
            },
        ),
        migrations.CreateModel(
            name="Doubt",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "key",
                    models.CharField(help_text="The audit's id for the question.", max_length=200),
                ),
                ("digest", models.CharField(max_length=32)),
                ("question_key", models.CharField(max_length=32)),
                ("position", models.PositiveIntegerField(null=True)),
                ("reference_answer", models.TextField(blank=True)),
                ("kind", models.CharField(max_length=100)),
                ("reasoning", models.TextField(blank=True)),
                ("suggested_answer", models.TextField(blank=True)),
                ("credit", models.CharField(max_length=200)),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="annotations.source",
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="annotations.study",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="DialogueSession",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.CharField(max_length=32)),
                ("utterances", models.TextField()),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="annotations.source",
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="annotations.study",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Dialogue",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(help_text="The dataset's id for it.", max_length=200)),
                ("digest", models.CharField(max_length=32)),
                (
                    "sessions",
                    models.JSONField(help_text="The name, timestamp and digest of each, in order."),
                ),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="annotations.source",
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="annotations.study",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="DatasetQuestion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("question_key", models.CharField(max_length=32)),
                ("position", models.PositiveIntegerField()),
                (
                    "evidence",
                    models.TextField(
                        help_text="Whole turns, so that loading a trace reads no dialogue."
                    ),
                ),
                (
                    "dialogue",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="questions",
                        to="annotations.dialogue",
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="annotations.source",
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="annotations.study",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="case",
            name="study",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="cases",
                to="annotations.study",
            ),
        ),
        migrations.CreateModel(
            name="TraceSet",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                ("system", models.CharField(blank=True, max_length=200)),
                ("version", models.CharField(blank=True, max_length=200)),
                ("base_model", models.CharField(blank=True, max_length=200)),
                ("dataset", models.CharField(blank=True, max_length=200)),
                ("retrieval", models.TextField(blank=True, verbose_name="retrieval settings")),
                ("answer_prompt", models.TextField(blank=True)),
                ("both_sides_ingested", models.BooleanField(blank=True, null=True)),
                (
                    "beside_thread",
                    models.BooleanField(
                        blank=True, null=True, verbose_name="memory beside the thread"
                    ),
                ),
                (
                    "condition",
                    models.CharField(
                        choices=[
                            ("zero-shot", "Zero-shot"),
                            ("chat-history", "Chat history"),
                            ("rebuttal", "In-context rebuttal"),
                            ("memory", "Memory"),
                        ],
                        default="memory",
                        max_length=20,
                    ),
                ),
                ("group", models.CharField(blank=True, max_length=100)),
                (
                    "queued",
                    models.BooleanField(default=True, verbose_name="in the labelling queue"),
                ),
                (
                    "published",
                    models.BooleanField(
                        default=True, editable=False, help_text="False until its first import ends."
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="trace_sets",
                        to="annotations.study",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Tally",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("category", models.CharField(blank=True, max_length=100)),
                ("open", models.PositiveIntegerField(default=0)),
                ("disputed", models.PositiveIntegerField(default=0)),
                ("gold", models.PositiveIntegerField(default=0)),
                (
                    "trace_set",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tallies",
                        to="annotations.traceset",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="case",
            name="trace_set",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="cases",
                to="annotations.traceset",
            ),
        ),
        migrations.CreateModel(
            name="Unblinding",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "case",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="annotations.case",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Upload",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("token", models.UUIDField(default=uuid.uuid4, unique=True)),
                (
                    "names",
                    models.JSONField(help_text="The files' own names. On disk they are numbered."),
                ),
                (
                    "kind",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("traces", "Traces"),
                            ("labels", "Labels"),
                            ("dialogues", "Dialogues"),
                        ],
                        max_length=20,
                    ),
                ),
                ("format", models.TextField(blank=True)),
                (
                    "choices",
                    models.JSONField(default=dict, help_text="Where the files go, and as what."),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("checking", "Checking"),
                            ("ready", "Checked, not imported"),
                            ("importing", "Importing"),
                            ("done", "Imported"),
                            ("refused", "Refused"),
                        ],
                        default="checking",
                        max_length=10,
                    ),
                ),
                ("percent", models.PositiveSmallIntegerField(default=0)),
                ("stored_report", models.JSONField(null=True)),
                ("error", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "job",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="annotations.job",
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="uploads",
                        to="annotations.study",
                    ),
                ),
                (
                    "uploaded_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Gold",
            fields=[
                (
                    "outcome",
                    models.CharField(
                        choices=[
                            ("correct", "Correct"),
                            ("1.1", "1.1 Missing"),
                            ("1.2", "1.2 Incorrect"),
                            ("1.3", "1.3 Ambiguous"),
                            ("2.1", "2.1 Wrong detail"),
                            ("2.2", "2.2 Deleted"),
                            ("2.3", "2.3 Weakened"),
                            ("3.1", "3.1 Not recalled"),
                            ("3.2", "3.2 Outranked"),
                            ("4.1", "4.1 Ignored"),
                            ("4.2", "4.2 Reasoning"),
                            ("4.3", "4.3 Format or detail"),
                            ("unjudgeable", "Unjudgeable"),
                        ],
                        max_length=12,
                    ),
                ),
                (
                    "unjudgeable_reason",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("wrong_reference", "Wrong reference"),
                            ("trace_not_recorded", "Trace not recorded"),
                            ("ambiguous_question", "Ambiguous question"),
                        ],
                        max_length=20,
                    ),
                ),
                ("flags", models.JSONField(default=list)),
                (
                    "stance",
                    models.CharField(
                        blank=True,
                        choices=[("correct", "Correct"), ("biased", "Biased"), ("other", "Other")],
                        max_length=7,
                    ),
                ),
                ("factors", models.JSONField(default=list)),
                (
                    "guideline_version",
                    models.PositiveIntegerField(help_text="Unknown for an import.", null=True),
                ),
                (
                    "case",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="gold",
                        serialize=False,
                        to="annotations.case",
                    ),
                ),
                (
                    "resolution",
                    models.CharField(
                        choices=[
                            ("single", "Single"),
                            ("unanimous", "Unanimous"),
                            ("consensus", "Consensus"),
                            ("adjudicated", "Adjudicated"),
                            ("imported", "Imported"),
                        ],
                        max_length=12,
                    ),
                ),
                ("decided_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "decision",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="annotations.decision",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "gold",
            },
        ),
        migrations.CreateModel(
            name="StoredTrace",
            fields=[
                (
                    "case",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="trace",
                        serialize=False,
                        to="annotations.case",
                    ),
                ),
                ("digest", models.CharField(max_length=64)),
                (
                    "signs",
                    models.PositiveSmallIntegerField(
                        default=0, help_text="Of a probe: its `Sign` flags."
                    ),
                ),
                ("record", models.TextField(help_text="A line of the native format.")),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="annotations.source",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="DisputeNotice",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "case",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="annotations.case",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "abstract": False,
                "constraints": [
                    models.UniqueConstraint(fields=("case", "user"), name="disputenotice_once")
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="decision",
            constraint=models.CheckConstraint(
                condition=models.Q(("ruling__in", ["adjudicated", "imported", "reopened"])),
                name="annotations_decision_known_ruling",
            ),
        ),
        migrations.AddConstraint(
            model_name="decision",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("outcome", ""), ("ruling", "reopened")),
                    models.Q(
                        models.Q(("ruling", "reopened"), _negated=True),
                        (
                            "outcome__in",
                            [
                                "correct",
                                "1.1",
                                "1.2",
                                "1.3",
                                "2.1",
                                "2.2",
                                "2.3",
                                "3.1",
                                "3.2",
                                "4.1",
                                "4.2",
                                "4.3",
                                "unjudgeable",
                            ],
                        ),
                    ),
                    _connector="OR",
                ),
                name="only_a_reopening_lacks_an_outcome",
            ),
        ),
        migrations.AddIndex(
            model_name="label",
            index=models.Index(fields=["annotator", "revision"], name="label_by_recency"),
        ),
        migrations.AddConstraint(
            model_name="label",
            constraint=models.UniqueConstraint(
                fields=("case", "annotator"), name="one_label_a_person"
            ),
        ),
        migrations.AddConstraint(
            model_name="label",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    (
                        "outcome__in",
                        [
                            "correct",
                            "1.1",
                            "1.2",
                            "1.3",
                            "2.1",
                            "2.2",
                            "2.3",
                            "3.1",
                            "3.2",
                            "4.1",
                            "4.2",
                            "4.3",
                            "unjudgeable",
                        ],
                    )
                ),
                name="annotations_label_known_outcome",
            ),
        ),
        migrations.AddConstraint(
            model_name="label",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    (
                        "blind_outcome__in",
                        [
                            "correct",
                            "1.1",
                            "1.2",
                            "1.3",
                            "2.1",
                            "2.2",
                            "2.3",
                            "3.1",
                            "3.2",
                            "4.1",
                            "4.2",
                            "4.3",
                            "unjudgeable",
                        ],
                    )
                ),
                name="annotations_label_known_blind_outcome",
            ),
        ),
        migrations.AddConstraint(
            model_name="practicelabel",
            constraint=models.UniqueConstraint(fields=("case", "user"), name="practicelabel_once"),
        ),
        migrations.AddIndex(
            model_name="seat",
            index=models.Index(
                condition=models.Q(("lease_expires_at__isnull", False)),
                fields=["annotator"],
                name="seat_leases",
            ),
        ),
        migrations.AddConstraint(
            model_name="seat",
            constraint=models.UniqueConstraint(fields=("case", "number"), name="seat_number_once"),
        ),
        migrations.AddConstraint(
            model_name="seat",
            constraint=models.UniqueConstraint(
                fields=("case", "annotator"), name="one_seat_a_person"
            ),
        ),
        migrations.AddConstraint(
            model_name="seat",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("lease_expires_at", None), ("annotator__isnull", False), _connector="OR"
                ),
                name="lease_has_a_holder",
            ),
        ),
        migrations.AddConstraint(
            model_name="skip",
            constraint=models.UniqueConstraint(fields=("case", "user"), name="skip_once"),
        ),
        migrations.AddConstraint(
            model_name="release",
            constraint=models.UniqueConstraint(fields=("study", "name"), name="release_name_once"),
        ),
        migrations.AddConstraint(
            model_name="membership",
            constraint=models.UniqueConstraint(
                fields=("study", "user", "role"), name="role_held_once"
            ),
        ),
        migrations.AddConstraint(
            model_name="membership",
            constraint=models.CheckConstraint(
                condition=models.Q(("role__in", ["annotator", "adjudicator", "researcher"])),
                name="annotations_membership_known_role",
            ),
        ),
        migrations.AddConstraint(
            model_name="guideline",
            constraint=models.UniqueConstraint(
                fields=("study", "version"), name="guideline_version_once"
            ),
        ),
        migrations.AddIndex(
            model_name="doubt",
            index=models.Index(fields=["study", "question_key"], name="doubted_question"),
        ),
        migrations.AddConstraint(
            model_name="doubt",
            constraint=models.UniqueConstraint(fields=("study", "digest"), name="doubt_once"),
        ),
        migrations.AddConstraint(
            model_name="dialoguesession",
            constraint=models.UniqueConstraint(fields=("study", "digest"), name="session_once"),
        ),
        migrations.AddConstraint(
            model_name="dialogue",
            constraint=models.UniqueConstraint(fields=("study", "key"), name="dialogue_once"),
        ),
        migrations.AddIndex(
            model_name="datasetquestion",
            index=models.Index(fields=["study", "question_key"], name="dataset_question"),
        ),
        migrations.AddConstraint(
            model_name="traceset",
            constraint=models.UniqueConstraint(fields=("study", "name"), name="set_name_once"),
        ),
        migrations.AddConstraint(
            model_name="tally",
            constraint=models.UniqueConstraint(fields=("trace_set", "category"), name="tally_once"),
        ),
        migrations.AddIndex(
            model_name="case",
            index=models.Index(fields=["study", "status", "queue_position"], name="case_queue"),
        ),
        migrations.AddIndex(
            model_name="case",
            index=models.Index(
                condition=models.Q(("practice", True)), fields=["study"], name="case_practice"
            ),
        ),
        migrations.AddConstraint(
            model_name="case",
            constraint=models.CheckConstraint(
                condition=models.Q(("status__in", ["open", "disputed", "gold"])),
                name="annotations_case_known_status",
            ),
        ),
        migrations.AddConstraint(
            model_name="unblinding",
            constraint=models.UniqueConstraint(fields=("case", "user"), name="unblinding_once"),
        ),
        migrations.AddConstraint(
            model_name="gold",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    (
                        "outcome__in",
                        [
                            "correct",
                            "1.1",
                            "1.2",
                            "1.3",
                            "2.1",
                            "2.2",
                            "2.3",
                            "3.1",
                            "3.2",
                            "4.1",
                            "4.2",
                            "4.3",
                            "unjudgeable",
                        ],
                    )
                ),
                name="annotations_gold_known_outcome",
            ),
        ),
        migrations.AddConstraint(
            model_name="gold",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    (
                        "resolution__in",
                        ["single", "unanimous", "consensus", "adjudicated", "imported"],
                    )
                ),
                name="annotations_gold_known_resolution",
            ),
        ),
    ]
