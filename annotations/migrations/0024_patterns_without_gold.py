import json
from collections import Counter
from typing import Any

from django.db import migrations


def without_gold(text: str) -> str:
    labels, _, *rest = json.loads(text)
    return json.dumps([labels, *rest], separators=(",", ":"))


def drop_gold(apps: Any, schema_editor: object) -> None:
    placed, counted, closed = (
        apps.get_model("annotations", name)
        for name in ("CasePattern", "PatternCount", "ClosedRound")
    )
    places = [
        placed(case_id=case, pattern=without_gold(text))
        for case, text in placed.objects.values_list("case", "pattern")
    ]
    counts: Counter[tuple[int, str]] = Counter()
    for trace_set, text, cases in counted.objects.values_list("trace_set", "pattern", "cases"):
        counts[trace_set, without_gold(text)] += cases
    placed.objects.all().delete()
    placed.objects.bulk_create(places, 1000)
    counted.objects.all().delete()
    counted.objects.bulk_create(
        (counted(trace_set_id=pk, pattern=text, cases=n) for (pk, text), n in counts.items()), 1000
    )
    for each in closed.objects.all():
        each.patterns = [[pk, [labels, *rest], n] for pk, (labels, _, *rest), n in each.patterns]
        each.save(update_fields=["patterns"])


class Migration(migrations.Migration):
    dependencies = [("annotations", "0023_second_looks")]

    operations = [migrations.RunPython(drop_gold, elidable=True)]
