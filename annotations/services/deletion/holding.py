"""Keeping what a deletion changes, so that it can be taken back.

The rows really leave their tables, so no query can show them and their names are free. Each
transaction of the deletion stores the rows that it changed, as they were before and after.
"""

import json
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from itertools import product
from typing import Any

from django.apps import apps
from django.db import connection
from django.db.models import SET_NULL, AutoField, ForeignObjectRel, Model, Q, QuerySet

from annotations.core.batches import batches
from annotations.models import (
    Case,
    CasePattern,
    Deletion,
    HeldRows,
    PatternCount,
    PendingStep,
    Source,
    Study,
    Tally,
    TraceSet,
)
from annotations.selectors.prepared import Prepared
from annotations.selectors.studies import held_deletions
from annotations.services.bulk import as_json
from annotations.services.cases import lock_cases
from annotations.services.steps import ChangeStep, step_class

Keys = dict[type[Model], set[Any]]
Row = dict[str, Any]
Changes = dict[type[Model], list[tuple[Row | None, Row | None]]]
"""Rows before and after. One that was deleted has no after, and one that was made no before."""

KEYS_A_QUERY = 5000
WORKED_OUT = (Tally, PatternCount, CasePattern, PendingStep)
_before: ContextVar[dict[type[Model], dict[Any, Row]] | None] = ContextVar("before", default=None)


def rows_of(model: type[Model], keys: Iterable[Any], column: str = "pk") -> Iterator[QuerySet[Any]]:
    """Also those that the model's manager hides, or refuses to change."""
    for batch in batches(keys, KEYS_A_QUERY):
        yield QuerySet(model).filter(**{f"{column}__in": batch}).order_by()


def references(model: type[Model]) -> list[ForeignObjectRel]:
    fields = model._meta.get_fields(include_hidden=True)
    return [each for each in fields if isinstance(each, ForeignObjectRel) and not each.many_to_many]


def with_dependants(rows: QuerySet[Any]) -> Keys:
    """The rows, and all that cannot exist without them."""
    found: Keys = defaultdict(set)
    waiting = [(rows.model, list(rows.values_list("pk", flat=True)))]
    while waiting:
        model, keys = waiting.pop()
        new = set(keys) - found[model]
        found[model] |= new
        for batch, each in product(batches(new, KEYS_A_QUERY), references(model)):
            if each.on_delete is not SET_NULL:
                waiting.append((each.field.model, _referring(each)(keys=batch)))
    return found


@cache
def _referring(by: ForeignObjectRel) -> Prepared[..., Any]:
    rows: QuerySet[Any] = QuerySet(by.field.model).order_by().values_list("pk", flat=True)
    return Prepared(lambda keys: rows.filter(**{f"{by.field.name}__in": keys}))


def remove(rows: QuerySet[Any]) -> None:
    """Delete the rows with all that depends on them. A deletion that is under way holds them."""
    found = with_dependants(rows)
    _note(found)
    for model, keys in found.items():
        for each in references(model):
            if each.on_delete is SET_NULL:
                for referring in rows_of(each.field.model, keys, each.field.name):
                    update(referring, **{each.field.name: None})
    for model, keys in found.items():
        for batch in rows_of(model, keys):
            # `delete` would collect the dependants again, and stop at those that are protected.
            batch._raw_delete(batch.db)


def update(rows: QuerySet[Any], **values: object) -> None:
    """For a step that changes rows which belong to none of its cases."""
    _note({rows.model: set(rows.values_list("pk", flat=True))})
    rows.update(**values)


def _note(found: Keys) -> None:
    if (before := _before.get()) is not None:
        for model in found.keys() - WORKED_OUT:
            before[model] |= read_rows(model, found[model] - before[model].keys())


def read_rows(model: type[Model], keys: Any) -> dict[Any, Row]:
    key = model._meta.pk.attname
    return {row[key]: row for rows in rows_of(model, keys) for row in rows.values()}


@contextmanager
def holding(deletion: Deletion, cases: Sequence[int] = ()) -> Iterator[None]:
    """Hold what is removed inside, and any change to the cases or the study's sets and imports."""
    own = Case.with_hidden.filter(pk__in=cases)
    before: dict[type[Model], dict[Any, Row]] = defaultdict(dict)
    token = _before.set(before)
    try:
        _note(with_dependants(lock_cases(cases)))
        for model in (TraceSet, Source):
            rows: QuerySet[Any] = QuerySet(model).filter(study=deletion.study_key)
            _note({model: set(rows.values_list("pk", flat=True))})
        yield
    finally:
        _before.reset(token)
    present, changes = with_dependants(own), Changes()
    for each in {*before, *present}.difference(WORKED_OUT):
        keys = sorted({*before[each], *present[each]})
        after = read_rows(each, keys)
        pairs = [(before[each].get(key), after.get(key)) for key in keys]
        changes[each] = [(old, new) for old, new in pairs if old != new]
    for model, column in ((TraceSet, "trace_set_id"), (Source, "source_id")):
        # A later deletion may remove, and then purge, a set or an import that these rows need.
        needed = {old.get(column) for pairs in changes.values() for old, _ in pairs if old}
        changes[model] += [(row, None) for key, row in before[model].items() if key in needed]
    stored = as_json({each._meta.label: pairs for each, pairs in changes.items() if pairs})
    deletion.held_rows.create(
        cases=list(cases), last_keys=_last_keys(changes), changes=zlib.compress(stored, 1)
    )


def held_changes(held: HeldRows) -> Changes:
    """Without the models that a migration has removed since."""
    stored = json.loads(zlib.decompress(held.changes))
    models = apps.get_models(include_auto_created=True)
    return {model: stored[model._meta.label] for model in models if model._meta.label in stored}


class HeldStep(ChangeStep):
    """A step of a deletion. One that changes cases is a `CaseStep`."""

    step_kind: str
    payload: str

    def apply(self, study: Study) -> Counter[str] | None:
        step = step_class(self.step_kind).model_validate_json(self.payload)
        with holding(study.deletions.latest("pk"), getattr(step, "cases", ())):
            return step.apply(study)


def purge(deletions: QuerySet[Deletion]) -> None:
    """Remove for good what these hold, and what any deletion has held for long enough."""
    # What went before its study did cannot come back without the study.
    studies = deletions.filter(context__whole_study=True).values("study_key")
    chosen = Q(pk__in=deletions) | Q(study_key__in=studies) | ~Q(pk__in=held_deletions())
    if (ended := Deletion.objects.filter(chosen, state=Deletion.State.HELD)).exists():
        ended.update(state=Deletion.State.PURGED, context={})
    rows = HeldRows.objects.filter(deletion__state=Deletion.State.PURGED)
    for key in list(rows.values_list("pk", flat=True)):
        HeldRows.objects.filter(pk=key).delete()


def purge_expired() -> None:
    purge(Deletion.objects.none())


def _last_keys(changes: Changes) -> dict[str, int]:
    last: Counter[str] = Counter()
    for model, pairs in changes.items():
        for field in model._meta.concrete_fields:
            target = getattr(field, "target_field", field)
            if isinstance(target, AutoField):
                keys = (old[field.attname] or 0 for old, _ in pairs if old)
                last |= Counter({target.model._meta.label: max(keys, default=0)})
    return last


def reserve_held_keys() -> None:
    """Keep new rows from getting the keys of held ones.

    Call it after a restore, and after SQLite has rebuilt tables: both count on from the last row.
    """
    last: Counter[str] = Counter()
    for keys in HeldRows.objects.values_list("last_keys", flat=True):
        last |= Counter(keys)
    with connection.cursor() as cursor:
        for meta in (model._meta for model in apps.get_models() if last[model._meta.label]):
            given = {"table": meta.db_table, "column": meta.pk.column, "key": last[meta.label]}
            for statement in RESERVE[connection.vendor]:
                cursor.execute(statement, given)


RESERVE = {
    "sqlite": [
        "INSERT INTO sqlite_sequence SELECT %(table)s, 0 "
        "WHERE %(table)s NOT IN (SELECT name FROM sqlite_sequence)",
        "UPDATE sqlite_sequence SET seq = max(seq, %(key)s) WHERE name = %(table)s",
    ],
    "postgresql": [
        "SELECT setval(name, greatest(nextval(name), %(key)s)) "
        "FROM pg_get_serial_sequence(%(table)s, %(column)s) AS name"
    ],
}
