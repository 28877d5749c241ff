import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('annotations', '0022_case_metadata'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AlterField(
            model_name='historyentry',
            name='kind',
            field=models.CharField(choices=[('labelled', 'Labelled'), ('revised', 'Revised while blind'), ('withdrawn', 'Withdrew the label'), ('position', 'Took the position'), ('comment', 'Commented'), ('adjudicated', 'Decided'), ('imported', 'Imported as gold'), ('reopened', 'Reopened'), ('settled', 'Became gold'), ('unsettled', 'Ceased to be gold'), ('import_undone', 'An import was undone'), ('sent_back', 'Had the label closed with its round'), ('set_aside', 'Had the label set aside'), ('restored', 'Had the label brought back'), ('second_look', 'Chose in a second look')], max_length=20),
        ),
        migrations.CreateModel(
            name='SecondLook',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('runs', models.JSONField(help_text='The names of the runs that chose the suspects.')),
                ('gold', models.JSONField(help_text='As it stood, by the key of each case that could be drawn.')),
                ('suspects', models.JSONField(help_text='The keys of the cases where the runs agreed against it.')),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('reviewer', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('study', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='second_looks', to='annotations.study')),
            ],
        ),
        migrations.CreateModel(
            name='Review',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('gold', models.CharField(max_length=12)),
                ('case', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='annotations.case')),
                ('choice', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='annotations.historyentry')),
                ('look', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='reviews', to='annotations.secondlook')),
            ],
        ),
    ]
