"""Gives what version 0.1 imported the columns that imports now fill."""

from typing import Any
import json
import re

from django.db import migrations

KEY = re.compile(r"(?:(conv-\d+)|\d+)_\d+")


def describe_imports(apps: Any, schema_editor: object) -> None:
    Source, HistoryEntry, TraceSet = (
        apps.get_model("annotations", name) for name in ("Source", "HistoryEntry", "TraceSet")
    )
    Case, StoredTrace = (apps.get_model("annotations", name) for name in ("Case", "StoredTrace"))
    # Entries named only their file. The newest import of that name before them wrote them.
    for source in Source.objects.order_by("-pk"):
        if source.kind == "labels":
            HistoryEntry.objects.filter(
                case__study=source.study_id,
                details__source=source.name,
                created_at__gte=source.created_at,
                source=None,
            ).update(source=source)
        entries = HistoryEntry.objects.filter(source=source)
        sets = {
            *Case.objects.filter(source=source).values_list("trace_set", flat=True),
            *StoredTrace.objects.filter(source=source).values_list("case__trace_set", flat=True),
            *entries.values_list("case__trace_set", flat=True),
        }
        source.sets = list(TraceSet.objects.filter(pk__in=sets).values_list("name", flat=True))
        source.annotators = sorted(set(entries.values_list("actor__username", flat=True)) - {None})
        source.save()


def outline_traces(apps: Any, schema_editor: object) -> None:
    traces = apps.get_model("annotations", "StoredTrace").objects
    keys = list(traces.values_list("pk", flat=True))
    for start in range(0, len(keys), 500):
        alike: dict[tuple[str, int], list[int]] = {}
        for pk, line in traces.filter(pk__in=keys[start : start + 500]).values_list("pk", "record"):
            record = json.loads(line)
            trace, key = record.get("trace", {}), KEY.fullmatch(record["id"])
            name = (key[1] or " and ".join(trace.get("stores", ()))[:200]) if key else ""
            stored = trace.get("memories") is not None
            read = [turn.get("extraction_recorded", True) for turn in trace.get("evidence") or [{}]]
            stages = (any(read), trace.get("updates_recorded", True))
            recorded = stored * (stages[0] + 2 * stages[1]) + 4 * (trace.get("retrieved") is not None)
            alike.setdefault((name, recorded), []).append(pk)
        for (name, recorded), pks in alike.items():
            traces.filter(pk__in=pks).update(dialogue=name, recorded=recorded)


class Migration(migrations.Migration):
    dependencies = [("annotations", "0005_deletions_and_dialogues")]

    operations = [
        migrations.RunPython(describe_imports, migrations.RunPython.noop, elidable=True),
        migrations.RunPython(outline_traces, migrations.RunPython.noop, elidable=True),
    ]
