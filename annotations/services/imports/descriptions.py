"""A set's description follows from what its imports and its researchers said, in order.

An entry has `given` values, which replace the set's, and `stated` ones, which only fill its gaps.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from annotations.core.records import Setup
from annotations.models import Source, TraceSet

FIELDS = (*Setup.model_fields, "condition", "group")
UNSTATED = ("", None)


def add_description(
    trace_set: TraceSet, source: int, given: Mapping[str, str], setups: Sequence[Setup]
) -> None:
    stated = [each.model_dump(exclude_defaults=True) for each in setups]
    entry = {"source": source, "given": given, "stated": stated}
    _describe(trace_set.pk, add=[entry])


def forget_descriptions(source: Source) -> None:
    for trace_set in source.study.trace_sets.all():
        _describe(trace_set.pk, drop=source.pk)


def _describe(key: int, add: Sequence[dict[str, Any]] = (), drop: int = 0) -> None:
    row = TraceSet.with_hidden.filter(pk=key)
    held = row.select_for_update().get()
    entries, expected = held.descriptions, _values(held.descriptions)
    # Whatever the entries do not explain is somebody's edit. A new set has had none.
    edits = {name: getattr(held, name) for name in FIELDS if getattr(held, name) != expected[name]}
    if edits and held.published:
        entries.append({"source": None, "given": edits, "stated": []})
    entries = [each for each in (*entries, *add) if each["source"] != drop]
    row.update(descriptions=entries, **_values(entries))


def _values(entries: Sequence[dict[str, Any]]) -> dict[str, Any]:
    values = {name: getattr(TraceSet(), name) for name in FIELDS}
    for entry in entries:
        for setup in entry["stated"]:
            values |= {name: value for name, value in setup.items() if values[name] in UNSTATED}
        values |= entry["given"]
    return values
