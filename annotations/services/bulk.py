"""Inserting plain values. For many narrow rows, `bulk_create` costs several times the INSERT."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.db import connection
from django.db.models import Model


def insert_rows(model: type[Model], rows: Sequence[Mapping[str, Any]]) -> None:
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
        f"VALUES ({', '.join(['%s'] * len(columns))})"
    )
    with connection.cursor() as cursor:
        cursor.executemany(statement, [(*row.values(), *defaults) for row in rows])
