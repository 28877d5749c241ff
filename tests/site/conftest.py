import shutil

import pytest

from tests.real_data import ROOT

LATER_MIGRATION = """
from django.db import migrations

def shout(apps, editor):
    for label in apps.get_model("annotations", "Label").objects.all():
        case = label.case
        case.question = case.question.upper()
        case.save()
        case.history.create(kind="comment")

class Migration(migrations.Migration):
    dependencies = [("annotations", "{last}")]
    operations = [migrations.RunPython(shout)]
"""
LAST_MIGRATION = """
from django.db import migrations, models

class Migration(migrations.Migration):
    dependencies = [("annotations", "9001_shout")]
    operations = [migrations.AddField("HistoryEntry", "later", models.IntegerField(null=True))]
"""


@pytest.fixture
def later_version(tmp_path):
    """The environment of a version with two more migrations, of data and tables."""
    folder = tmp_path / "later"
    shutil.copytree(ROOT / "annotations/migrations", folder / "later_migrations")
    last = max(path.stem for path in (folder / "later_migrations").glob("0*.py"))
    (folder / "later_migrations/9001_shout.py").write_text(LATER_MIGRATION.format(last=last))
    (folder / "later_migrations/9002_widen.py").write_text(LAST_MIGRATION)
    (folder / "later_settings.py").write_text(
        "from memeval_site.settings import *\n"
        "MIGRATION_MODULES = {'annotations': 'later_migrations'}"
    )
    return {"PYTHONPATH": str(folder), "DJANGO_SETTINGS_MODULE": "later_settings"}
