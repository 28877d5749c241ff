import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('annotations', '0011_claims'),
        ('diagnostics', '0005_scores_and_hit_counts'),
    ]

    operations = [
        migrations.CreateModel(
            name='VerdictClaim',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('judgement', models.TextField(blank=True, help_text='As JSON. Version 0.2 kept none.')),
                ('written', models.BooleanField()),
                ('case', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='annotations.case')),
                ('run', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='claims', to='diagnostics.run')),
                ('source', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='annotations.source')),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('run', 'case', 'source'), name='verdict_claimed_once')],
            },
        ),
    ]
