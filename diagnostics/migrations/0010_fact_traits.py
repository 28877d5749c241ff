from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("diagnostics", "0009_retrieval_of_fates")]

    operations = [
        migrations.AddField(model_name="storedfate", name="traits", field=models.TextField(default="")),
    ]
