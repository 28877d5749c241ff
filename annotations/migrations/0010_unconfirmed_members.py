"""Marks the annotators whom an import of labels in version 0.1 may have enrolled."""

from typing import Any

from django.db import migrations, models
from django.db.migrations.recorder import MigrationRecorder


def mark_members(apps: Any, schema_editor: Any) -> None:
    Source, Membership, Invitation = (
        apps.get_model("annotations", name) for name in ("Source", "Membership", "Invitation")
    )
    # A restored backup has lost the time of its upgrade, so all of its imports count.
    upgrade = MigrationRecorder(schema_editor.connection).migration_qs.get(
        app="annotations", name="0002_reset_history_and_account_invitations"
    )
    for source in Source.objects.filter(kind="labels", created_at__lt=upgrade.applied):
        invitations = Invitation.objects.filter(study=source.study_id).exclude(accepted_by=None)
        invited = [each.accepted_by_id for each in invitations if "annotator" in each.roles]
        Membership.objects.filter(
            study=source.study_id, role="annotator", user__username__in=source.annotators
        ).exclude(user__in=invited).update(unconfirmed=True)


class Migration(migrations.Migration):
    dependencies = [("annotations", "0009_count_label_patterns")]

    operations = [
        migrations.AddField(
            model_name="membership",
            name="unconfirmed",
            field=models.BooleanField(
                default=False,
                help_text="An import of labels in version 0.1 may have given the role.",
            ),
        ),
        migrations.RunPython(mark_members, migrations.RunPython.noop, elidable=True),
    ]
