import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('annotations', '0010_unconfirmed_members'),
    ]

    operations = [
        migrations.RenameModel('ReplacedTrace', 'Claim'),
        migrations.RenameField('claim', 'record', 'content'),
        migrations.AddField(
            model_name='claim',
            name='annotator',
            field=models.CharField(blank=True, help_text='Blank for gold.', max_length=150),
        ),
        migrations.AddField(
            model_name='claim',
            name='kind',
            field=models.CharField(choices=[('trace', 'Trace'), ('result', "A harness's result"), ('whole', 'The record as the import left it'), ('bare', 'A case without a trace'), ('label', 'Label')], default='whole', max_length=10),
        ),
        migrations.AddField(
            model_name='source',
            name='digests',
            field=models.JSONField(default=list, help_text='Its dialogues and doubts, with keys.'),
        ),
        migrations.AddField(
            model_name='source',
            name='partly_undone',
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name='traceset',
            name='descriptions',
            field=models.JSONField(default=list, editable=False, help_text='What each import and each edit said of it.'),
        ),
        migrations.AlterField(
            model_name='claim',
            name='content',
            field=models.TextField(blank=True, help_text='Blank while it equals the stored trace.'),
        ),
        migrations.AlterField(
            model_name='claim',
            name='source',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='annotations.source'),
        ),
        migrations.AlterField(
            model_name='source',
            name='kind',
            field=models.CharField(choices=[('traces', 'Traces'), ('labels', 'Labels'), ('dialogues', 'Dialogues'), ('verdicts', 'Verdicts')], max_length=20),
        ),
        migrations.AlterField(
            model_name='upload',
            name='kind',
            field=models.CharField(blank=True, choices=[('traces', 'Traces'), ('labels', 'Labels'), ('dialogues', 'Dialogues'), ('verdicts', 'Verdicts')], max_length=20),
        ),
    ]
