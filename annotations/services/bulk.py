"""Inserting plain values. For many narrow rows, `bulk_create` costs several times the INSERT."""

import json
from base64 import b64encode
from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any
from uuid import UUID

from django.db import connection, transaction
from django.db.models import Field, JSONField, Model


def insert_rows(model: type[Model], rows: Sequence[Mapping[str, Any]], conflict: str = "") -> None:
    """Every row names the same fields in the same order. The others take their defaults."""
    if not rows:
        return
    fields = {field.name: field for field in model._meta.concrete_fields}
    named = [fields.pop(name) for name in rows[0]]
    others = [field for field in fields.values() if not field.primary_key]
    defaults = tuple(field.get_db_prep_save(field.get_default(), connection) for field in others)
    quote = connection.ops.quote_name
    columns = [quote(str(field.column)) for field in (*named, *others)]
    statement = (
        f"INSERT INTO {quote(model._meta.db_table)} ({', '.join(columns)}) "
        f"VALUES ({', '.join(['%s'] * len(columns))}) {conflict}"
    )
    # On SQLite, `executemany` waits for the write lock only through a transaction.
    with transaction.atomic(savepoint=False), connection.cursor() as cursor:
        cursor.executemany(statement, [(*row.values(), *defaults) for row in rows])


def insert_stored(model: type[Model], rows: Sequence[Mapping[str, Any]]) -> None:
    """Rows that `as_json` wrote, perhaps before a migration. One that clashes is left out."""
    fields = model._meta.concrete_fields
    values = [
        {each.name: parameter(each, row[each.attname]) for each in fields if each.attname in row}
        for row in rows
    ]
    insert_rows(model, values, "ON CONFLICT DO NOTHING")


def as_json(rows: object) -> bytes:
    return json.dumps(rows, default=_text_of, separators=(",", ":")).encode()


def parameter(field: Field[Any, Any], value: object) -> object:
    """A value that `as_json` wrote, as this database's driver takes it."""
    if value is None and field.null:
        return None
    if isinstance(field, JSONField):
        return field.get_db_prep_value(value, connection)
    return field.get_db_prep_save(field.to_python(value), connection)


def _text_of(value: object) -> str:
    """What the field's `to_python` reads back. Django's own encoder drops microseconds."""
    if isinstance(value, bytes | memoryview):
        return b64encode(value).decode()
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, UUID):
        return str(value)
    raise TypeError(f"A {type(value).__name__} cannot be stored as JSON.")
