from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('annotations', '0013_held_deletions'),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name='case',
            name='annotations_case_known_status',
        ),
        migrations.AddField(
            model_name='tally',
            name='failed',
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AlterField(
            model_name='case',
            name='status',
            field=models.CharField(choices=[('open', 'Open'), ('disputed', 'Disputed'), ('gold', 'Gold'), ('failed', 'Failed')], default='open', max_length=10),
        ),
        migrations.AddConstraint(
            model_name='case',
            constraint=models.CheckConstraint(condition=models.Q(('status__in', ['open', 'disputed', 'gold', 'failed'])), name='annotations_case_known_status'),
        ),
    ]
