from collections import Counter, defaultdict
from typing import Any

from django.db import migrations


def count_missing_votes(apps: Any, schema_editor: object) -> None:
    missing: defaultdict[int, Counter[str]] = defaultdict(Counter)
    votes = apps.get_model("diagnostics", "Vote").objects.filter(standing="unscored")
    for verdict, judge in votes.values_list("verdict", "judge"):
        missing[verdict][judge] += 1
    verdicts = apps.get_model("diagnostics", "Verdict").objects
    for verdict, failures in missing.items():
        verdicts.filter(pk=verdict).update(failures=dict(failures))


class Migration(migrations.Migration):
    dependencies = [("diagnostics", "0003_failures_replays_and_fates")]

    operations = [
        migrations.RunPython(count_missing_votes, migrations.RunPython.noop, elidable=True)
    ]
