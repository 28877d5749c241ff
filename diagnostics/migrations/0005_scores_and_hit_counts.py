from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('diagnostics', '0004_count_earlier_failures'),
    ]

    operations = [
        migrations.AddField(
            model_name='storedfate',
            name='hits',
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name='verdict',
            name='score',
            field=models.FloatField(help_text="From 0 to 1, where a harness's judge grades.", null=True),
        ),
    ]
