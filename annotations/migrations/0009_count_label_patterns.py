import json
from collections import Counter
from itertools import groupby
from operator import itemgetter
from typing import Any

from django.db import migrations


def count_patterns(apps: Any, schema_editor: object) -> None:
    label, placed, counted = (
        apps.get_model("annotations", name) for name in ("Label", "CasePattern", "PatternCount")
    )
    of_case = ("case", "case__trace_set", "case__gold__outcome", "case__gold__resolution")
    labels = label.objects.order_by("case", "annotator")
    rows = labels.values_list(*of_case, "annotator", "blind_outcome", "flags")
    counts: Counter[tuple[int, str]] = Counter()
    places = []
    for (case, trace_set, gold, resolution), group in groupby(rows.iterator(), itemgetter(0, 1, 2, 3)):
        own = list(group)
        checked = gold if gold and resolution != "single" else ""
        by_model = sum("model_labelled" in row[6] for row in own)
        pattern = json.dumps([[row[4:6] for row in own], checked, by_model], separators=(",", ":"))
        counts[trace_set, pattern] += 1
        places.append(placed(case_id=case, pattern=pattern))
    placed.objects.bulk_create(places, 1000)
    counted.objects.bulk_create(
        (counted(trace_set_id=pk, pattern=text, cases=n) for (pk, text), n in counts.items()), 1000
    )


class Migration(migrations.Migration):
    dependencies = [("annotations", "0008_label_patterns")]

    operations = [migrations.RunPython(count_patterns, migrations.RunPython.noop, elidable=True)]
