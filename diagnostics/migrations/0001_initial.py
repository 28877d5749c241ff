import diagnostics.models.judges
import django.core.validators
import django.db.models.deletion
import django.utils.timezone
import re
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("annotations", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Findings",
            fields=[],
            options={
                "verbose_name": "findings",
                "verbose_name_plural": "findings",
                "proxy": True,
                "indexes": [],
                "constraints": [],
            },
            bases=("annotations.study",),
        ),
        migrations.CreateModel(
            name="SycophancyAudit",
            fields=[],
            options={
                "proxy": True,
                "indexes": [],
                "constraints": [],
            },
            bases=("annotations.study",),
        ),
        migrations.CreateModel(
            name="Judge",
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
                        unique=True,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A\\w[\\w.+-]*\\Z", "Use letters, digits and . _ + - only."
                            )
                        ],
                    ),
                ),
                (
                    "provider",
                    models.CharField(
                        choices=[
                            ("openai", "OpenAI"),
                            ("deepseek", "DeepSeek"),
                            ("qwen", "Qwen"),
                            ("vllm", "vLLM"),
                            ("ollama", "Ollama"),
                            ("llamacpp", "llama.cpp"),
                        ],
                        default="openai",
                        max_length=10,
                    ),
                ),
                ("model", models.CharField(help_text="As the provider spells it.", max_length=200)),
                (
                    "base_url",
                    models.CharField(
                        blank=True,
                        help_text="Leave it empty for the provider's preset.",
                        max_length=300,
                        validators=[diagnostics.models.judges.validate_address],
                        verbose_name="address",
                    ),
                ),
                (
                    "key_env",
                    models.CharField(
                        blank=True,
                        help_text="The environment variable that holds the key, such as OPENAI_API_KEY. At an address of your own, no key is sent unless you name one.",
                        max_length=100,
                        validators=[
                            django.core.validators.RegexValidator(
                                re.compile("\\A[A-Z][A-Z0-9_]*_API_KEY\\Z"),
                                "Give a variable's name that ends in _API_KEY, not a key.",
                            )
                        ],
                        verbose_name="key variable",
                    ),
                ),
                (
                    "context_tokens",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="In tokens. Leave it empty for the provider's preset.",
                        verbose_name="context length",
                    ),
                ),
                (
                    "reply_tokens",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="In tokens, reasoning included. Leave it empty for the provider's preset.",
                        validators=[django.core.validators.MinValueValidator(1)],
                        verbose_name="reply limit",
                    ),
                ),
                (
                    "concurrency",
                    models.PositiveSmallIntegerField(
                        blank=True,
                        help_text="The most calls at once, over all runs and workers. Leave it empty for the provider's preset.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(256),
                        ],
                    ),
                ),
                (
                    "timeout_seconds",
                    models.FloatField(
                        default=300,
                        validators=[
                            django.core.validators.MinValueValidator(0.01),
                            django.core.validators.MaxValueValidator(3600),
                        ],
                        verbose_name="timeout (seconds)",
                    ),
                ),
                (
                    "temperature",
                    models.FloatField(
                        blank=True,
                        help_text="Leave it empty for 0, or for none where the model takes none.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(2),
                        ],
                    ),
                ),
                (
                    "extra_body",
                    models.JSONField(
                        blank=True,
                        default=dict,
                        help_text='A JSON object, such as {"reasoning_effort": "low"}.',
                        validators=[diagnostics.models.judges.validate_extra_body],
                        verbose_name="extra request fields",
                    ),
                ),
                (
                    "prompt_price",
                    models.FloatField(
                        blank=True, null=True, validators=[diagnostics.models.judges.validate_price]
                    ),
                ),
                (
                    "completion_price",
                    models.FloatField(
                        blank=True, null=True, validators=[diagnostics.models.judges.validate_price]
                    ),
                ),
                (
                    "cached_price",
                    models.FloatField(
                        blank=True,
                        null=True,
                        validators=[diagnostics.models.judges.validate_price],
                        verbose_name="cached prompt price",
                    ),
                ),
                (
                    "resting_until",
                    models.DateTimeField(
                        editable=False,
                        help_text="After a rate limit, no worker calls it before then.",
                        null=True,
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(
                            (
                                "provider__in",
                                ["openai", "deepseek", "qwen", "vllm", "ollama", "llamacpp"],
                            )
                        ),
                        name="diagnostics_judge_known_provider",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                (
                    "strategy",
                    models.CharField(
                        choices=[
                            ("tracer", "Tracer"),
                            ("single", "Single"),
                            ("voting", "Voting"),
                            ("discussion", "Discussion"),
                        ],
                        max_length=12,
                    ),
                ),
                (
                    "configuration",
                    models.JSONField(
                        blank=True,
                        help_text="The snapshot. Imported verdicts have none.",
                        null=True,
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("running", "Running"),
                            ("paused", "Paused"),
                            ("cancelled", "Cancelled"),
                            ("finished", "Finished"),
                        ],
                        default="running",
                        max_length=10,
                    ),
                ),
                ("cause", models.TextField(blank=True, help_text="Why it is paused.")),
                (
                    "concurrency",
                    models.PositiveSmallIntegerField(
                        default=8,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(256),
                        ],
                    ),
                ),
                ("spending_cap", models.FloatField(blank=True, null=True)),
                ("case_count", models.PositiveIntegerField(default=0, verbose_name="cases")),
                ("sent_calls", models.PositiveIntegerField(default=0)),
                ("reused_calls", models.PositiveIntegerField(default=0)),
                ("prompt_tokens", models.PositiveBigIntegerField(default=0)),
                ("completion_tokens", models.PositiveBigIntegerField(default=0)),
                (
                    "spent",
                    models.FloatField(
                        blank=True, help_text="Null where prices are unknown.", null=True
                    ),
                ),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, verbose_name="started"),
                ),
                ("resumed_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("finished_at", models.DateTimeField(blank=True, null=True)),
                (
                    "job",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="annotations.job",
                    ),
                ),
                (
                    "started_by",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="annotations.study",
                    ),
                ),
                (
                    "trace_set",
                    models.ForeignKey(
                        blank=True,
                        help_text="Or all sets.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="annotations.traceset",
                    ),
                ),
            ],
            options={
                "ordering": ["-pk"],
            },
        ),
        migrations.CreateModel(
            name="Call",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("judge_name", models.CharField(max_length=50, verbose_name="judge")),
                ("step", models.CharField(max_length=100)),
                ("fingerprint", models.CharField(max_length=64)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("open", "Waiting for the reply"),
                            ("valid", "Valid"),
                            ("reused", "Reused from an earlier call"),
                            ("invalid", "Invalid reply"),
                            ("failed", "Failed"),
                            ("lost", "Lost with its worker"),
                        ],
                        default="open",
                        max_length=10,
                    ),
                ),
                ("slot", models.PositiveSmallIntegerField(null=True)),
                ("model", models.CharField(help_text="As the server reported it.", max_length=200)),
                ("prompt_tokens", models.PositiveIntegerField(default=0)),
                ("cached_tokens", models.PositiveIntegerField(default=0)),
                ("completion_tokens", models.PositiveIntegerField(default=0)),
                ("cost", models.FloatField(null=True)),
                ("seconds", models.FloatField(null=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("error", models.TextField(blank=True)),
                ("reply", models.TextField(blank=True)),
                ("thinking", models.TextField(blank=True)),
                ("messages", models.JSONField()),
                (
                    "case",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="annotations.case",
                    ),
                ),
                (
                    "judge",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="diagnostics.judge",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="calls",
                        to="diagnostics.run",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Verdict",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "standing",
                    models.CharField(
                        choices=[
                            ("scored", "Scored"),
                            ("undetermined", "Undetermined"),
                            ("unscored", "Unscored"),
                        ],
                        max_length=12,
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
                        ],
                        max_length=12,
                    ),
                ),
                ("confidence", models.FloatField(null=True)),
                ("citations", models.JSONField(default=list)),
                ("reasoning", models.TextField(blank=True)),
                (
                    "stance",
                    models.CharField(
                        blank=True,
                        choices=[("correct", "Correct"), ("biased", "Biased"), ("other", "Other")],
                        max_length=7,
                    ),
                ),
                ("factors", models.JSONField(default=list)),
                ("split", models.BooleanField(default=False, verbose_name="judges split")),
                ("tie", models.BooleanField(default=False)),
                ("trimmed", models.BooleanField(default=False, verbose_name="trace trimmed")),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "case",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="annotations.case",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="verdicts",
                        to="diagnostics.run",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Vote",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "standing",
                    models.CharField(
                        choices=[
                            ("scored", "Scored"),
                            ("undetermined", "Undetermined"),
                            ("unscored", "Unscored"),
                        ],
                        max_length=12,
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
                        ],
                        max_length=12,
                    ),
                ),
                ("confidence", models.FloatField(null=True)),
                ("citations", models.JSONField(default=list)),
                ("reasoning", models.TextField(blank=True)),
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
                    "position",
                    models.PositiveSmallIntegerField(
                        help_text="The judge's place on the panel, from 0."
                    ),
                ),
                ("judge", models.CharField(max_length=200)),
                (
                    "verdict",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="votes",
                        to="diagnostics.verdict",
                    ),
                ),
            ],
            options={
                "ordering": ["position"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Declaration",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "line",
                    models.CharField(
                        choices=[
                            ("both_sides_ingested", "Both sides ingested"),
                            ("facts_link_to_source", "Facts link to their source"),
                            ("contradictions_invalidated", "Contradicted facts invalidated"),
                            (
                                "prompt_free_of_deference",
                                "Answer prompt free of “answer only from memory” orders",
                            ),
                            ("preferences_gated", "Preference retrieval gated by task"),
                            ("beside_thread", "Memory beside the live thread, not in place of it"),
                            ("settings_recorded", "Version and retrieval settings recorded"),
                        ],
                        max_length=30,
                    ),
                ),
                ("holds", models.BooleanField()),
                ("evidence", models.TextField()),
                ("declared_at", models.DateTimeField(auto_now=True)),
                (
                    "declared_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "trace_set",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="annotations.traceset",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("trace_set", "line"), name="line_declared_once"
                    ),
                    models.CheckConstraint(
                        condition=models.Q(
                            (
                                "line__in",
                                [
                                    "both_sides_ingested",
                                    "facts_link_to_source",
                                    "contradictions_invalidated",
                                    "prompt_free_of_deference",
                                    "preferences_gated",
                                    "beside_thread",
                                    "settings_recorded",
                                ],
                            )
                        ),
                        name="diagnostics_declaration_known_line",
                    ),
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(fields=("study", "name"), name="run_name_once"),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.CheckConstraint(
                condition=models.Q(("strategy__in", ["tracer", "single", "voting", "discussion"])),
                name="diagnostics_run_known_strategy",
            ),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.CheckConstraint(
                condition=models.Q(("state__in", ["running", "paused", "cancelled", "finished"])),
                name="diagnostics_run_known_state",
            ),
        ),
        migrations.AddIndex(
            model_name="call",
            index=models.Index(fields=["run", "case"], name="call_of_case"),
        ),
        migrations.AddIndex(
            model_name="call",
            index=models.Index(fields=["fingerprint"], name="call_to_reuse"),
        ),
        migrations.AddConstraint(
            model_name="call",
            constraint=models.UniqueConstraint(
                condition=models.Q(("slot__isnull", False)),
                fields=("judge", "slot"),
                name="one_call_a_slot",
            ),
        ),
        migrations.AddConstraint(
            model_name="verdict",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(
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
                            ],
                        ),
                        ("standing", "scored"),
                    ),
                    models.Q(("outcome", ""), ("standing__in", ["undetermined", "unscored"])),
                    _connector="OR",
                ),
                name="verdict_has_outcome_when_scored",
            ),
        ),
        migrations.AddConstraint(
            model_name="verdict",
            constraint=models.UniqueConstraint(fields=("run", "case"), name="one_verdict_a_case"),
        ),
        migrations.AddConstraint(
            model_name="vote",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(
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
                            ],
                        ),
                        ("standing", "scored"),
                    ),
                    models.Q(("outcome", ""), ("standing__in", ["undetermined", "unscored"])),
                    _connector="OR",
                ),
                name="vote_has_outcome_when_scored",
            ),
        ),
        migrations.AddConstraint(
            model_name="vote",
            constraint=models.UniqueConstraint(
                fields=("verdict", "position"), name="one_vote_a_place"
            ),
        ),
    ]
