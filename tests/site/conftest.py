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
SQUASHED_MIGRATION = """
from importlib import import_module
from django.db import migrations

NAMES = {names}
PARTS = [import_module("later_migrations." + name).Migration for name in NAMES]

class Migration(migrations.Migration):
    replaces = [("annotations", name) for name in NAMES]
    dependencies = PARTS[0].dependencies
    operations = [operation for part in PARTS for operation in part.operations]
"""


@pytest.fixture
def later_version(tmp_path):
    """The environment of a version with two more migrations, of data and tables, all squashed."""
    folder = tmp_path / "later"
    shutil.copytree(ROOT / "annotations/migrations", folder / "later_migrations")
    last = max(path.stem for path in (folder / "later_migrations").glob("0*.py"))
    (folder / "later_migrations/9001_shout.py").write_text(LATER_MIGRATION.format(last=last))
    (folder / "later_migrations/9002_widen.py").write_text(LAST_MIGRATION)
    names = sorted(path.stem for path in (folder / "later_migrations").glob("[0-9]*.py"))
    (folder / "later_migrations/squashed.py").write_text(SQUASHED_MIGRATION.format(names=names))
    (folder / "later_settings.py").write_text(
        "from memeval_site.settings import *\n"
        "MIGRATION_MODULES = {'annotations': 'later_migrations'}"
    )
    return {"PYTHONPATH": str(folder), "DJANGO_SETTINGS_MODULE": "later_settings"}
