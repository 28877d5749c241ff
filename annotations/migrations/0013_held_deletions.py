import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("annotations", "0012_describe_earlier_sets"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="deletion",
            name="context",
            field=models.JSONField(default=dict, help_text="What is needed to take it back."),
        ),
        migrations.AddField(
            model_name="deletion",
            name="researchers",
            field=models.ManyToManyField(
                help_text="Those of a study that went whole.",
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="deletion",
            name="state",
            field=models.CharField(
                choices=[("held", "Held"), ("purged", "Purged"), ("restored", "Brought back")],
                default="purged",
                max_length=10,
            ),
        ),
        migrations.AddField(
            model_name="deletion",
            name="study_key",
            field=models.BigIntegerField(
                help_text="It tells studies of one name apart.", null=True
            ),
        ),
        migrations.AlterField(
            model_name="deletion",
            name="created_at",
            field=models.DateTimeField(default=django.utils.timezone.now, verbose_name="deleted"),
        ),
        migrations.CreateModel(
            name="HeldRows",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("cases", models.JSONField(help_text="The keys of those that it worked on.")),
                (
                    "last_keys",
                    models.JSONField(help_text="By model, the highest key that it names."),
                ),
                ("changes", models.BinaryField(help_text="Compressed JSON.")),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "deletion",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="held_rows",
                        to="annotations.deletion",
                    ),
                ),
            ],
        ),
    ]
