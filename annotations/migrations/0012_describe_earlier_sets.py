"""Notes what each earlier import's records said of their set, so that an undo takes it back."""

import json
from typing import Any

from django.db import migrations
from django.db.models import Min


def describe_sets(apps: Any, schema_editor: object) -> None:
    traces = apps.get_model("annotations", "StoredTrace").objects
    for trace_set in apps.get_model("annotations", "TraceSet").objects.all():
        firsts = traces.filter(case__trace_set=trace_set).values("source").annotate(first=Min("pk"))
        for each in firsts.order_by("source"):
            setup = json.loads(traces.get(pk=each["first"]).record).get("setup") or {}
            trace_set.descriptions.append({"source": each["source"], "given": {}, "stated": [setup]})
        trace_set.save(update_fields=["descriptions"])


class Migration(migrations.Migration):
    dependencies = [("annotations", "0011_claims")]

    operations = [migrations.RunPython(describe_sets, migrations.RunPython.noop, elidable=True)]
